"""What a split hands to a model. Plain classes, since Lightning takes tuples and dataclasses apart."""

from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.pair_set import PairSet

Selector = Tensor | slice
Groups = dict[str, tuple[Selector, Selector]]
EVERYTHING = slice(None)
BATCH_SIZE = 2**24  # Edges. A step propagates over the whole graph, so few steps are fastest.


class Arrivals(NamedTuple):
    """The `share` of test nodes that are new, and the share of their edges that is `visible`."""

    share: float
    visible: float


class Stage:
    """A message graph, the [2, P] pairs to find, and the pairs they must outrank.

    `negatives` is [2, Q] when all positives share them and [2, P, K] when each has its own.
    `groups` maps a metric prefix to the positives and negatives it covers; "" is the headline.
    """

    def __init__(
        self, graph: Graph, positives: Tensor, negatives: Tensor, groups: Groups | None = None
    ) -> None:
        self.graph, self.positives, self.negatives = graph, positives, negatives
        self.groups = groups or {"": (EVERYTHING, EVERYTHING)}
        self._pair_sets: dict[torch.device, PairSet] = {}

    @property
    def pairs(self) -> Tensor:
        """The positives, then the negatives."""
        return torch.cat([self.positives, self.negatives.flatten(1)], dim=1)

    def pair_set(self, device: torch.device) -> PairSet:
        if device not in self._pair_sets:
            self._pair_sets[device] = PairSet(self.pairs.to(device), self.graph.space)
        return self._pair_sets[device]

    def separate(self, scores: Tensor, group: str = "") -> tuple[Tensor, Tensor]:
        """Scores of `pairs` -> those of a group's positives and those of its negatives."""
        count, (positives, negatives) = self.positives.shape[1], self.groups[group]
        return scores[:count][positives], scores[count:].view(self.negatives.shape[1:])[negatives]


class Batch:
    """Step `number` of an epoch's `total`: the training graph, and the edges to learn from.

    Under DDP, each of the `workers` processes has a batch of its own in this step.
    """

    def __init__(
        self,
        graph: Graph,
        targets: Selector = EVERYTHING,
        number: int = 0,
        total: int = 1,
        workers: int = 1,
    ) -> None:
        self.graph, self.targets = graph, targets
        self.number, self.total, self.workers = number, total, workers

    @property
    def positives(self) -> Tensor:
        return self.graph.edges[:, self.targets]

    def to(self, device: torch.device) -> "Batch":
        targets = self.targets.to(device) if isinstance(self.targets, Tensor) else self.targets
        return Batch(self.graph.to(device), targets, self.number, self.total, self.workers)
