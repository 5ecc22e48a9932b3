"""What a split hands to a model."""

from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.pair_set import PairSet

Selector = Tensor | slice
Groups = dict[str, tuple[Selector, Selector]]
EVERYTHING = slice(None)


class Arrivals(NamedTuple):
    """The `share` of test nodes that are new, and the share of their edges that is `visible`."""

    share: float
    visible: float


class Stage:
    """A message graph, the [2, P] pairs to find, and the pairs they must outrank.

    `negatives` is [2, Q] when all positives share them and [2, P, K] when each has its own.
    `groups` maps a metric's prefix to the positives and negatives that it covers. The group "" is
    the headline, on which models are selected.

    This is a plain class, since Lightning takes tuples and dataclasses apart.
    """

    def __init__(
        self, graph: Graph, positives: Tensor, negatives: Tensor, groups: Groups | None = None
    ) -> None:
        self.graph = graph
        self.positives = positives
        self.negatives = negatives
        self.groups = groups or {"": (EVERYTHING, EVERYTHING)}
        self._pair_sets: dict[torch.device, PairSet] = {}

    @property
    def candidates(self) -> Tensor | None:
        """The [N] mask of the nodes that a list may offer, or None if it may offer all."""
        return self.graph.present

    @property
    def pairs(self) -> Tensor:
        """The positives, then the negatives."""
        return torch.cat([self.positives, self.negatives.flatten(1)], dim=1)

    def pair_set(self, device: torch.device) -> PairSet:
        """`pairs`, prepared once for scoring on `device`."""
        if device not in self._pair_sets:
            self._pair_sets[device] = PairSet(self.pairs.to(device), self.graph.space)
        return self._pair_sets[device]

    def separate(self, scores: Tensor, group: str = "") -> tuple[Tensor, Tensor]:
        """Scores of `pairs` -> those of a group's positives and those of its negatives."""
        num_positives = self.positives.shape[1]
        positive_scores = scores[:num_positives]
        negative_scores = scores[num_positives:].view(self.negatives.shape[1:])
        positives, negatives = self.groups[group]
        return positive_scores[positives], negative_scores[negatives]

    def counts(self) -> dict[str, dict[str, int]]:
        """For each group, how many positives and how many negatives it covers."""
        return {
            group: {
                "positives": self.positives[0][positives].numel(),
                "negatives": self.negatives[0][negatives].numel(),
            }
            for group, (positives, negatives) in self.groups.items()
        }
