"""An epoch, as a sequence of batches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, distributed

from lp_bench.sampling.batch import Batch, Step
from lp_bench.sampling.training import Training


def rank_and_workers() -> tuple[int, int]:
    """This process's number under DDP and the count of processes, or (0, 1) without DDP."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


class Sampler(ABC):
    """Iterating gives one epoch's batches, of any type that the model's `loss` takes."""

    @abstractmethod
    def __len__(self) -> int:
        """The most batches that an epoch has."""

    @abstractmethod
    def __iter__(self) -> Iterator[Any]: ...

    def resume_after(self, epochs: int) -> None:  # noqa: B027
        """Skip the epochs that an interrupted job has done. Needed only if epochs differ."""


class EdgeSampler(Sampler):
    """Every training edge once: in one batch if they fit, else in shuffled ones of equal size.

    Args:
        batch_size: The most edges in a batch.
        least_steps: The fewest batches in an epoch. Hiding the targets needs at least two.
        hide_targets: Whether a batch's message graph lacks the batch's positives.
        negatives_per_positive: How many negatives a batch has for each of its edges.
    """

    def __init__(
        self,
        training: Training,
        batch_size: int,
        least_steps: int = 1,
        hide_targets: bool = False,
        negatives_per_positive: int = 1,
    ) -> None:
        self.training = training
        self.hide_targets = hide_targets
        self.negatives_per_positive = negatives_per_positive
        num_edges = training.graph.num_edges
        steps = max(math.ceil(num_edges / batch_size), least_steps)
        self.steps = min(steps, num_edges)

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        """Under DDP, each process takes its own part of every batch."""
        rank, workers = rank_and_workers()
        if self.steps == 1:
            yield self._batch(slice(rank, None, workers), Step(0, 1, workers))
            return
        for number, targets in enumerate(self._shared_order(workers).tensor_split(self.steps)):
            first = rank % len(targets)  # A batch may have fewer edges than there are processes.
            yield self._batch(targets[first::workers], Step(number, self.steps, workers))

    def _batch(self, targets: Tensor | slice, step: Step) -> Batch:
        return Batch(self.training, targets, step, self.hide_targets, self.negatives_per_positive)

    def _shared_order(self, workers: int) -> Tensor:
        """[E] a random order of the edges, the same in every process."""
        seed = [int(torch.randint(2**62, ()))]
        if workers > 1:
            distributed.broadcast_object_list(seed)
        generator = torch.Generator().manual_seed(seed[0])
        return torch.randperm(self.training.graph.num_edges, generator=generator)
