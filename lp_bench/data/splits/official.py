"""The split that a dataset of the Open Graph Benchmark was published with."""

import numpy as np
import torch

from lp_bench.checks import flag
from lp_bench.data.dataset import Dataset, Official
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, Stage


def three_way_split(dataset: Dataset) -> Official | None:
    """The dataset's published split, if that has validation edges as well as test edges."""
    if dataset.official is not None and "valid" in dataset.official.pairs:
        return dataset.official
    return None


def official_graphs(official: Official, valid_edges_at_test: bool) -> tuple[Graph, Graph]:
    """The graphs that validation and testing may see."""
    train = official.train
    if not valid_edges_at_test:
        return train, train
    edges = torch.cat([train.edges, official.pairs["valid"]], dim=1)
    weights = None
    if train.weights is not None:
        weights = torch.cat([train.weights, official.pairs["valid_weights"]])
    return train, train.with_edges(edges, weights)


class OfficialSplit(Split):
    """OGB's edges, negatives and metric. The seed changes the model alone."""

    own_negatives = False

    def __init__(self, dataset: Dataset, seed: int = 0, valid_edges_at_test: bool = False) -> None:
        super().__init__(dataset, seed)
        official = three_way_split(dataset)
        if official is None:
            other = "random" if dataset.official is None else "given"
            raise LPBenchError(
                f"split=ogb needs a dataset with an official split and negatives: use split={other}."
            )
        self.official = official
        self.monitor = official.metric
        self.recurring = dataset.recurring
        self.protocol = {
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": "official",
            "recurring": self.recurring,
        }

    def divide(self, rng: np.random.Generator) -> Stages:
        train, test_graph = official_graphs(self.official, self.protocol["valid_edges_at_test"])
        pairs = self.official.pairs
        return Stages(
            Stage(train, pairs["valid"], pairs["valid_negatives"]),
            Stage(test_graph, pairs["test"], pairs["test_negatives"]),
        )
