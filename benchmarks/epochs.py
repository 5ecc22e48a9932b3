"""Epoch time of `sgcn` and `gcn` beside both PyG baselines: epochs.py [GRAPH ...]

A graph is a dataset's name or one of the generated `KINDS`.
"""

import statistics
import sys

from baselines import pyg_epoch
from graphs import KINDS
from tables import table
from timing import DEVICE, epoch_seconds, median_seconds, split_of

from lp_bench.data.dataset import from_pyg
from lp_bench.data.splits import RandomSplit


def main(datasets: list[str]) -> None:
    row = table(["Graph", "Model", "lp_bench ms", "Recipe ms", "Tuned ms", "× recipe", "× tuned"])
    ratios = []
    for dataset in datasets:
        data = KINDS[dataset]() if dataset in KINDS else dataset
        split = RandomSplit(from_pyg(data)) if dataset in KINDS else split_of(f"dataset={dataset}")
        valid = split.stages.valid
        for model in ("sgcn", "gcn"):
            recipe, tuned = (
                median_seconds(pyg_epoch(model, valid, t, DEVICE)) for t in (False, True)
            )
            epochs = max(10, min(300, int(10 / recipe)))
            ours = epoch_seconds(epochs, model=model, dataset=data, tuned="none", beside=[])
            times = (f"{1000 * seconds:.1f}" for seconds in (ours, recipe, tuned))
            row(dataset, model, *times, f"{recipe / ours:.1f}", f"{tuned / ours:.1f}")
            ratios.append(recipe / ours)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}× the recipe, on {DEVICE}.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["cora", "citeseer", "pubmed"])
