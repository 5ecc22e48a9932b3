"""How good a model's recommendation lists are on a stage."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from lp_bench.graph import Graph, Stage
from lp_bench.metrics.lists import list_length, list_metric
from lp_bench.models.base import LinkPredictor
from lp_bench.models.recommend import Recommender


class ListQuality(NamedTuple):
    """The list metrics by name, and whether the lists were drawn from shortlists."""

    values: dict[str, float]
    shortlisted: bool


def evaluate_lists(
    model: LinkPredictor, stage: Stage, known: Graph, names: Sequence[str], exact: bool = False
) -> ListQuality:
    """Rank all nodes for each source with a hidden link. No link of `known` is offered or sought."""
    headline_positives, _ = stage.groups[""]
    hidden = stage.graph.with_edges(stage.positives[:, headline_positives])
    hidden = hidden.keep_edges(~known.has_edges(hidden.edges))
    nodes = hidden.degrees[: hidden.space.sources.stop].nonzero().squeeze(1)
    if not len(nodes):
        return ListQuality({}, shortlisted=False)
    recommender = Recommender(model, stage.graph)
    length = max(map(list_length, names))
    scores, offered = recommender.top_k(nodes, length, known=known, exact=exact)
    pairs = torch.stack([nodes[:, None].expand_as(offered), offered]).flatten(1)
    hits = hidden.has_edges(pairs).view_as(offered) & (scores > -torch.inf)
    values = {name: list_metric(name, hits, hidden.degrees[nodes]) for name in names}
    return ListQuality(
        values, not exact and recommender.needs_shortlist(len(nodes), hidden.num_nodes)
    )
