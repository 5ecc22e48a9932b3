"""The steps that several protocols share: dividing edges, and drawing uniform negatives."""

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import number
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import require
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
