"""A million random pairs under `cn`, `aa` and `ra`, beside SciPy and NetworKit: heuristics.py [DATASET ...]

Every side starts from its own graph structure, built beforehand. NetworKit is used if installed.
"""

import sys
from functools import partial
from typing import Any

import numpy as np
import torch
from splits import split_of
from tables import table
from timing import median_seconds

from lp_bench.graph import Graph
from lp_bench.models.heuristics import CommonNeighbours


def with_scipy(adjacency: Any, name: str, pairs: np.ndarray) -> np.ndarray:
    degrees = np.maximum(adjacency.sum(1), 2)
    weights = {"cn": degrees**0, "aa": 1 / np.log(degrees), "ra": 1 / degrees}[name]
    chunks = np.array_split(pairs, 10, axis=1)
    return np.concatenate([adjacency[u].multiply(adjacency[v]) @ weights for u, v in chunks])


def networkit_seconds(graph: Graph, name: str, pairs: np.ndarray) -> float:
    try:
        import networkit
    except ImportError:
        return np.nan
    theirs = networkit.Graph(graph.num_nodes)
    theirs.addEdges(tuple(graph.edges.numpy()))
    index = {"cn": "CommonNeighborsIndex", "aa": "AdamicAdarIndex", "ra": "ResourceAllocationIndex"}
    predictor = getattr(networkit.linkprediction, index[name])(theirs)
    return median_seconds(partial(predictor.runOn, pairs.T.tolist()), least=1)


def main(datasets: list[str]) -> None:
    row = table(["Graph", "Model", "lp_bench s", "SciPy s", "NetworKit s", "× best peer"])
    for dataset in datasets:
        graph = split_of(f"dataset={dataset}").dataset.graph
        pairs = torch.randint(
            graph.num_nodes, (2, 10**6), generator=torch.Generator().manual_seed(0)
        )
        for name in ("cn", "aa", "ra"):
            model = CommonNeighbours(graph.shape, name)
            ours = median_seconds(partial(model.score, graph, pairs))
            scipy = partial(with_scipy, graph.adjacency.to_scipy(), name, pairs.numpy())
            peers = [median_seconds(scipy, least=1), networkit_seconds(graph, name, pairs.numpy())]
            row(
                dataset,
                name,
                *(f"{s:.3f}" for s in (ours, *peers)),
                f"{np.nanmin(peers) / ours:.1f}",
            )


if __name__ == "__main__":
    main(sys.argv[1:] or ["cora", "pubmed"])
