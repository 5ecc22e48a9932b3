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


def sought_links(stage: Stage, known: Graph) -> tuple[Graph, Tensor]:
    """The headline's positives that are not in `known`, and the [B] sources that have one."""
    headline_positives, _ = stage.groups[""]
    hidden = stage.graph.with_edges(stage.positives[:, headline_positives])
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
    pairs = torch.stack([nodes[:, None].expand_as(offered), offered]).flatten(1)
    hits = hidden.has_edges(pairs).view_as(offered) & (scores > -torch.inf)
    values = {name: list_metric(name, hits, hidden.out_degrees[nodes]) for name in names}
    if exact or not recommender.uses_shortlist():
        return ListQuality(values, shortlisted=False, sampled=sampled)
    evenly_spaced = nodes[:: math.ceil(len(nodes) / _RECALL_SOURCES)]
    recall = recommender.retrieval_recall(hidden, evenly_spaced, length, known=known)
    return ListQuality(values, shortlisted=True, retrieval_recall=recall, sampled=sampled)
