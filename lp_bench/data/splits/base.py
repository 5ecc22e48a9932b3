"""What every protocol shares: its checked stages, their loaders and the split's hash."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.negatives import check_not_complete
from lp_bench.data.splits.stages import Stages, check_leaks
from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, Stage
from lp_bench.graph.stage import Arrivals
from lp_bench.sampling import EdgeSampler, Sampler, Training
from lp_bench.storage.tensors import digest


class Split(LightningDataModule):
    """A protocol: it turns a dataset and a seed into a validation stage and a test stage.

    A subclass supplies `divide`, and fills `protocol` with the settings that shape its results.
    Reports compare results only if their protocols are equal. A subclass may also replace `dataset`,
    which is then the one that a run saves.
    """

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
        check_not_complete(dataset.graph)
        self.dataset = dataset
        self.seed = seed
        self.protocol: dict[str, Any] = {}
        #: What a result should record about this seed's split, such as where it cuts a log.
        self.facts: dict[str, Any] = {}

    def divide(self, rng: np.random.Generator) -> Stages:
        """Make the stages, with `rng` as the only source of chance."""
        raise NotImplementedError

    @cached_property
    def stages(self) -> Stages:
        """The stages, made once and checked for leaks."""
        stages = self.divide(np.random.default_rng(self.seed))
        check_leaks(stages, self.recurring, self.own_negatives)
        if stages.test.graph.space.directed:
            self._mark_one_way(stages)
        return stages

    def _mark_one_way(self, stages: Stages) -> None:
        """Unless `divide` has said which positives are one-way, the dataset's whole graph does."""
        valid, test = stages.scored
        links = self.dataset.graph
        if valid.one_way is None:
            valid.one_way = ~links.has_edges(stages.in_test_numbers(valid.positives).flip(0))
        if test.one_way is None:
            test.one_way = ~links.has_edges(test.positives.flip(0))

    @cached_property
    def hash(self) -> str:
        """Equal for two splits only if their message graphs and their pairs are."""
        parts: list[Any] = []
        for stage in self.stages.scored:
            parts += [stage.graph.fingerprint, stage.positives, stage.negatives]
        return digest(*parts)

    def folds(self, number: int) -> list["Split"]:
        """`number` splits for cross-validation, which share this one's test stage."""
        raise LPBenchError("folds= needs split=random: leave it out.")

    def earlier_links(self) -> tuple[Graph, Graph]:
        """The links that are known at validation and at testing, in the message graph or not.

        Lists neither offer nor seek these. So there are none where links may repeat.
        """
        valid, test = self.stages.scored
        if test.graph.repeats:
            no_links = test.graph.with_edges(test.graph.edges[:, :0])
            return no_links, no_links
        validated = self.stages.in_test_numbers(valid.positives)
        return valid.graph, test.graph.with_edges(torch.cat([test.graph.edges, validated], dim=1))

    def setup(self, stage: str) -> None:
        """Under a Trainer, let the model prepare on the training graph before its optimizer is made."""
        if stage == "fit" and (model := self._model()) is not None:
            model.prepare(self.stages.train.to(model.device))

    def train_dataloader(self) -> Sampler:
        """The model's own batches or, without a Trainer, all training edges as one batch."""
        training = Training(self.stages.train, self.arrivals)
        model = self._model()
        if model is None:
            return EdgeSampler(training, batch_size=training.graph.num_edges)
        return model.sampler(training.to(model.device))

    def _model(self) -> Any:
        """The `LinkPredictor` that a Trainer is fitting on this split, if there is one."""
        return None if self.trainer is None else self.trainer.lightning_module

    def val_dataloader(self) -> DataLoader:
        return _as_one_batch(self.stages.valid)

    def test_dataloader(self) -> DataLoader:
        return _as_one_batch(self.stages.test)


def _as_one_batch(stage: Stage) -> DataLoader:
    stages: Any = [stage]
    return DataLoader(stages, batch_size=None)
