"""Edges held out uniformly at random."""

import numpy as np
import torch

from lp_bench.checks import flag
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.roles import (
    TEST,
    VALID,
    assign_roles,
    check_fractions,
    message_graphs,
    with_uniform_negatives,
)
from lp_bench.data.splits.stages import Stages
from lp_bench.graph import Stage


class RandomSplit(Split):
    """Left unset, the fractions are 70/10/20 with features and 85/5/10 without."""

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        valid: float | None = None,
        test: float | None = None,
        valid_edges_at_test: bool = True,
    ) -> None:
        super().__init__(dataset, seed)
        usual = (0.05, 0.1) if dataset.graph.features is None else (0.1, 0.2)
        self.protocol = {
            **check_fractions(
                usual[0] if valid is None else valid, usual[1] if test is None else test
            ),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": "shared",
        }

    def divide(self, rng: np.random.Generator) -> Stages:
        graph, protocol = self.dataset.graph, self.protocol
        roles = assign_roles(graph, protocol["valid"], protocol["test"], rng)
        graphs = message_graphs(graph, roles, protocol["valid_edges_at_test"])
        valid, test = graph.edges[:, roles == VALID], graph.edges[:, roles == TEST]
        return with_uniform_negatives(graph, graphs, valid, test, rng)

    def folds(self, number: int) -> list[Split]:
        return [Fold(self, index, number) for index in range(number)]


class Fold(Split):
    """Validates on one of `number` equal parts of the edges outside the test set."""

    def __init__(self, whole: Split, index: int, number: int) -> None:
        super().__init__(whole.dataset, whole.seed)
        self.test, self.index, self.number = whole.stages.test, index, number

    def divide(self, rng: np.random.Generator) -> Stages:
        graph, test = self.dataset.graph, self.test
        rest = graph.keep_edges(~graph.with_edges(test.positives).has_edges(graph.edges))
        held_out = torch.from_numpy(rng.permutation(rest.num_edges) % self.number == self.index)
        taken = graph.with_edges(torch.cat([graph.edges, test.negatives], dim=1))
        negatives = taken.non_edges.sample_distinct(
            int(held_out.sum()), rng.spawn(self.number)[self.index]
        )
        return Stages(Stage(rest.keep_edges(~held_out), rest.edges[:, held_out], negatives), test)
