"""Sampled training and lists on a generated graph, through the command line.

    python benchmarks/scale.py FOLDER [--nodes 5000000] [--models sage sgcn] [--steps 30]

The graph has ten edges and 256 features for each node. At five million nodes, the folder and the
cache need about 22 GB of disk together. It prints each command's CPU seconds and its peak of private
memory, which is Linux's RssAnon, read every 20 ms.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

FEATURES = 256
EDGES_PER_NODE = 10
GROUP_SIZE = 5000
INSIDE_SHARE = 0.9  # Of the edges; the others join any two nodes.
SPARE_ROWS = 1.005  # Some rows repeat others.
SIGNAL = 0.25  # The spread of the groups' features, beside noise with a spread of 1.
FANOUTS = {"sage": "[15,10]", "sgcn": "[15]"}
LISTS = 1000
BLOCK = 2**16


def generate(folder: Path, nodes: int) -> None:
    """Groups of nodes with similar features and uneven degrees. A node's number says nothing."""
    rng = np.random.default_rng(0)
    numbers = rng.permutation(nodes)
    groups = nodes // GROUP_SIZE
    edges = np.empty((int(SPARE_ROWS * EDGES_PER_NODE * nodes), 2), dtype=np.int64)
    for start in range(0, len(edges), BLOCK):
        block = edges[start : start + BLOCK]
        group = rng.integers(groups, size=block.shape)
        inside = rng.random(len(block)) < INSIDE_SHARE
        group[inside, 1] = group[inside, 0]
        member = (GROUP_SIZE * rng.random(block.shape) ** 1.5).astype(np.int64)
        block[:] = numbers[group * GROUP_SIZE + member]
    np.save(folder / "edges.npy", edges)

    group_of = np.argsort(numbers) // GROUP_SIZE
    centres = SIGNAL * (rng.random((groups, FEATURES), dtype=np.float32) - 0.5)
    header = {"descr": "<f4", "fortran_order": False, "shape": (nodes, FEATURES)}
    with (folder / "features.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, nodes, BLOCK):
            rows = centres[group_of[start : start + BLOCK]]
            rows += rng.random(rows.shape, dtype=np.float32) - 0.5
            rows.tofile(file)
    asked = rng.choice(nodes, LISTS, replace=False)
    np.savetxt(folder / "nodes.csv", asked, "%d", header="node", comments="")


def private_bytes(pid: int) -> int:
    found = re.search(r"RssAnon:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(label: str, *words: str) -> None:
    paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    before = children_seconds()
    process = subprocess.Popen([sys.executable, "-m", "lp_bench", *words], env=environment)
    peak = 0
    while process.poll() is None:
        peak = max(peak, private_bytes(process.pid))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{label} failed")
    seconds = children_seconds() - before
    print(f"== {label}: {seconds:.0f} CPU seconds, {peak / 1e9:.2f} GB private", flush=True)


def train_and_predict(folder: Path, model: str, steps: int) -> None:
    run = folder / model
    measure(
        f"{model}, training",
        *(f"dataset.edges={folder}/edges.npy", f"dataset.features={folder}/features.npy"),
        *(f"model={model}", f"sampling.fanout={FANOUTS[model]}", f"sampling.steps={steps}"),
        *("trainer.max_epochs=1", "metrics=[auc]", "beside=[]", "plugin=step_timer"),
        f"hydra.run.dir={run}",
    )
    lists = folder / f"{model}_lists.csv"
    asked = f"nodes={folder}/nodes.csv"
    measure(f"{model}, lists", "predict", f"run={run}", asked, "k=10", f"out={lists}")
    print(f"{len(lists.read_text().splitlines()) - 1:,} rows in {lists}")
    shutil.rmtree(run)  # It holds a copy of the features.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nodes", type=int, default=5_000_000, help="a multiple of 5,000")
    parser.add_argument("--models", nargs="+", default=list(FANOUTS), choices=FANOUTS)
    parser.add_argument("--steps", type=int, default=30)
    arguments = parser.parse_args()
    folder = arguments.folder.absolute() / str(arguments.nodes)
    if not (folder / "nodes.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        generate(folder, arguments.nodes)
    for model in arguments.models:
        train_and_predict(folder, model, arguments.steps)


if __name__ == "__main__":
    main()
