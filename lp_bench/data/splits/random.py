"""Edges held out uniformly at random."""

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import flag
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.negatives import uniform_negatives, with_pairs
from lp_bench.data.splits.roles import TEST, VALID, assign_roles, check_fractions, message_graphs
from lp_bench.data.splits.stages import Stages
from lp_bench.graph import Stage


class RandomSplit(Split):
    """Holds out the shares `valid` and `test` of the edges, each with one uniform negative.

    Left unset, they are 0.1 and 0.2 for a graph with features, and 0.05 and 0.1 without.
    """

    #: An [E] mask of the edges that are never held out, if there are any.
    always_trained: Tensor | None = None

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        valid: float | None = None,
        test: float | None = None,
        valid_edges_at_test: bool = True,
    ) -> None:
        super().__init__(dataset, seed)
        has_features = dataset.graph.features is not None
        if valid is None:
            valid = 0.1 if has_features else 0.05
        if test is None:
            test = 0.2 if has_features else 0.1
        self.protocol = {
            **check_fractions(valid, test),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": "shared",
        }

    def divide(self, rng: np.random.Generator) -> Stages:
        graph = self.dataset.graph
        shares = (self.protocol["valid"], self.protocol["test"])
        roles = assign_roles(graph, *shares, rng, self.always_trained)
        train, test_graph = message_graphs(graph, roles, self.protocol["valid_edges_at_test"])
        valid = graph.edges[:, roles == VALID]
        test = graph.edges[:, roles == TEST]
        valid_negatives, test_negatives = uniform_negatives(
            graph, valid.shape[1], test.shape[1], rng
        )
        return Stages(Stage(train, valid, valid_negatives), Stage(test_graph, test, test_negatives))

    def folds(self, number: int) -> list[Split]:
        return [Fold(self, index, number) for index in range(number)]


class Fold(Split):
    """Validates on one of `number` equal parts of the edges outside the test set."""

    def __init__(self, whole: Split, index: int, number: int) -> None:
        super().__init__(whole.dataset, whole.seed)
        self.test = whole.stages.test
        self.index = index
        self.number = number

    def divide(self, rng: np.random.Generator) -> Stages:
        graph = self.dataset.graph
        is_test_edge = graph.with_edges(self.test.positives).has_edges(graph.edges)
        rest = graph.keep_edges(~is_test_edge)
        # All folds have one seed, so they agree on the parts. Each draws its own negatives.
        parts = torch.from_numpy(rng.permutation(rest.num_edges) % self.number)
        own_rng = rng.spawn(self.number)[self.index]
        held_out = parts == self.index
        positives = rest.edges[:, held_out]
        non_edges = with_pairs(graph, self.test.negatives).non_edges
        negatives = non_edges.sample_distinct(positives.shape[1], own_rng)
        return Stages(Stage(rest.keep_edges(~held_out), positives, negatives), self.test)
