"""What every protocol shares: its checked stages, their loaders and the split's hash."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.batches import EdgeBatches
from lp_bench.data.splits.stages import Stages, check_leaks
from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, Stage
from lp_bench.graph.stage import BATCH_SIZE, Arrivals
from lp_bench.storage.tensors import digest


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
        stages = self.stages.scored
        return digest(*(x for s in stages for x in (s.graph.fingerprint, s.positives, s.negatives)))

    def folds(self, number: int) -> list["Split"]:
        raise LPBenchError("folds= needs split=random: leave it out.")

    def earlier_links(self) -> tuple[Graph, Graph]:
        """The links that are known at validation and at testing, in the message graph or not."""
        valid, test, seen = self.stages
        held_out = valid.positives if seen is None else seen[valid.positives]
        return valid.graph, test.graph.with_edges(torch.cat([test.graph.edges, held_out], dim=1))

    def train_dataloader(self) -> EdgeBatches:
        model = self.trainer and self.trainer.lightning_module
        size, steps = getattr(model, "batch_size", BATCH_SIZE), getattr(model, "least_steps", 1)
        return EdgeBatches(self.stages.train, size, steps)

    def val_dataloader(self) -> DataLoader:
        return _whole(self.stages.valid)

    def test_dataloader(self) -> DataLoader:
        return _whole(self.stages.test)


def _whole(stage: Stage) -> DataLoader:
    stages: Any = [stage]
    return DataLoader(stages, batch_size=None)
