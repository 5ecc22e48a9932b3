"""One step's share of the training edges."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph import Graph, Pairs
from lp_bench.sampling.training import Training


class Step(NamedTuple):
    """Step `number` of an epoch's `total`. Under DDP, each of the `workers` has its own batch."""

    number: int = 0
    total: int = 1
    workers: int = 1


class Batch:
    """A message graph, and labelled pairs to score on it.

    `targets` selects the positives among the training edges. Each part is made when it is first
    read, so it is made on the model's device, and a loss pays for no part that it does not use.
    This is a plain class, as Lightning takes tuples and dataclasses apart.
    """

    def __init__(
        self,
        training: Training,
        targets: Tensor | slice = slice(None),
        step: Step = Step(),  # noqa: B008
        hide_targets: bool = False,
        negatives_per_positive: int = 1,
    ) -> None:
        self.training = training
        self.targets = targets
        self.step = step
        self.hide_targets = hide_targets
        self.negatives_per_positive = negatives_per_positive

    @cached_property
    def graph(self) -> Graph:
        """The message graph.

        A test pair is never an edge of the graph that it is scored on. A model that looks at a
        pair's neighbourhoods would learn to find the edge itself, so it asks to hide the targets.
        """
        graph = self.training.graph
        if not self.hide_targets:
            return graph
        visible = torch.ones(graph.num_edges, dtype=torch.bool, device=graph.device)
        visible[self.targets] = False
        return graph.keep_edges(visible)

    @cached_property
    def positives(self) -> Tensor:
        """[2, P] training edges."""
        return self.training.graph.edges[:, self.targets]

    @cached_property
    def negatives(self) -> Tensor:
        """[2, Q] pairs that are no training edges: K = `negatives_per_positive` for each edge."""
        graph = self.training.graph
        return self.training.draw_negatives(graph, self.positives, self.negatives_per_positive)

    @cached_property
    def pairs(self) -> Pairs:
        """The positives, then the negatives, as the `Pairs` that `decode` takes."""
        index = torch.cat([self.positives, self.negatives], dim=1)
        return Pairs(index, self.training.graph.num_nodes)

    @cached_property
    def labels(self) -> Tensor:
        """[P + Q] 1 for each positive and 0 for each negative."""
        labels = torch.zeros(len(self.pairs), device=self.positives.device)
        labels[: self.positives.shape[1]] = 1
        return labels

    @cached_property
    def comparisons(self) -> Tensor:
        """[P, 1 + K] places in `pairs`: of each positive, and of the negatives that it must beat."""
        num_positives = self.positives.shape[1]
        places = torch.arange(len(self.pairs), device=self.positives.device)
        if not self.training.negatives.follows_positives:  # They may come sorted by node.
            shuffled = torch.randperm(self.negatives.shape[1], device=places.device)
            places[num_positives:] = num_positives + shuffled
        return places.view(-1, num_positives).T

    def to(self, device: torch.device) -> "Batch":
        """The same batch on `device`."""
        targets = self.targets
        if isinstance(targets, Tensor):
            targets = targets.to(device)
        training = self.training.to(device)
        return Batch(training, targets, self.step, self.hide_targets, self.negatives_per_positive)
