"""Views of when things happened. On a graph without a history they are left out.

An age is a share of the history's rows, and a row counts exp(−age / lifetime).
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.recency import (
    NEVER,
    decayed_counts,
    edge_ages,
    row_ages,
    rows_of_nodes,
    youngest,
)
from lp_bench.graph.similarity import overlap
from lp_bench.graph.similarity.neighbours import are_neighbours
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import Columns, Settings, view
from lp_bench.graph.views.similar import similar_table

_SHORTEST_AGE = 1e-4  # Ages below it all count as just now.
_FAINT = 0.01  # Decayed counts below it all count as none.
_PAIRS_AT_ONCE = 2**14


def _if_timed(graph: Graph, settings: Settings) -> Settings | None:
    return None if graph.history is None else settings


def _if_timed_with_one_kind(graph: Graph, settings: Settings) -> Settings | None:
    return None if graph.space.bipartite else _if_timed(graph, settings)


def _if_pairs_have_a_past(graph: Graph, settings: Settings) -> Settings | None:
    """Without repeats or direction, no pair that is offered has had a row."""
    return _if_timed(graph, settings) if graph.repeats or graph.space.directed else None


def _log_age(ages: Tensor) -> Tensor:
    return (ages + _SHORTEST_AGE).log()


def _log_count(counts: Tensor) -> Tensor:
    return (counts / _FAINT).log1p()


@view("time", adapt=_if_timed)
def activity(
    context: ViewContext,
    pairs: Pairs,
    *,
    lifetimes: Sequence[float] = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
) -> Columns:
    """For each end: its decayed count of rows, and the ages of its first and its latest row.

    With direction, the rows from it and those to it are counted apart.
    """
    columns = {}
    for name, values in _node_activity(context, tuple(lifetimes)).items():
        columns[f"first_{name}"] = values.take(pairs.u)
        columns[f"second_{name}"] = values.take(pairs.v)
    return columns


@per_graph
def _node_activity(context: ViewContext, lifetimes: tuple[float, ...]) -> Columns:
    graph = context.graph
    size = graph.num_nodes
    nodes, ages = rows_of_nodes(graph, "either")
    oldest = ages.new_zeros(size).scatter_reduce_(0, nodes, ages, "amax")
    columns = {"age": _log_age(oldest)}
    for role in ("source", "target") if graph.space.directed else ("either",):
        nodes, ages = rows_of_nodes(graph, role)
        columns[f"{role}_latest"] = _log_age(youngest(ages, nodes, size))
        for lifetime in lifetimes:
            columns[f"{role}_{lifetime}"] = _log_count(decayed_counts(ages, nodes, size, lifetime))
    return columns


@view("time", adapt=_if_pairs_have_a_past)
def contacts(
    context: ViewContext, pairs: Pairs, *, lifetimes: Sequence[float] = (0.01, 0.05, 0.25, 2.0)
) -> Columns:
    """The decayed count of the pair's own rows and the age of the latest, and so for its reverse."""
    graph = context.graph
    ways = {}
    if graph.repeats:
        ways["own"] = pairs.index
    if graph.space.directed:
        ways["reverse"] = pairs.index.flip(0)
    columns = {}
    for way, index in ways.items():
        edge = _edge_numbers(graph, index)
        for name, values in _edge_activity(context, tuple(lifetimes)).items():
            columns[f"{way}_{name}"] = values.take(edge)
    return columns


@per_graph
def _edge_activity(context: ViewContext, lifetimes: tuple[float, ...]) -> Columns:
    """[E + 1] values for each link, and last for a pair that is none."""
    graph = context.graph
    size = graph.num_edges + 1
    ages = row_ages(graph)
    columns = {"latest": _log_age(youngest(ages, graph.edge_of_row, size))}
    for lifetime in lifetimes:
        columns[str(lifetime)] = _log_count(decayed_counts(ages, graph.edge_of_row, size, lifetime))
    return columns


def _edge_numbers(graph: Graph, pairs: Tensor) -> Tensor:
    """[2, P] pairs -> [P] places in `graph.edges`, and E for a pair that is no link."""
    keys = graph.memo("edge keys", lambda: graph.space.keys(graph.edges))
    places = torch.searchsorted(keys, graph.space.keys(pairs))
    return torch.where(graph.has_edges(pairs), places, graph.num_edges)


def _link_ages(graph: Graph, first: Tensor, second: Tensor) -> Tensor:
    """[P] the ages of the latest rows between nodes that are linked, whichever way."""
    undirected = graph.undirected
    ages = edge_ages(undirected)
    return torch.cat([ages, ages.new_tensor([NEVER])]).take(
        _edge_numbers(undirected, torch.stack([first.long(), second.long()]))
    )


@view("time", adapt=_if_timed_with_one_kind)
def decayed_neighbours(
    context: ViewContext, pairs: Pairs, *, lifetimes: Sequence[float] = (0.05, 0.2, 1.0)
) -> Columns:
    """Walks of two steps on decayed links: Σ a_uw a_wv / d_w over the common neighbours w."""
    graph = context.graph
    inverse_degrees = 1 / graph.degrees.float().clamp(min=1)
    parts: dict[str, list[Tensor]] = {str(lifetime): [] for lifetime in lifetimes}
    for run in overlap.bounded_runs(graph, pairs.index):
        common = overlap.common_neighbours(graph, run)
        u, v = run.index_select(1, common.pattern.row)
        w = common.pattern.col
        ages = _link_ages(graph, u, w) + _link_ages(graph, w, v)
        for lifetime in lifetimes:
            decayed = common.with_values((-ages / lifetime).exp())
            parts[str(lifetime)].append((decayed @ inverse_degrees[:, None]).squeeze(1))
    return {name: _log_count(10 * torch.cat(sums)) for name, sums in parts.items()}


@view("time", adapt=_if_timed)
def decayed_similar_nodes(
    context: ViewContext,
    pairs: Pairs,
    *,
    most: int = 100,
    lifetimes: Sequence[float] = (0.02, 0.1, 0.5),
) -> Columns:
    """Walks of three steps: Σ s(u, w) a_wv over u's `most` similar nodes w, where a is decayed.

    Each end is u in turn. So it asks whether those who are like a user have lately taken an item,
    and whether the user has lately taken items that are like it.
    """
    graph = context.graph
    table = similar_table(context, most, 0.0)
    columns = {}
    size = items_at_once(graph.device, _PAIRS_AT_ONCE, bytes_each=64 * table.nodes.shape[1])
    for end, (u, v) in {"first": pairs.index, "second": pairs.index.flip(0)}.items():
        sums = table.similarities.new_zeros(len(pairs), len(lifetimes))
        rates = 1 / sums.new_tensor(lifetimes)
        for chosen in v.argsort(stable=True).split(size):
            rows = table.row_of.take(u[chosen])
            similar = table.nodes.index_select(0, rows)
            linked = are_neighbours(graph, v[chosen].int(), similar)
            pair, place = linked.nonzero().T
            ages = _link_ages(graph, similar[pair, place], v[chosen[pair]])
            similarities = table.similarities[rows[pair], place]
            sums.index_add_(0, chosen[pair], similarities[:, None] * (-ages[:, None] * rates).exp())
        for lifetime, values in zip(lifetimes, sums.T, strict=True):
            columns[f"{end}_{lifetime}"] = _log_count(values)
    return columns
