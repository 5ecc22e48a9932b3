"""A job's split, for benchmarks that call the parts directly: splits.py FILE KEY=VALUE ...

As a script, it writes the training graph and the validation pairs for `baselines.py`.
"""

import sys
from pathlib import Path

import numpy as np

from lp_bench.data.splits import Split
from lp_bench.graph import Csr
from lp_bench.runs.building import build_split, load_dataset
from lp_bench.runs.settings.config import job_and_folder


def split_of(*overrides: str) -> Split:
    job, _ = job_and_folder(overrides, [str(Path(__file__).parent / "conf")])
    return build_split(job, load_dataset(job), job.config["seed"])


def main(path: str, overrides: list[str]) -> None:
    valid = split_of(*overrides).stages.valid
    x = valid.graph.inputs("l2")
    sparse = isinstance(x, Csr)
    features = {"row": x.pattern.row, "col": x.pattern.col, "x": x.values} if sparse else {"x": x}
    pairs = {"edges": valid.graph.edges, "pairs": valid.pairs, "links": valid.positives.shape[1]}
    np.savez(path, shape=x.shape, **features, **pairs)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
