"""Epoch time and peak memory on generated graphs: scaling.py [EDGES ...]

Each size runs in a process of its own. Memory is the peak beyond that of the imports.
"""

import multiprocessing
import resource
import sys

import psutil
from graphs import generated
from tables import table
from timing import epoch_seconds


def measure(model: str, edges: int) -> tuple[float, float]:
    before = psutil.Process().memory_info().rss
    seconds = epoch_seconds(4, model=model, dataset=generated(edges), beside=[])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return seconds, (peak - before) / 2**30


def main(sizes: list[int]) -> None:
    row = table(["Model", "Edges", "Nodes", "Epoch s", "Peak GB"])
    for model in ("sgcn", "gcn"):
        for edges in sizes:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                seconds, memory = pool.apply(measure, (model, edges))
            row(model, f"{edges:,}", f"{edges // 5:,}", f"{seconds:.2f}", f"{memory:.2f}")


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [1_000_000, 10_000_000])
