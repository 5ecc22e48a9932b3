"""Views of collaborative filtering: whether the nodes most like one end link to the other end."""

import torch
from torch import Tensor

from lp_bench.checks import count, number
from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.similarity.neighbours import (
    HUB_LIMIT,
    SimilarNodes,
    are_neighbours,
    shared_similar,
)
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import Columns, Settings, view

_PAIRS_AT_ONCE = 2**14
_POWERS = (1, 2, 4, 8)
_CLOSEST = 16
_FLOOR = 0.01  # Similarities far below this one all count as none.


def _checked(graph: Graph, settings: Settings) -> Settings:
    count("the view similar_nodes' most", settings["most"], most=HUB_LIMIT)
    number("the view similar_nodes' discount", settings["discount"], zero=True, below=4)
    return settings


def _describe_hubs(graph: Graph, settings: Settings) -> str | None:
    if graph.degrees.max() <= HUB_LIMIT:
        return None
    return f"Similar nodes were sought through at most {HUB_LIMIT:,} neighbours of each hub."


@per_graph
def similar_table(context: ViewContext, most: int, discount: float) -> SimilarNodes:
    """Each node's `most` similar nodes."""
    return shared_similar(context.graph, most, discount)


@view("similar_nodes", adapt=_checked, approximation=_describe_hubs)
def similar_nodes(
    context: ViewContext, pairs: Pairs, *, most: int = 100, discount: float = 0.0
) -> Columns:
    """Norms of the similarities s(u, w), over those of u's `most` similar nodes w that link to v.

    s is the cosine between rows of A, where a shared neighbour z counts d_z^-discount. Each end is
    u in turn, so on a graph of users and items this is both user-based and item-based filtering.
    The p-norms for p = 1, 2, 4 and 8 tell many weak similarities from a few strong ones, and the
    same norms over all of u's similar nodes say what is usual for u.
    """
    table = similar_table(context, most, discount)
    usual = _usual_norms(context, most, discount)
    columns = {}
    for end, (u, v) in {"first": pairs.index, "second": pairs.index.flip(0)}.items():
        rows = table.row_of.take(u)
        for name, values in _linked_norms(context.graph, table, rows, v).items():
            columns[f"{end}_{name}"] = values
        for name, values in usual.items():
            columns[f"{end}_usual_{name}"] = values.take(rows)
    return columns


def _rows_at_once(similarities: Tensor) -> int:
    return items_at_once(similarities.device, _PAIRS_AT_ONCE, bytes_each=64 * similarities.shape[1])


@per_graph
def _usual_norms(context: ViewContext, most: int, discount: float) -> Columns:
    similarities = similar_table(context, most, discount).similarities
    parts = [_norms(part) for part in similarities.split(_rows_at_once(similarities))]
    return {name: torch.cat([part[name] for part in parts]) for name in ("1", "2", "8")}


def _linked_norms(graph: Graph, table: SimilarNodes, rows: Tensor, v: Tensor) -> Columns:
    """The norms of the given [P] rows of the table, without the nodes that do not link to v."""
    sorted_v, order = v.int().sort(stable=True)
    size = _rows_at_once(table.similarities)
    parts = []
    for span_rows, span_v in zip(rows.take(order).split(size), sorted_v.split(size), strict=True):
        similar = table.nodes.index_select(0, span_rows)
        linked = are_neighbours(graph, span_v, similar)
        parts.append(_norms(table.similarities.index_select(0, span_rows).mul_(linked)))
    columns = {}
    for name in parts[0]:
        values = torch.cat([part[name] for part in parts])
        columns[name] = torch.empty_like(values).scatter_(0, order, values)
    return columns


def _norms(similarities: Tensor) -> Columns:
    """[P, K] similarities, most similar first -> their norms, on a logarithmic scale."""
    norms = {"closest": similarities[:, :_CLOSEST].sum(1), "1": similarities.sum(1)}
    # Dividing first keeps the eighth power of a weak similarity within the range of a float32.
    raised = similarities / _FLOOR
    for power in _POWERS[1:]:
        norms[str(power)] = raised.square_().sum(1) ** (1 / power) * _FLOOR
    return {name: (norm / _FLOOR).log1p() for name, norm in norms.items()}
