"""Validation for models whose views stay the same from epoch to epoch."""

from typing import Any, Protocol

import torch
from torch import Tensor

from lp_bench.graph import Graph, Stage
from lp_bench.graph.retrieval import SHORTLIST, Offer, Retriever, listed_pairs
from lp_bench.metrics import Ranks
from lp_bench.metrics.lists import list_length, list_metric
from lp_bench.models.lists import sought_links

#: Larger stages are sampled, so that their views take bounded memory.
MOST_PAIRS = 2**19


class _HasViews(Protocol):
    @property
    def device(self) -> Any: ...

    def encode(self, graph: Graph) -> Any: ...

    def view_table(self, context: Any, pairs: Tensor) -> Tensor: ...

    def retrieval_vectors(self, encoding: Any) -> Tensor | None: ...


class PairValidation:
    """The [P, V] `views` of a stage's positives and negatives."""

    def __init__(self, model: _HasViews, stage: Stage, monitor: str) -> None:
        self.stage = stage if stage.pairs.shape[1] <= MOST_PAIRS else _sample_of(stage)
        self.monitor = monitor
        context = model.encode(stage.graph.to(model.device))
        self.views = model.view_table(context, self.stage.pairs.to(model.device))

    def metric(self, scores: Tensor) -> float:
        """The monitored metric, given the [P] scores of the views."""
        return Ranks(*self.stage.separate(scores)).metric(self.monitor)


class ListValidation:
    """The [P, V] `views` of the shortlists of sources that have a link to find."""

    def __init__(self, model: _HasViews, stage: Stage, monitor: str) -> None:
        graph = stage.graph.to(model.device)
        hidden, sources = sought_links(stage, stage.graph)
        hidden = hidden.to(graph.device)
        length = max(SHORTLIST, 2 * list_length(monitor))
        sources = sources[_some_of(len(sources), MOST_PAIRS // length)].to(graph.device)

        context = model.encode(graph)
        retriever = Retriever(graph, model.retrieval_vectors(context))
        listed = retriever.shortlists(sources, Offer.of(graph), length)
        pairs = listed_pairs(sources, listed)
        self.monitor = monitor
        self.views = model.view_table(context, pairs)
        self.filled = listed >= 0
        self.hits = self.filled.masked_scatter(self.filled, hidden.has_edges(pairs))
        self.link_counts = hidden.out_degrees[sources]

    def metric(self, scores: Tensor) -> float:
        """The monitored metric, given the [P] scores of the views."""
        if not len(self.hits):
            return 0.0
        table = scores.new_full(self.filled.shape, -torch.inf).masked_scatter_(self.filled, scores)
        best = table.topk(list_length(self.monitor)).indices
        return list_metric(self.monitor, self.hits.gather(1, best).cpu(), self.link_counts.cpu())


def _some_of(total: int, most: int) -> Tensor:
    """Up to `most` sorted places below `total`, the same on every call."""
    order = torch.randperm(total, generator=torch.Generator().manual_seed(0))
    return order[:most].sort().values


def _sample_of(stage: Stage) -> Stage:
    """About `MOST_PAIRS` pairs of the stage's headline."""
    positive_places, negative_places = stage.groups[""]
    positives = stage.positives[:, positive_places]
    negatives = stage.negatives[:, negative_places]
    if negatives.dim() == 3:  # Each positive has negatives of its own.
        chosen = _some_of(positives.shape[1], max(MOST_PAIRS // negatives.shape[2], 1))
        return Stage(stage.graph, positives[:, chosen], negatives[:, chosen])
    positives = positives[:, _some_of(positives.shape[1], MOST_PAIRS // 2)]
    negatives = negatives[:, _some_of(negatives.shape[1], MOST_PAIRS // 2)]
    return Stage(stage.graph, positives, negatives)
