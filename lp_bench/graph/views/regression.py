"""A view from a ridge regression that predicts each popular target's links from the others'."""

from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.checks import count, number
from lp_bench.graph.graph import Graph
from lp_bench.graph.growth import growth_of
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.kernels.sparse_algebra import product
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import Columns, Settings, view

_MOST_TARGETS = 2**14
_NODES_AT_ONCE = 1024
_TYPICAL_SCORE = 0.03  # Where the scale turns from linear to logarithmic.


class _Regression(NamedTuple):
    """T `popular` targets, the [N, T] `links` to them, [T, T] `weights`, and each node's column or -1."""

    popular: Tensor
    links: Csr
    weights: Tensor
    column_of: Tensor


@per_graph
def _regression(context: ViewContext, targets: int, ridge: float) -> _Regression:
    return _shared_fit(context.graph, targets, ridge)


def _shared_fit(graph: Graph, targets: int, ridge: float) -> _Regression:
    """A graph that grew a little keeps the earlier weights, and applies them to its own links."""

    def make() -> _Regression:
        growth = growth_of(graph)
        if growth is None:
            return _fit(graph, targets, ridge)
        earlier = _shared_fit(growth.earlier, targets, ridge)
        popular = growth.numbers[earlier.popular]
        column_of = growth.spread(earlier.column_of, fill=-1)
        return _Regression(popular, _links_to(graph, popular), earlier.weights, column_of)

    return graph.memo(("regression", targets, ridge), make)


def _links_to(graph: Graph, targets: Tensor) -> Csr:
    """[T] targets -> their [N, T] columns of A."""
    return graph.adjacency[targets].transposed()


def _fit(graph: Graph, most_targets: int, ridge: float) -> _Regression:
    first = graph.space.targets.start
    by_degree = graph.degrees[first:].argsort(descending=True, stable=True) + first
    popular = by_degree[:most_targets]
    popular = popular[: max(int((graph.degrees[popular] > 0).sum()), 1)]
    column_of = torch.full((graph.num_nodes,), -1, device=graph.device)
    column_of[popular] = torch.arange(len(popular), device=graph.device)

    by_target = graph.adjacency[popular]
    links = _links_to(graph, popular)
    # A source with many links says less with each of them.
    weighted = links.scale_rows(graph.degrees.float().clamp(min=1).rsqrt())
    gram = product(by_target, weighted).to_dense()
    gram.diagonal().add_(ridge * gram.diagonal().mean().clamp(min=1))
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
    weights = (inverse / -inverse.diagonal()).fill_diagonal_(0)
    return _Regression(popular, links, weights.contiguous(), column_of)


def _checked(graph: Graph, settings: Settings) -> Settings:
    count("the view regression's targets", settings["targets"], most=_MOST_TARGETS)
    number("the view regression's ridge", settings["ridge"], below=1e6)
    return settings


@view("similar_nodes", adapt=_checked)
def regression(
    context: ViewContext, pairs: Pairs, *, targets: int = 2048, ridge: float = 3.0
) -> Columns:
    """(R B)[u, v] of EASE (Steck, 2019) among the `targets` best-connected targets, else 0.

    B = I − C / diag(C) for C = (Rᵀ D^-½ R + λI)⁻¹, where λ is `ridge` times the mean diagonal.
    Unlike a similarity, B discounts the neighbours of u that say the same thing twice. With one
    kind of node, each end is u in turn.
    """
    fitted = _regression(context, targets, ridge)
    ways = {"first": pairs.index}
    if not context.graph.space.bipartite:
        ways["second"] = pairs.index.flip(0)
    columns = {}
    for end, (u, v) in ways.items():
        column = fitted.column_of.take(v)
        columns[end] = (_predictions(fitted, u, column) / _TYPICAL_SCORE).asinh()
        columns[f"{end}_covered"] = column >= 0
    return columns


def _predictions(fitted: _Regression, sources: Tensor, column: Tensor) -> Tensor:
    """[P] entries of R B, and 0 where the column is -1."""
    found = fitted.weights.new_zeros(len(sources))
    covered = (column >= 0).nonzero().squeeze(1)
    nodes, place = sources[covered].unique(return_inverse=True)
    size = items_at_once(found.device, _NODES_AT_ONCE, bytes_each=8 * len(fitted.weights))
    block_of_pair = place // size
    for block_number, block in enumerate(nodes.split(size) if len(nodes) else ()):
        table = fitted.links[block] @ fitted.weights
        inside = block_of_pair == block_number
        found[covered[inside]] = table[place[inside] % size, column[covered[inside]]]
    return found
