"""Views of the strongest components of the normalised adjacency matrix."""

from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.checks import count, flag
from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.similarity.spectrum import affordable_rank, shared_spectrum
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import Columns, Settings, view
from lp_bench.graph.views.walks import LONG_STEPS, affordable_steps

_LOWEST_RANK = 4
_HIGHEST_RANK = 2048
_TYPICAL_ENTRY = 0.03  # Where the scale of the reconstruction turns from linear to logarithmic.


class _Band(NamedTuple):
    """Components up to `rank`, from where the last band ended. `lengths` [N] covers all up to it."""

    rank: int
    vectors: Tensor
    signed: Tensor
    lengths: Tensor


@per_graph
def _bands(context: ViewContext, rank: int, weighted: bool) -> list[_Band]:
    """Each band doubles the rank."""
    vectors, values = shared_spectrum(context.graph, rank, weighted)
    squares = torch.zeros_like(vectors[:, 0])
    bands = []
    start = 0
    while start < rank:
        stop = min(max(2 * start, _LOWEST_RANK), rank)
        scaled = vectors[:, start:stop] * values[start:stop].abs().sqrt()
        signs = values[start:stop].sign()
        signed = scaled * signs if (signs < 0).any() else scaled
        squares = squares + scaled.square().sum(1)
        bands.append(_Band(stop, scaled, signed, squares.sqrt()))
        start = stop
    return bands


def _with_affordable_rank(graph: Graph, settings: Settings) -> Settings | None:
    if flag("the view low_rank's weighted", settings["weighted"]) and graph.weights is None:
        return None
    if settings["only_if_large"] and affordable_steps(graph) == LONG_STEPS:
        return None
    if settings["rank"] is None:
        return settings | {"rank": affordable_rank(graph)}
    count("the view low_rank's rank", settings["rank"], most=_HIGHEST_RANK)
    return settings


@view("walks", adapt=_with_affordable_rank)
def low_rank(
    context: ViewContext,
    pairs: Pairs,
    *,
    rank: int | None = None,
    weighted: bool = False,
    only_if_large: bool = False,
) -> Columns:
    """A[u, v] as rebuilt from the top 4, 8, 16, ... components of Â, and the cosine of u and v there.

    These components are what long walks converge to, and they hold most of a dense graph. Unless
    `rank` is set, the size of the training graph decides it. `weighted` uses the weights, and
    leaves the view out if there are none. `only_if_large` leaves it out where the view `walks`
    counts even its longest walks exactly.
    """
    assert rank is not None
    degrees = context.graph.degrees.take(pairs.index).float()
    scale = degrees.prod(0).sqrt() / _TYPICAL_ENTRY
    columns = {}
    total = torch.zeros_like(scale)
    for band in _bands(context, rank, weighted):
        total = total + pairs.cross(band.signed, band.vectors)
        lengths = band.lengths.take(pairs.index)
        columns[f"entry_{band.rank}"] = (total * scale).asinh()
        columns[f"cosine_{band.rank}"] = total / (lengths.prod(0) + 1e-10)
    # How much of each end's neighbourhood these components capture.
    captured = (lengths / degrees.clamp(min=1).sqrt() + 1e-4).log()
    return columns | {"first_length": captured[0], "second_length": captured[1]}
