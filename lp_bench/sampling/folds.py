"""Batches from a fixed partition of the edges, for models that do costly work on each graph."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from lp_bench.graph import Graph
from lp_bench.sampling.batch import Batch, Step
from lp_bench.sampling.samplers import Sampler, rank_and_workers
from lp_bench.sampling.training import Training


class FoldBatch:
    """A batch, and the message graph that lacks its whole fold. It is a plain class, as `Batch` is."""

    def __init__(self, batch: Batch, graph: Graph) -> None:
        self.batch = batch
        self.graph = graph

    def to(self, device: torch.device) -> "FoldBatch":
        """The same on `device`."""
        return FoldBatch(self.batch.to(device), self.graph.to(device))


class FoldSampler(Sampler):
    """Every training edge once, a fold at a time.

    The folds and their message graphs stay the same in every epoch and every process, so what a
    model keeps on such a graph is computed once.
    """

    def __init__(
        self, training: Training, folds: int, batch_size: int, negatives_per_positive: int = 1
    ) -> None:
        self.training = training
        self.negatives_per_positive = negatives_per_positive
        graph = training.graph
        order = torch.randperm(graph.num_edges, generator=torch.Generator().manual_seed(0))
        self.steps: list[tuple[Tensor, Graph]] = []
        for fold in order.to(graph.device).tensor_split(min(folds, graph.num_edges)):
            visible = Batch(training, fold, hide_targets=True).graph
            for targets in fold.tensor_split(math.ceil(len(fold) / batch_size)):
                self.steps.append((targets, visible))

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[FoldBatch]:
        """Under DDP, each process takes its own part of every batch."""
        rank, workers = rank_and_workers()
        for number, (targets, graph) in enumerate(self.steps):
            first = rank % len(targets)  # A batch may have fewer edges than there are processes.
            batch = Batch(
                self.training,
                targets[first::workers],
                Step(number, len(self), workers),
                negatives_per_positive=self.negatives_per_positive,
            )
            yield FoldBatch(batch, graph)
