"""How good a model's recommendation lists are on a stage."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph import Graph, Stage
from lp_bench.metrics.calibration import binned
from lp_bench.metrics.lists import is_top_metric, list_length, list_metric
from lp_bench.models.base import LinkPredictor
from lp_bench.models.recommend import Recommender
from lp_bench.models.sharing import recommender_for
from lp_bench.models.top_pairs import top_pairs

# With repeats, these parts of the headline get rows of their own, from the same lists.
_PARTS_OF_HEADLINE = ("new_pairs", "repeated")
_RECALL_SOURCES = 4000  # The retriever's recall is measured on at most this many.
_USUAL_LENGTH = 20  # Of the lists behind a calibration, unless a metric needs longer ones.
_IDLE_SOURCES = 512  # A calibration has lists for at most this many sources without a hidden link.


class ListQuality(NamedTuple):
    """The list metrics by name, and whether the lists were drawn from shortlists.

    If they were, `retrieval_recall` is the share of the hidden links that the shortlists held.
    """

    values: dict[str, float]
    shortlisted: bool
    retrieval_recall: float | None = None
    #: Whether only a sample of the sources was judged.
    sampled: bool = False
    #: The `scores`, `pairs` and `hits` of a `Tally`, if they were asked for.
    bins: list[list[float]] | None = None


def sought_links(stage: Stage, known: Graph, group: str = "") -> tuple[Graph, Tensor]:
    """A group's positives that are not in `known`, and the [B] sources that have one."""
    positives, _ = stage.groups[group]
    hidden = stage.graph.with_edges(stage.positives[:, positives])
    if not known.repeats:
        hidden = hidden.keep_edges(~known.has_edges(hidden.edges))
    return hidden, hidden.out_degrees[: hidden.space.sources.stop].nonzero().squeeze(1)


def evaluate_lists(
    model: LinkPredictor,
    stage: Stage,
    known: Graph,
    names: Sequence[str],
    exact: bool = False,
    most_sources: int | None = None,
    calibrate: bool = False,
) -> ListQuality:
    """Rank all nodes for each source with a hidden link. No link of `known` is offered or sought.

    Of more than `most_sources` sources, a sample of that size is judged, the same for every model.
    """
    hidden, seekers = sought_links(stage, known)
    if not len(seekers):
        return ListQuality({}, shortlisted=False)
    nodes = _sample(seekers, most_sources or len(seekers))
    recommender = recommender_for(model, stage)
    of_nodes = [name for name in names if not is_top_metric(name)]
    length = max(map(list_length, of_nodes), default=_USUAL_LENGTH)
    scores, offered = recommender.top_k(nodes, length, known=known, exact=exact)
    offered[scores == -torch.inf] = -1
    values = _judged(nodes, offered, hidden, of_nodes)
    for group in _PARTS_OF_HEADLINE:
        if group in stage.groups:
            links, _ = sought_links(stage, known, group)
            judged = _judged(nodes, offered, links, of_nodes)
            values |= {f"{group}/{name}": value for name, value in judged.items()}
    values |= _top_shares(recommender, hidden, known, list(filter(is_top_metric, names)), exact)

    quality = ListQuality(values, shortlisted=False, sampled=len(nodes) < len(seekers))
    if calibrate:
        lists = _Lists(scores, _hits(nodes, offered, hidden), len(seekers) / len(nodes))
        idle = _idle_lists(recommender, hidden, known, scores.shape[1], exact)
        quality = quality._replace(bins=_bins([lists, idle]))
    if exact or not recommender.uses_shortlist():
        return quality
    evenly_spaced = nodes[:: math.ceil(len(nodes) / _RECALL_SOURCES)]
    recall = recommender.retrieval_recall(hidden, evenly_spaced, length, known=known)
    return quality._replace(shortlisted=True, retrieval_recall=recall)


def _sample(nodes: Tensor, most: int) -> Tensor:
    """At most `most` of the nodes, the same on every call."""
    order = torch.randperm(len(nodes), generator=torch.Generator().manual_seed(0))
    return nodes[order[:most].sort().values]


def _sources(graph: Graph) -> Tensor:
    nodes = graph.present_nodes.cpu()
    return nodes[nodes < graph.space.sources.stop]


def _top_shares(
    recommender: Recommender, hidden: Graph, known: Graph, names: Sequence[str], exact: bool
) -> dict[str, float]:
    """For each top@N, the share of hidden links among the N best pairs of the graph."""
    if not names:
        return {}
    count = max(map(list_length, names))
    _, pairs = top_pairs(recommender, _sources(recommender.graph), count, None, known, exact)
    hits = hidden.has_edges(pairs)
    return {name: int(hits[: list_length(name)].sum()) / list_length(name) for name in names}


class _Lists(NamedTuple):
    """[B, K] scores and hits, and how many sources each of the B stands for."""

    scores: Tensor
    hits: Tensor
    weight: float


def _idle_lists(
    recommender: Recommender, hidden: Graph, known: Graph, length: int, exact: bool
) -> _Lists:
    """Sources without a hidden link get lists too, and all their pairs are misses."""
    sources = _sources(recommender.graph)
    idle = sources[hidden.out_degrees[sources] == 0]
    drawn = _sample(idle, _IDLE_SOURCES)
    scores, _ = recommender.top_k(drawn, length, known=known, exact=exact)
    no_hits = torch.zeros_like(scores, dtype=torch.bool)
    return _Lists(scores, no_hits, len(idle) / max(len(drawn), 1))


def _bins(parts: list[_Lists]) -> list[list[float]] | None:
    scores = torch.cat([part.scores for part in parts]).double()
    hits = torch.cat([part.hits for part in parts])
    weights = torch.cat([torch.full_like(part.scores, part.weight) for part in parts]).double()
    filled = scores > -torch.inf
    if not filled.any():
        return None
    return binned(scores[filled].numpy(), hits[filled].numpy(), weights[filled].numpy())


def _hits(nodes: Tensor, offered: Tensor, links: Graph) -> Tensor:
    """Which places of the [B, K] lists, with -1 for empty places, hold one of the links."""
    pairs = torch.stack([nodes[:, None].expand_as(offered), offered.clamp(min=0)]).flatten(1)
    return links.has_edges(pairs).view_as(offered) & (offered >= 0)


def _judged(nodes: Tensor, offered: Tensor, links: Graph, names: Sequence[str]) -> dict[str, float]:
    """The metrics of [B, K] lists, with -1 for empty places, over the nodes that have a link."""
    seeks = links.out_degrees[nodes] > 0
    if not seeks.any():
        return {}
    nodes = nodes[seeks]
    hits = _hits(nodes, offered[seeks], links)
    return {name: list_metric(name, hits, links.out_degrees[nodes]) for name in names}
