"""The split that a dataset was published with."""

import numpy as np
import torch

from lp_bench.checks import flag
from lp_bench.data.dataset import Dataset, Official
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, Stage


def official_graphs(official: Official, valid_edges_at_test: bool) -> tuple[Graph, Graph]:
    """The graphs that validation and testing may see."""
    train, pairs = official.train, official.pairs
    if not valid_edges_at_test:
        return train, train
    weights = None if train.weights is None else torch.cat([train.weights, pairs["valid_weights"]])
    return train, train.with_edges(torch.cat([train.edges, pairs["valid"]], dim=1), weights)


class OfficialSplit(Split):
    """OGB's edges, negatives and metric. The seed changes the model alone."""

    own_negatives = False

    def __init__(self, dataset: Dataset, seed: int = 0, valid_edges_at_test: bool = False) -> None:
        super().__init__(dataset, seed)
        if dataset.official is None:
            raise LPBenchError(
                "split=ogb needs a dataset with an official split: use split=random."
            )
        self.official = dataset.official
        self.monitor, self.recurring = self.official.metric, dataset.recurring
        self.protocol = {
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": "official",
            "recurring": self.recurring,
        }

    def divide(self, rng: np.random.Generator) -> Stages:
        graphs = official_graphs(self.official, self.protocol["valid_edges_at_test"])
        pairs = self.official.pairs
        return Stages(
            Stage(graphs[0], pairs["valid"], pairs["valid_negatives"]),
            Stage(graphs[1], pairs["test"], pairs["test_negatives"]),
        )
