"""How good a model's recommendation lists are on a stage."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph import Graph, Stage
from lp_bench.metrics.lists import list_length, list_metric
from lp_bench.models.base import LinkPredictor
from lp_bench.models.recommend import Recommender

# With repeats, these parts of the headline get rows of their own, from the same lists.
_PARTS_OF_HEADLINE = ("new_pairs", "repeated")
_RECALL_SOURCES = 4000  # The retriever's recall is measured on at most this many.


class ListQuality(NamedTuple):
    """The list metrics by name, and whether the lists were drawn from shortlists.

    If they were, `retrieval_recall` is the share of the hidden links that the shortlists held.
    """

    values: dict[str, float]
    shortlisted: bool
    retrieval_recall: float | None = None
    #: Whether only a sample of the sources was judged.
    sampled: bool = False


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
) -> ListQuality:
    """Rank all nodes for each source with a hidden link. No link of `known` is offered or sought.

    Of more than `most_sources` sources, a sample of that size is judged, the same for every model.
    """
    hidden, nodes = sought_links(stage, known)
    if not len(nodes):
        return ListQuality({}, shortlisted=False)
    sampled = most_sources is not None and len(nodes) > most_sources
    if sampled:
        order = torch.randperm(len(nodes), generator=torch.Generator().manual_seed(0))
        nodes = nodes[order[:most_sources].sort().values]
    recommender = Recommender(model, stage.graph)
    length = max(map(list_length, names))
    scores, offered = recommender.top_k(nodes, length, known=known, exact=exact)
    offered[scores == -torch.inf] = -1
    values = _judged(nodes, offered, hidden, names)
    for group in _PARTS_OF_HEADLINE:
        if group in stage.groups:
            links, _ = sought_links(stage, known, group)
            judged = _judged(nodes, offered, links, names)
            values |= {f"{group}/{name}": value for name, value in judged.items()}
    if exact or not recommender.uses_shortlist():
        return ListQuality(values, shortlisted=False, sampled=sampled)
    evenly_spaced = nodes[:: math.ceil(len(nodes) / _RECALL_SOURCES)]
    recall = recommender.retrieval_recall(hidden, evenly_spaced, length, known=known)
    return ListQuality(values, shortlisted=True, retrieval_recall=recall, sampled=sampled)


def _judged(nodes: Tensor, offered: Tensor, links: Graph, names: Sequence[str]) -> dict[str, float]:
    """The metrics of [B, K] lists, with -1 for empty places, over the nodes that have a link."""
    seeks = links.out_degrees[nodes] > 0
    if not seeks.any():
        return {}
    nodes = nodes[seeks]
    offered = offered[seeks]
    pairs = torch.stack([nodes[:, None].expand_as(offered), offered.clamp(min=0)]).flatten(1)
    hits = links.has_edges(pairs).view_as(offered) & (offered >= 0)
    return {name: list_metric(name, hits, links.out_degrees[nodes]) for name in names}
