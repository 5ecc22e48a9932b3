"""The negatives of training. Those of validation and testing belong to the split."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

from lp_bench.graph import Graph

_REDRAWS = 3


class NegativeSampler(ABC):
    """Draws pairs that a model should score low. `negatives=NAME` chooses one."""

    #: Whether the negatives i, P + i, 2P + i and so on are meant for positive i. The pairwise loss
    #: then compares it with those, and otherwise with random ones of the batch.
    follows_positives: ClassVar[bool] = False

    @abstractmethod
    def sample(self, graph: Graph, positives: Tensor, per_positive: int = 1) -> Tensor:
        """Return [2, P x per_positive] pairs for the [2, P] `positives`, on the graph's device.

        `graph` is the training graph. Draw from torch's generator, which the job seeds.
        """


class UniformNegatives(NegativeSampler):
    """Every pair that is not a training edge is equally likely."""

    def sample(self, graph: Graph, positives: Tensor, per_positive: int = 1) -> Tensor:
        return graph.non_edges.sample(positives.shape[1] * per_positive)


class CorruptedTargets(NegativeSampler):
    """Each negative keeps one end of its positive, so it has that end's degree.

    The other end comes from a uniform non-edge. A pair that cannot be a new link is drawn again,
    and after a few draws the uniform non-edge itself stands in.
    """

    follows_positives = True

    def sample(self, graph: Graph, positives: Tensor, per_positive: int = 1) -> Tensor:
        positives = positives.repeat(1, per_positive)
        total = positives.shape[1]
        negatives = self._shuffled_non_edges(graph, total)
        keeps_source = torch.rand(total, device=graph.device) < 0.5
        kept_end = torch.stack([keeps_source, ~keeps_source])
        waiting = torch.ones(total, dtype=torch.bool, device=graph.device)
        for _ in range(_REDRAWS):
            drawn = torch.where(kept_end, positives, self._shuffled_non_edges(graph, total))
            accepted = waiting & (drawn[0] != drawn[1]) & ~graph.has_edges(drawn)
            negatives = torch.where(accepted, drawn, negatives)
            waiting &= ~accepted
        return negatives

    @staticmethod
    def _shuffled_non_edges(graph: Graph, total: int) -> Tensor:
        return graph.non_edges.sample(total)[:, torch.randperm(total, device=graph.device)]
