"""Views of the node features and of their propagation over the edges.

S is D^-½ (A + I) D^-½, and X is one of the forms of the features in `feature_forms`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from lp_bench.graph.features import Features
from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity.overlap import one_sided_neighbours
from lp_bench.graph.similarity.powers import column_blocks, sparse_dots
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.feature_forms import (
    agreeing_components,
    feature_form,
    linked_count,
    smoothed_form,
    smoothed_words,
    whitened_components,
)
from lp_bench.graph.views.registry import Columns, Settings, node_view, view

_LANDMARKS = 512
_LANDMARK_SHARPNESS = 12.0
_NEIGHBOUR_SHARPNESS = 10.0
_NODES_AT_ONCE = 4096
_NEIGHBOURS_AT_ONCE = 2**20


def _both_ways(pairs: Pairs) -> dict[str, Pairs]:
    """The pairs as seen from their first end and from their second."""
    return {"first": pairs, "second": Pairs(pairs.index.flip(0), pairs.num_nodes)}


@view("own_features", needs_features=True)
def feature_cosine(context: ViewContext, pairs: Pairs, *, form: str) -> Tensor:
    """cos(Xᵤ, Xᵥ)."""
    x = feature_form(context, form)
    if isinstance(x, Tensor):  # Its rows have unit length.
        return pairs.cross(x, x)
    return sparse_dots(x, x, x.pattern.sizes.take(pairs.index).sum(0), pairs.index)


@view("neighbour_features", needs_features=True)
def propagated_cosines(
    context: ViewContext, pairs: Pairs, *, form: str, depths: Sequence[tuple[int, int]]
) -> Columns:
    """cos((Sᵃ X)ᵤ, (Sᵇ X)ᵥ) for each (a, b) in `depths`, and for (b, a)."""
    both_ways = _with_mirrors(depths)
    cosines = _propagated_cosines(context, feature_form(context, form), both_ways, pairs)
    return {f"{form}_{a}_{b}": values for (a, b), values in zip(both_ways, cosines, strict=True)}


@view("neighbour_features", needs_features=True)
def smoothed_cosines(
    context: ViewContext, pairs: Pairs, *, form: str, depths: Sequence[tuple[int, int]]
) -> Columns:
    """Like `propagated_cosines`, but with the rows scaled to unit length after every step.

    It holds each depth in memory, so a call costs only what its pairs do.
    """
    return {
        f"{form}_{a}_{b}": pairs.cross(
            smoothed_form(context, form, a), smoothed_form(context, form, b)
        )
        for a, b in _with_mirrors(depths)
    }


def _unless_dense(graph: Graph, settings: Settings) -> Settings | None:
    return None if isinstance(graph.features, Tensor) else settings


@view("neighbour_features", needs_features=True, adapt=_unless_dense)
def word_cosines(
    context: ViewContext, pairs: Pairs, *, depths: Sequence[tuple[int, int]], kept: int = 128
) -> Columns:
    """`smoothed_cosines` for sparse TF-IDF rows, each cut to its `kept` heaviest entries.

    Rare words tell most about a link, and the principal components lose them.
    """
    costs = torch.full((len(pairs),), 2 * kept, device=pairs.index.device)
    columns = {}
    for a, b in _with_mirrors(depths):
        first = smoothed_words(context, a, kept)
        second = smoothed_words(context, b, kept)
        columns[f"{a}_{b}"] = sparse_dots(first, second, costs, pairs.index)
    return columns


def _with_mirrors(depths: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    return list(dict.fromkeys(way for a, b in depths for way in ((a, b), (b, a))))


def _propagated_cosines(
    context: ViewContext, x: Features, depths: Sequence[tuple[int, int]], pairs: Pairs
) -> list[Tensor]:
    """Propagates a block of columns at a time, so that no Sᵃ X is ever held whole."""
    smooth = operator(context.graph, "symmetric")
    used = {depth for both in depths for depth in both}
    dots = smooth.values.new_zeros(len(depths), len(pairs))
    squares = {depth: dots.new_full((pairs.num_nodes,), 1e-20) for depth in used}
    for block in column_blocks(x):
        levels = [block.contiguous()]
        for _ in range(max(used)):
            levels.append(smooth @ levels[-1])
        for depth in used:
            squares[depth] += levels[depth].norm(dim=1).square_()
        for total, (a, b) in zip(dots, depths, strict=True):
            total += pairs.cross(levels[a], levels[b])
    return [
        total * squares[a][pairs.u].rsqrt() * squares[b][pairs.v].rsqrt()
        for total, (a, b) in zip(dots, depths, strict=True)
    ]


@per_graph
def _crowding(context: ViewContext, depth: int) -> Tensor:
    graph = context.graph
    # Landmarks are spread evenly over the ends of the edges, so nodes without edges move none.
    ends_so_far = graph.degrees.cumsum(0, dtype=torch.float64)
    marks = (torch.arange(_LANDMARKS, device=graph.device) + 0.5) / _LANDMARKS
    chosen = torch.searchsorted(ends_so_far, marks * ends_so_far[-1])
    landmarks = smoothed_form(context, "aligned", 1)[chosen].T * _LANDMARK_SHARPNESS
    size = items_at_once(graph.device, _NODES_AT_ONCE, bytes_each=12 * _LANDMARKS)
    parts = smoothed_form(context, "aligned", depth).split(size)
    return torch.cat([(part @ landmarks).logsumexp(1) for part in parts]) / _LANDMARK_SHARPNESS


@node_view("typicality", needs_features=True)
def crowding(context: ViewContext) -> Tensor:
    """The soft maximum of cos(Xᵤ, (S X)_w) over 512 landmark nodes w, for the aligned X."""
    return _crowding(context, 0)


@node_view("typicality", needs_features=True)
def neighbourhood_crowding(context: ViewContext) -> Tensor:
    """The soft maximum of cos((S X)ᵤ, (S X)_w) over the same landmarks."""
    return _crowding(context, 1)


@node_view("typicality", needs_features=True)
def aligned_length(context: ViewContext) -> Tensor:
    """log |Xᵤ| for the aligned X before its rows are normalised."""
    return (agreeing_components(context).norm(dim=1) + 1e-3).log()


@node_view("typicality", needs_features=True)
def predicted_degree(context: ViewContext) -> Tensor:
    """The linear regression of the centred log(1 + degree) on the whitened features, at u."""
    degrees = context.graph.degrees.float()
    linked = linked_count(context)
    mean = degrees.log1p().sum() / linked
    centred = torch.where(degrees > 0, degrees.log1p() - mean, 0)
    white = whitened_components(context)
    return white @ (white.T @ centred) / linked


@node_view("typicality", needs_features=True)
def neighbourhood_coherence(context: ViewContext) -> Tensor:
    """log |(S X)ᵤ| for the principal X, which is high if u's neighbours are alike."""
    smoothed = operator(context.graph, "symmetric") @ smoothed_form(context, "principal", 0)
    return smoothed.norm(dim=1).clamp(min=0.01).log()


@node_view("typicality", needs_features=True)
def likeness_to_neighbours(context: ViewContext) -> Tensor:
    """cos(Xᵤ, (A X)ᵤ) for the principal X."""
    x = smoothed_form(context, "principal", 0)
    return (x * normalize(context.graph.adjacency @ x)).sum(1)


@view("neighbour_features", needs_features=True)
def standing_out(context: ViewContext, pairs: Pairs) -> Columns:
    """cos((Sᵃ X)ᵤ, (S X)ᵥ) less u's crowding, for a = 0 and 1, the aligned X and each end as u.

    It says how v's neighbourhood stands out among those that u resembles.
    """
    around = smoothed_form(context, "aligned", 1)
    columns = {}
    for end, seen in _both_ways(pairs).items():
        for depth in (0, 1):
            cosines = seen.cross(smoothed_form(context, "aligned", depth), around)
            columns[f"{end}_{depth}"] = cosines - _crowding(context, depth)[seen.u]
    return columns


@view("neighbour_features", needs_features=True)
def closest_neighbours(context: ViewContext, pairs: Pairs, *, most: int = 32) -> Columns:
    """max c and log(1 + Σ exp(10 c)), where c = cos(Xᵤ, X_w) over w in N(v) but not in N(u).

    X is the aligned form, and each end is u in turn. Of more than `most` neighbours, `most`
    evenly spaced ones stand for all.
    """
    graph = context.graph
    x = smoothed_form(context, "aligned", 0)
    budget = items_at_once(graph.device, _NEIGHBOURS_AT_ONCE, bytes_each=64)
    columns = {}
    for end, seen in _both_ways(pairs).items():
        maxima = x.new_zeros(len(pairs))
        sums = x.new_zeros(len(pairs))
        for span in spans(graph.degrees[seen.v].clamp(max=most), budget):
            u, v = seen.index[:, span]
            pair, w, stands_for = one_sided_neighbours(graph, v, u, most)
            cosines = Pairs(torch.stack([u[pair], w]), pairs.num_nodes).cross(x, x)
            maxima[span].scatter_reduce_(0, pair.long(), cosines, "amax")
            sums[span].index_add_(
                0, pair.long(), stands_for * (_NEIGHBOUR_SHARPNESS * cosines).exp()
            )
        columns[f"{end}_maximum"] = maxima
        columns[f"{end}_sum"] = sums.log1p()
    return columns
