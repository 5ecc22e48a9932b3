"""Edges held out uniformly at random."""

import numpy as np
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split, Stages
from lp_bench.errors import flag, number, require
from lp_bench.graph import Graph, Stage

TRAIN, VALID, TEST = 0, 1, 2


def check_fractions(valid: float, test: float) -> dict[str, float]:
    valid, test = number("split.valid", valid, below=1), number("split.test", test, below=1)
    require(
        valid + test < 1,
        f"split.valid={valid} and split.test={test} leave no training edges: keep their sum below 1.",
    )
    return {"valid": valid, "test": test}


def share_of(total: int, fraction: float) -> int:
    """Rounded down, but not by a float's error: 0.29 of 100 is 29."""
    return int(total * fraction + 1e-6)


def assign_roles(graph: Graph, valid: float, test: float, rng: np.random.Generator) -> Tensor:
    """[E] TRAIN, VALID or TEST for each edge."""
    total = graph.num_edges
    tests, valids = share_of(total, test), share_of(total, valid)
    require(
        tests and valids and tests + valids < total,
        f"The graph is too small to split: its {total} edges give {valids} for validation and "
        f"{tests} for testing. Use more edges, or raise split.valid and split.test.",
    )
    roles = np.repeat(
        np.array([TEST, VALID, TRAIN], np.int8), [tests, valids, total - tests - valids]
    )
    return torch.from_numpy(rng.permutation(roles))


def message_graphs(graph: Graph, roles: Tensor, valid_edges_at_test: bool) -> tuple[Graph, Graph]:
    """The graphs that validation and testing may see."""
    train = graph.keep_edges(roles == TRAIN)
    return train, graph.keep_edges(roles != TEST) if valid_edges_at_test else train


def with_uniform_negatives(
    known: Graph, graphs: tuple[Graph, Graph], valid: Tensor, test: Tensor, rng: np.random.Generator
) -> Stages:
    """One negative per positive, drawn once, without replacement, from outside `known`."""
    sizes = [valid.shape[1], test.shape[1]]
    negatives = known.non_edges.sample_distinct(sum(sizes), rng).split(sizes, dim=1)
    return Stages(Stage(graphs[0], valid, negatives[0]), Stage(graphs[1], test, negatives[1]))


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
