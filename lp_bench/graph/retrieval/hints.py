"""Targets that direction and time put on a shortlist, and that undirected walks would miss."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.recency import NEVER, decayed_counts, edge_ages, rows_of_nodes

_ACTIVITY_LIFETIME = 0.05


def partners_by_recency(graph: Graph) -> csr_array:
    """[N, N] positive values for each node's neighbours, which are higher for a later contact.

    Those that link to a source are likely targets, and with repeats so are those that it links to.
    """
    undirected = graph.undirected
    freshness = torch.ones(undirected.num_edges)
    if graph.history is not None:
        freshness = NEVER - edge_ages(undirected).cpu()
    first, second = undirected.edges.int().cpu().numpy()
    entries = (np.concatenate([first, second]), np.concatenate([second, first]))
    return csr_array((freshness.repeat(2).numpy(), entries), (graph.num_nodes, graph.num_nodes))


def lately_popular(graph: Graph, targets: Tensor) -> Tensor:
    """The `targets` in the order of how many links they have got of late, the most first."""

    def make() -> Tensor:
        nodes, ages = rows_of_nodes(graph, "target")
        return decayed_counts(ages, nodes, graph.num_nodes, _ACTIVITY_LIFETIME)

    activity = graph.memo("lately popular", make)
    return targets[activity[targets].argsort(descending=True, stable=True)]
