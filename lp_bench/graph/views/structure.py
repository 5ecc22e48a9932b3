"""Views of degrees, clustering, components and common neighbours.

dᵤ is the degree of u and N(u) is the set of its neighbours.
"""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse_algebra import component_labels
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity import overlap
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import Columns, Settings, node_view, view
from lp_bench.graph.walks import step

_KNUTH_MULTIPLIER = 2654435761  # Multiplying by it modulo 2³² scatters consecutive numbers.


def _inverse_degrees(graph: Graph) -> Tensor:
    return 1 / graph.degrees.float().clamp(min=1)


def _sum_over_neighbours(graph: Graph, values: Tensor) -> Tensor:
    return (graph.adjacency @ values[:, None]).squeeze(1)


@node_view("degrees")
def degree(context: ViewContext) -> Tensor:
    """log(1 + dᵤ)."""
    return context.graph.degrees.float().log1p()


@node_view("degrees")
def neighbour_degree(context: ViewContext) -> Tensor:
    """log(1 + the mean degree of u's neighbours)."""
    graph = context.graph
    return (_sum_over_neighbours(graph, graph.degrees.float()) * _inverse_degrees(graph)).log1p()


@node_view("degrees")
def neighbour_share(context: ViewContext) -> Tensor:
    """log(1 + Σ 1 / d_w over w in N(u)), which is high if u's neighbours have few others."""
    return _sum_over_neighbours(context.graph, _inverse_degrees(context.graph)).log1p()


@node_view("degrees")
def weighted_degree(context: ViewContext) -> Tensor:
    """log(1 + the sum of the weights of u's edges / the mean weight of all edges)."""
    matrix = operator(context.graph, "adjacency", loops=False)
    strengths = matrix.row_sums()
    mean_weight = strengths.sum() / max(matrix.nnz, 1)
    return (strengths / mean_weight.clamp(min=1e-30)).log1p()


@node_view("clustering")
def clustering(context: ViewContext, *, wedges: int = 16) -> Tensor:
    """The share of linked pairs among `wedges` random pairs of u's neighbours."""
    graph = context.graph
    linked = graph.degrees.nonzero().squeeze(1)
    ends = step(graph, linked.expand(2, wedges, -1), torch.Generator().manual_seed(0))
    closed = graph.undirected.has_edges(ends.flatten(1)).view_as(ends[0]).sum(0)
    distinct = (ends[0] != ends[1]).sum(0)
    shares = torch.zeros(graph.num_nodes, dtype=torch.float32, device=graph.device)
    shares[linked] = (closed / distinct.clamp(min=1)).float()
    return shares


@per_graph
def _component_labels(context: ViewContext) -> Tensor:
    return component_labels(context.graph.adjacency)


@node_view("components")
def component_size(context: ViewContext) -> Tensor:
    """log(the number of nodes in u's connected component)."""
    labels = _component_labels(context)
    return labels.bincount()[labels].float().log()


@view("components")
def same_component(context: ViewContext, pairs: Pairs) -> Tensor:
    """1 if a path joins u and v, else 0."""
    labels = _component_labels(context)
    return (labels[pairs.u] == labels[pairs.v]).float()


def _unless_bipartite(graph: Graph, settings: Settings) -> Settings | None:
    return None if graph.space.bipartite else settings


@view("common_neighbours", adapt=_unless_bipartite)
def common_neighbours(context: ViewContext, pairs: Pairs) -> Columns:
    """With C = N(u) ∩ N(v): log(1 + |C|), log(1 + 100 Σ 1 / d_w over C), √(|C| / |N(u) ∪ N(v)|)."""
    graph = context.graph
    inverse_degrees = _inverse_degrees(graph)
    weights = torch.stack([torch.ones_like(inverse_degrees), inverse_degrees], dim=1)
    end_degrees = graph.degrees.take(pairs.index)
    sums = [
        overlap.common_neighbours(graph, run) @ weights
        for run in overlap.bounded_runs(graph, pairs.index)
    ]
    count, allocated = torch.cat(sums).T
    union = end_degrees.sum(0) - count
    return {
        "count": count.log1p(),
        "resource_allocation": (100 * allocated).log1p(),
        "jaccard": (count / union.clamp(min=1)).sqrt(),
    }


@per_graph
def tie_broken_order(context: ViewContext) -> Tensor:
    """[N] keys that sort nodes by degree, so that a pair can be put lower-degree end first.

    Ties go by the neighbours' degrees, and then by a hash of the node's number. The number itself
    would not do, since files often list nodes in an order that says something about their links.
    """
    graph = context.graph
    numbers = torch.arange(graph.num_nodes, device=graph.device)
    hashed = (numbers * _KNUTH_MULTIPLIER % 2**32).float() / 2**32
    # Each weight is larger than the next term can become.
    order = graph.degrees.double() * 2**7
    order += neighbour_degree(context).double() * 2**2
    return order + hashed.double() * 2**-20
