"""What a split hands to a model."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.nodes import new_numbers, nodes_in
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
    the headline, on which models are selected. On a directed graph, `one_way` is the [P] mask of
    the positives whose reverse is no link, in the message graph or outside it. A validation stage
    may have nodes that training must not see, and `held_out` is then their [N] mask.

    This is a plain class, since Lightning takes tuples and dataclasses apart.
    """

    def __init__(
        self,
        graph: Graph,
        positives: Tensor,
        negatives: Tensor,
        groups: Groups | None = None,
        one_way: Tensor | None = None,
        held_out: Tensor | None = None,
    ) -> None:
        self.graph = graph
        self.positives = positives
        self.negatives = negatives
        self.groups = groups or {"": (EVERYTHING, EVERYTHING)}
        self.one_way = one_way
        self.held_out = held_out
        self._pair_sets: dict[torch.device, PairSet] = {}

    @cached_property
    def training_graph(self) -> Graph:
        """The message graph without the nodes that are held out."""
        return self.graph if self.held_out is None else self.graph.subgraph(~self.held_out)

    @property
    def candidates(self) -> Tensor | None:
        """The [N] mask of the nodes that a list may offer, or None if it may offer all."""
        return self.graph.present

    @property
    def pairs(self) -> Tensor:
        """The positives, then the negatives."""
        return torch.cat([self.positives, self.negatives.flatten(1)], dim=1)

    @cached_property
    def both_ways(self) -> Stage | None:
        """The headline's one-way positives, each with its reverse as a negative, if there are any."""
        if self.one_way is None:
            return None
        headline, _ = self.groups[""]
        forward = self.positives[:, headline][:, self.one_way[headline]]
        return Stage(self.graph, forward, forward.flip(0)) if forward.numel() else None

    def on_nodes(self, mask: Tensor) -> Stage:
        """The same pairs in the same order, on the nodes in an [N] mask that covers them."""
        numbers = new_numbers(mask)
        positives = numbers[self.positives]
        negatives = numbers[self.negatives]
        return Stage(self.graph.subgraph(mask), positives, negatives, self.groups, self.one_way)

    @cached_property
    def nodes_so_far(self) -> Tensor | None:
        """In a log, the [N] mask of the nodes that appear by the end of this stage's period.

        It is None if the graph has no history, or if no node is still to come.
        """
        if self.graph.history is None or self.graph.present is None:
            return None
        mask = self.graph.present | nodes_in(self.pairs, self.graph.num_nodes)
        return None if mask.all() else mask

    def so_far(self) -> Stage:
        """The stage on `nodes_so_far`, whose size and numbering owe nothing to later rows."""
        if self.nodes_so_far is None:
            return self
        return self.on_nodes(self.nodes_so_far)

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
