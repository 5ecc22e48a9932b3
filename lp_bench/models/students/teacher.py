"""A trained model that answers a student's questions about the training graph."""

import torch
from torch import Tensor

from lp_bench.graph import Graph, PairSet
from lp_bench.models.base import LinkPredictor

_REFERENCE_EDGES = 2**15


class Teacher:
    """A trained `model` on `graph`. It is no torch module, so it is never trained or saved."""

    @torch.no_grad()
    def __init__(self, model: LinkPredictor, graph: Graph) -> None:
        self.model = model
        self.graph = graph
        self.encoding = self.model.encode(graph)
        self.reference_scores = None if model.gives_logits else self._reference_scores()

    def probabilities(self, pairs: Tensor) -> Tensor:
        """[2, P] pairs -> [P] y. A score that is no logit becomes its quantile in the reference."""
        scores = self._scores(pairs)
        if self.reference_scores is None:
            return scores.float().sigmoid()
        return torch.searchsorted(self.reference_scores, scores) / len(self.reference_scores)

    def logits(self, pairs: Tensor) -> Tensor:
        """[2, P] pairs -> [P] log(y / (1 - y)), which tells apart pairs whose y rounds to 1."""
        if self.reference_scores is None:
            return self._scores(pairs).float()
        return self.probabilities(pairs).logit(eps=0.5 / len(self.reference_scores))

    def _scores(self, pairs: Tensor) -> Tensor:
        return self.model.score_set(self.encoding, PairSet(pairs, self.graph.space))

    def _reference_scores(self) -> Tensor:
        """The sorted scores of a sample of edges, and of as many non-edges."""
        graph = self.graph
        edges = graph.edges[:, torch.randperm(graph.num_edges)[:_REFERENCE_EDGES]]
        non_edges = graph.non_edges.sample(edges.shape[1])
        return self._scores(torch.cat([edges, non_edges], dim=1)).sort().values
