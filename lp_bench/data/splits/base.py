"""What every protocol shares: its stages, their loaders, the leak check and the split's hash."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor, distributed
from torch.utils.data import DataLoader

from lp_bench.data.dataset import Dataset
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Batch, Graph, Stage
from lp_bench.graph.pairs import pair_keys
from lp_bench.graph.stage import BATCH_SIZE, Arrivals
from lp_bench.storage import digest


class Stages(NamedTuple):
    """Training learns from `valid.graph`. If that has fewer nodes, `seen` names them in `test`."""

    valid: Stage
    test: Stage
    seen: Tensor | None = None

    @property
    def train(self) -> Graph:
        return self.valid.graph


class EdgeBatches:
    """An epoch over a graph's edges: one batch if they fit, else shuffled ones of equal size."""

    def __init__(self, graph: Graph, batch_size: int, least_steps: int = 1) -> None:
        self.graph = graph
        self.total = min(max(-(-graph.num_edges // batch_size), least_steps), graph.num_edges)

    def __len__(self) -> int:
        return self.total

    def __iter__(self) -> Iterator[Batch]:
        """Under DDP, each process takes its own part of every batch."""
        shared, size = (
            distributed.is_available() and distributed.is_initialized(),
            self.graph.num_edges,
        )
        rank, world = (distributed.get_rank(), distributed.get_world_size()) if shared else (0, 1)
        if self.total == 1:
            yield Batch(self.graph, slice(rank, None, world), workers=world)
            return
        seed = [int(torch.randint(2**62, ()))]
        if shared:
            distributed.broadcast_object_list(seed)
        order = torch.randperm(size, generator=torch.Generator().manual_seed(seed[0]))
        for number, targets in enumerate(order.tensor_split(self.total)):
            yield Batch(
                self.graph, targets[rank % len(targets) :: world], number, self.total, world
            )


class Split(LightningDataModule):
    """A subclass supplies `divide` and fills `protocol` with the settings that shape its results."""

    #: The nodes of the test stage that training never sees, if there are any.
    arrivals: Arrivals | None = None
    #: The validation metric that the protocol prescribes, if any.
    monitor: str | None = None
    #: Whether a held-out link may repeat an earlier one.
    recurring = False
    #: Whether the negatives are drawn here. Published ones are used as they are.
    own_negatives = True

    def __init__(self, dataset: Dataset, seed: int = 0) -> None:
        super().__init__()
        self.dataset, self.seed = dataset, seed
        self.protocol: dict[str, Any] = {}

    def divide(self, rng: np.random.Generator) -> Stages:
        raise NotImplementedError

    @cached_property
    def stages(self) -> Stages:
        stages = self.divide(np.random.default_rng(self.seed))
        check_leaks(stages, self.recurring, self.own_negatives)
        return stages

    @cached_property
    def hash(self) -> str:
        stages = self.stages[:2]
        return digest(*(x for s in stages for x in (s.graph.fingerprint, s.positives, s.negatives)))

    def folds(self, number: int) -> list["Split"]:
        raise LPBenchError("folds= needs split=random: leave it out.")

    def earlier_links(self) -> tuple[Graph, Graph]:
        """The links that are known at validation and at testing, in the message graph or not."""
        valid, test, seen = self.stages
        held_out = valid.positives if seen is None else seen[valid.positives]
        return valid.graph, test.graph.with_edges(torch.cat([test.graph.edges, held_out], dim=1))

    def train_dataloader(self) -> EdgeBatches:
        return EdgeBatches(self.stages.train, BATCH_SIZE)

    def val_dataloader(self) -> DataLoader:
        return _whole(self.stages.valid)

    def test_dataloader(self) -> DataLoader:
        return _whole(self.stages.test)


def _whole(stage: Stage) -> DataLoader:
    stages: Any = [stage]
    return DataLoader(stages, batch_size=None)


def check_leaks(stages: Stages, recurring: bool = False, own_negatives: bool = True) -> None:
    """Refuse stages in which an answer is visible, whichever way round the pair is written."""
    valid, test, seen = stages

    def keys(pairs: Tensor, early: bool = False) -> Tensor:
        pairs = seen[pairs] if early and seen is not None else pairs
        return pair_keys(pairs.flatten(1), test.graph.num_nodes)

    def disjoint(first: Tensor, second: Tensor, what: str) -> None:
        known = np.sort(second.numpy())
        wanted = np.sort(first.numpy())
        shared = int((known.searchsorted(wanted, "right") > known.searchsorted(wanted)).sum())
        require(not shared, f"The split leaks: {shared:,} {what}. Remove them from one of the two.")

    require(
        stages.train.num_edges and valid.positives.numel() and test.positives.numel(),
        "The split leaves training, validation or testing without edges: change its fractions.",
    )
    if not recurring:
        train, targets = keys(valid.graph.edges, True), keys(test.positives)
        disjoint(keys(valid.positives, True), train, "validation edges are in the training graph")
        disjoint(targets, train, "test edges are in the training graph")
        disjoint(targets, keys(valid.positives, True), "test edges are validation edges")
        disjoint(targets, keys(test.graph.edges), "test edges are in the test message graph")
    if own_negatives and valid.negatives.dim() == 2:
        first, second = keys(valid.negatives, True), keys(test.negatives)
        disjoint(first, second, "validation negatives are test negatives")
        links = [keys(test.graph.edges), keys(test.positives), keys(valid.positives, True)]
        disjoint(torch.cat([first, second]), torch.cat(links), "negatives are edges")
