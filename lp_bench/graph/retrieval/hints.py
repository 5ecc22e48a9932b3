"""Targets that direction and time put on a shortlist, and that undirected walks would miss."""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.matrices import symmetric_matrix
from lp_bench.graph.recency import NEVER, decayed_counts, edge_ages, rows_of_nodes

_ACTIVITY_LIFETIME = 0.05


def partners_by_recency(graph: Graph) -> Csr:
    """[N, N] positive values for each node's neighbours, which are higher for a later contact.

    Those that link to a source are likely targets, and with repeats so are those that it links to.
    """
    undirected = graph.undirected
    freshness = torch.ones(undirected.num_edges, device=graph.device)
    if graph.history is not None:
        freshness = NEVER - edge_ages(undirected)
    return symmetric_matrix(undirected.edges, freshness, graph.num_nodes, loops=False)


def lately_popular(graph: Graph, targets: Tensor) -> Tensor:
    """The `targets` in the order of how many links they have got of late, the most first."""

    def make() -> Tensor:
        nodes, ages = rows_of_nodes(graph, "target")
        return decayed_counts(ages, nodes, graph.num_nodes, _ACTIVITY_LIFETIME)

    activity = graph.memo("lately popular", make)
    return targets[activity[targets].argsort(descending=True, stable=True)]
