"""From scores to a stage's metrics."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lp_bench.graph import Graph, Stage
from lp_bench.metrics import LinkMetrics
from lp_bench.metrics.lists import list_length, list_metric
from lp_bench.models import LinkPredictor
from lp_bench.models.recommend import Recommender


def evaluate(stage: Stage, scores: Tensor, names: Sequence[str]) -> dict[str, float]:
    """The metrics of a stage's headline and of each of its groups."""
    found: dict[str, float] = {}
    for group in stage.groups:
        metrics = LinkMetrics(names, sync_on_compute=False)
        metrics.update(*stage.separate(scores, group))
        prefix = f"{group}/" if group else ""
        found |= {prefix + name: float(value) for name, value in metrics.compute().items()}
    return found


def evaluate_lists(
    model: LinkPredictor, stage: Stage, known: Graph, names: Sequence[str], exact: bool
) -> tuple[dict[str, float], bool]:
    """Recall and NDCG of lists that never offer a link of `known`, and whether shortlists served."""
    targets = stage.graph.with_edges(stage.positives[:, stage.groups[""][0]])
    targets = targets.keep_edges(~known.has_edges(targets.edges))
    nodes = targets.degrees[: targets.left].nonzero().squeeze(1)
    length = max(map(list_length, names))
    recommender = Recommender(model, stage.graph)
    scores, offered = recommender.top_k(nodes, length, known=known, exact=exact)
    pairs = torch.stack([nodes[:, None].expand_as(offered), offered]).flatten(1)
    hits = targets.has_edges(pairs).view_as(offered) & (scores > -torch.inf)
    values = {name: list_metric(name, hits, targets.degrees[nodes]) for name in names if len(nodes)}
    return values, not exact and recommender.needs_shortlist(len(nodes), targets.num_nodes)
