"""One node's top 10 from a loaded ranker, beside implicit's ALS, and the cost of 100 new edges.

    python benchmarks/serving.py                        a generated graph of 100,000 nodes
    python benchmarks/serving.py --edges F --features F
    python benchmarks/serving.py --run DIR              a finished run, without training

It needs `pip install implicit`. Times are CPU times, so set OMP_NUM_THREADS=1 and
OPENBLAS_NUM_THREADS=1.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from graphs import generated
from implicit.als import AlternatingLeastSquares
from tables import table

import lp_bench
from lp_bench.graph import Graph
from lp_bench.serving.predictor import Predictor

LOOKUPS = 200
NEW_EDGES = 100
ADDITIONS = 3


def cpu_seconds(call: Callable[[], Any]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def als_lookups(graph: Graph, sources: np.ndarray) -> list[float]:
    """The seconds of `recommend` for each source. They do not depend on how long ALS trained."""
    first_target = graph.space.targets.start
    links = graph.out_adjacency.to_scipy()[: len(graph.space.sources), first_target:]
    links = scipy.sparse.csr_matrix(links)
    model = AlternatingLeastSquares(factors=64, iterations=1, num_threads=1, random_state=0)
    model.fit(links, show_progress=False)
    return [cpu_seconds(partial(model.recommend, node, links[node], N=10)) for node in sources]


def addition(predictor: Predictor, rng: np.random.Generator, exact: bool) -> float:
    """The seconds from handing over new edges, ten of them a new node's, until its list is out."""
    space = predictor.graph.space
    sources = list(predictor.names.all[rng.choice(space.sources, NEW_EDGES)])
    targets = list(predictor.names.all[rng.choice(space.targets, NEW_EDGES)])
    sources[:10] = ["a newcomer"] * 10
    edges = list(zip(sources, targets, strict=True))
    return cpu_seconds(lambda: predictor.with_edges(edges, exact=exact).top_k(["a newcomer"]))


def measure(run: str) -> None:
    row = table(["Measure", "Value"])
    rng = np.random.default_rng(0)
    predictor = lp_bench.load(run)
    graph = predictor.graph
    row("Nodes, edges", f"{graph.num_nodes:,}, {graph.num_edges:,}")
    sources = rng.choice(graph.space.sources, LOOKUPS)
    names = list(predictor.names.all[sources])
    row("First list", f"{cpu_seconds(partial(predictor.top_k, names[:1])):.1f} s")
    ours = [cpu_seconds(partial(predictor.top_k, [name], 10)) for name in names]
    theirs = als_lookups(graph, sources)
    row("Top 10, median", f"{1000 * np.median(ours):.1f} ms")
    row("Top 10, 95th percentile", f"{1000 * np.percentile(ours, 95):.1f} ms")
    row("implicit's `recommend`, median", f"{1000 * np.median(theirs):.2f} ms")
    row("Ratio of the medians", f"{np.median(ours) / np.median(theirs):.0f}")
    updates = [addition(predictor, rng, exact=False) for _ in range(ADDITIONS)]
    row("100 new edges and a list", f"{np.median(updates):.2f} s")
    row("The same with `exact=True`", f"{addition(predictor, rng, exact=True):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--edges", "--features", "--run"):
        parser.add_argument(option)
    given = parser.parse_args()
    warnings.simplefilter("ignore", lp_bench.LPBenchWarning)
    if given.run:
        measure(given.run)
        return
    edges = given.edges
    if edges is None:
        graph = generated(500_000, features=0).graph
        edges = pd.DataFrame(graph.edges.T.numpy(), columns=["source", "target"])
    with tempfile.TemporaryDirectory() as run:
        settings = {"features": given.features, "metrics": ["auc"], "beside": [], "out": run}
        seconds = cpu_seconds(partial(lp_bench.train, "ranker", edges, **settings))
        print(f"Training job: {seconds:.0f} s\n")
        measure(run)


if __name__ == "__main__":
    main()
