"""Batches that hold a sample of their pairs' neighbourhoods, and never the whole graph.

From "Inductive Representation Learning on Large Graphs" (Hamilton, Ying and Leskovec, 2017).
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph import Graph, Pairs
from lp_bench.graph.blocks import Block, Neighbours
from lp_bench.sampling.batch import Batch, Step
from lp_bench.sampling.samplers import Sampler, rank_and_workers
from lp_bench.sampling.training import Training

# A step hides its edges, so it takes at most a tenth of them and leaves a graph to learn from.
_LEAST_STEPS = 10


class Neighbourhoods(NamedTuple):
    """The [B] `nodes` that a step needs vectors for, and the `neighbours` that they may hear from."""

    neighbours: Neighbours
    nodes: Tensor

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @property
    def whole(self) -> Graph:
        """The graph that they are a part of."""
        return self.neighbours.graph

    def sample(self, fanout: Sequence[int]) -> list[Block]:
        """A block for each layer, the first layer's first. `fanout` starts at the `nodes`.

        The first block reads the features of the whole graph, and each other one the output of the
        block before it.
        """
        blocks: list[Block] = []
        nodes = self.nodes
        for count in fanout[:-1]:
            block = self.neighbours.block(nodes, count).compacted()
            assert block.sources is not None
            nodes = block.sources
            blocks.append(block)
        blocks.append(self.neighbours.block(nodes, fanout[-1]))
        return blocks[::-1]


class SampledBatch(Batch):
    """The same pairs as a `whole` batch, with their nodes numbered from 0 and their edges hidden."""

    def __init__(self, whole: Batch) -> None:
        super().__init__(
            whole.training, whole.targets, whole.step, True, whole.negatives_per_positive
        )
        self.whole = whole

    @cached_property
    def _renumbered(self) -> tuple[Tensor, Tensor]:
        """The [B] distinct nodes, and the [2, P + Q] pairs as places among them."""
        return self.whole.pairs.index.unique(return_inverse=True)

    @cached_property
    def graph(self) -> Neighbourhoods:  # type: ignore[override]
        assert isinstance(self.targets, Tensor)
        nodes, _ = self._renumbered
        return Neighbourhoods(Neighbours(self.training.graph, hidden=self.targets), nodes)

    @cached_property
    def pairs(self) -> Pairs:
        nodes, places = self._renumbered
        return Pairs(places, len(nodes))

    @cached_property
    def positives(self) -> Tensor:
        return self.pairs.index[:, : self.whole.positives.shape[1]]

    @cached_property
    def negatives(self) -> Tensor:
        return self.pairs.index[:, self.whole.positives.shape[1] :]

    def to(self, device: torch.device) -> "SampledBatch":
        return SampledBatch(self.whole.to(device))


class NeighbourSampler(Sampler):
    """Batches of random training edges. An epoch draws as many edges as there are, if it may.

    Each step draws on its own, as shuffling all edges would take time and memory of their size.

    Args:
        batch_size: The most edges in a step.
        most_steps: The most steps in an epoch.
    """

    def __init__(
        self, training: Training, batch_size: int, most_steps: int, negatives_per_positive: int = 1
    ) -> None:
        self.training = training
        self.negatives_per_positive = negatives_per_positive
        num_edges = training.graph.num_edges
        self.batch_size = min(batch_size, math.ceil(num_edges / _LEAST_STEPS))
        self.steps = min(math.ceil(num_edges / self.batch_size), most_steps)

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[SampledBatch]:
        """Under DDP, each process draws its share of a step from its own share of the edges."""
        rank, workers = rank_and_workers()
        own_edges = range(rank, self.training.graph.num_edges, workers)
        size = math.ceil(self.batch_size / workers)
        for number in range(self.steps):
            targets = rank + workers * torch.randint(len(own_edges), (size,)).unique()
            step = Step(number, self.steps, workers)
            whole = Batch(
                self.training, targets, step, negatives_per_positive=self.negatives_per_positive
            )
            yield SampledBatch(whole)
