"""Views of a pair u → v in a directed graph. On any other graph they are left out."""

from typing import Any

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.roles import by_role, role_pairs
from lp_bench.graph.similarity import overlap
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import Columns, Settings, view
from lp_bench.graph.views.selection import ChosenView

_PULL = 0.2
_LEVEL_ROUNDS = 40


def _if_directed(graph: Graph, settings: Settings) -> Settings | None:
    return settings if graph.space.directed else None


@view("direction", adapt=_if_directed)
def directed_degrees(context: ViewContext, pairs: Pairs) -> Columns:
    """log(1 + x) of each end's links out, its links in, and its links that go both ways."""
    columns = {}
    for name, counts in _degree_counts(context).items():
        columns[f"source_{name}"] = counts.take(pairs.u)
        columns[f"target_{name}"] = counts.take(pairs.v)
    return columns


@per_graph
def _degree_counts(context: ViewContext) -> Columns:
    graph = context.graph
    mutual = graph.out_degrees + graph.in_degrees - graph.degrees
    counts = {"out": graph.out_degrees, "in": graph.in_degrees, "mutual": mutual}
    return {name: values.float().log1p() for name, values in counts.items()}


@view("direction", adapt=_if_directed)
def reverse_link(context: ViewContext, pairs: Pairs) -> Tensor:
    """1 if v → u is a link, else 0."""
    return context.graph.has_edges(pairs.index.flip(0)).float()


@view("direction", adapt=_if_directed)
def levels(context: ViewContext, pairs: Pairs) -> Columns:
    """Each end's level, and the climb from u to v, where a typical link climbs one level.

    Citations lead to older papers and votes to higher ranks, so links seldom lead down.
    """
    level = _levels(context)
    source = level.take(pairs.u)
    target = level.take(pairs.v)
    return {"source": source, "target": target, "climb": target - source}


@per_graph
def _levels(context: ViewContext) -> Tensor:
    """[N] SpringRank (De Bacco et al., 2018): h minimises Σ (h_v − h_u − 1)² + pull · Σ h².

    Each round moves a node to where its links, and the pull towards 0, want it.
    """
    graph = context.graph
    surplus = (graph.in_degrees - graph.out_degrees).float().unsqueeze(1)
    stiffness = (graph.in_degrees + graph.out_degrees).float().unsqueeze(1) + _PULL
    level = torch.zeros_like(surplus)
    for _ in range(_LEVEL_ROUNDS):
        of_neighbours = graph.out_adjacency @ level + graph.in_adjacency @ level
        level = (of_neighbours + surplus) / stiffness
    return level.squeeze(1)


@view("direction", adapt=_if_directed)
def two_step_paths(context: ViewContext, pairs: Pairs) -> Columns:
    """For each of the four ways to join u and v through a node w: their count, and Σ 1 / d_w.

    The ways are u → w → v, u ← w ← v, u → w ← v and u ← w → v. Both are on a logarithmic scale.
    """
    graph = context.graph
    parts = [_path_sums(graph, run) for run in overlap.bounded_runs(graph, pairs.index)]
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def _path_sums(graph: Graph, pairs: Tensor) -> Columns:
    common = overlap.common_neighbours(graph, pairs)
    w = common.pattern.col.long()
    u, v = pairs.index_select(1, common.pattern.row)

    def links(sources: Tensor, targets: Tensor) -> Tensor:
        return graph.has_edges(torch.stack([sources, targets]))

    from_u = links(u, w)
    to_u = links(w, u)
    from_v = links(v, w)
    to_v = links(w, v)
    ways = {
        "forward": from_u & to_v,
        "backward": to_u & from_v,
        "shared_target": from_u & from_v,
        "shared_source": to_u & to_v,
    }
    inverse_degrees = 1 / graph.degrees.float().clamp(min=1)
    weights = torch.stack([torch.ones_like(inverse_degrees), inverse_degrees], dim=1)
    columns = {}
    for name, is_path in ways.items():
        count, allocated = (common.with_values(is_path.float()) @ weights).T
        columns[name] = count.log1p()
        columns[f"{name}_allocated"] = (100 * allocated).log1p()
    return columns


def _inner_view(name: str, settings: Any) -> ChosenView:
    return ChosenView.parse({"name": name, **dict(settings)})


def _with_inner_settings(graph: Graph, settings: Settings) -> Settings | None:
    """Fix the inner view's settings, so that they are saved with the model."""
    if not graph.space.directed:
        return None
    inner = _inner_view(settings["of"], settings["settings"])
    adapt = inner.view.adapt
    adapted = adapt(by_role(graph), inner.settings) if adapt else inner.settings
    if adapted is None:
        return None
    return settings | {"settings": tuple(adapted.items())}


@per_graph
def _role_context(context: ViewContext) -> ViewContext:
    return ViewContext(by_role(context.graph))


@view("direction", adapt=_with_inner_settings)
def sources_and_targets(
    context: ViewContext, pairs: Pairs, *, of: str, settings: Any = ()
) -> Columns:
    """The view `of`, with its `settings`, on the bipartite graph of sources and targets.

    With `similar_nodes`, for example: do those who link as u does link to v?
    """
    inner = _role_context(context)
    as_roles = Pairs(role_pairs(context.graph, pairs.index), inner.graph.num_nodes)
    return _inner_view(of, settings).compute(inner, as_roles)
