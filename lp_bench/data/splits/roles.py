"""Dividing a graph's edges at random into training, validation and test edges."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import number
from lp_bench.errors import require
from lp_bench.graph import Graph
from lp_bench.graph.on_disk import on_disk_if_huge

TRAIN = 0
VALID = 1
TEST = 2


def check_fractions(valid: float, test: float) -> dict[str, float]:
    """The two settings by name, if they leave edges for training."""
    valid = number("split.valid", valid, below=1)
    test = number("split.test", test, below=1)
    require(
        valid + test < 1,
        f"split.valid={valid} and split.test={test} leave no training edges: keep their sum below 1.",
    )
    return {"valid": valid, "test": test}


def share_of(total: int, fraction: float) -> int:
    """Rounded down, but not by a float's error: 0.29 of 100 is 29."""
    return int(total * fraction + 1e-6)


def assign_roles(
    graph: Graph,
    valid: float,
    test: float,
    rng: np.random.Generator,
    always_trained: Tensor | None = None,
) -> Tensor:
    """[E] TRAIN, VALID or TEST for each edge. Those in the [E] mask `always_trained` get TRAIN."""
    num_test = share_of(graph.num_edges, test)
    num_valid = share_of(graph.num_edges, valid)
    num_train = graph.num_edges - num_test - num_valid
    require(
        min(num_train, num_valid, num_test) > 0,
        f"The graph is too small to split: its {graph.num_edges} edges give {num_valid} for "
        f"validation and {num_test} for testing. Use more edges, or raise split.valid and split.test.",
    )
    roles = np.repeat(np.array([TEST, VALID, TRAIN], np.int8), [num_test, num_valid, num_train])
    if always_trained is None:
        return torch.from_numpy(rng.permutation(roles))
    num_free = graph.num_edges - int(always_trained.sum())
    require(
        num_free >= num_test + num_valid,
        f"The graph is too sparse to stay connected: {num_test + num_valid:,} edges are to be held "
        f"out and only {num_free:,} can be. Lower split.valid and split.test, or use split=random.",
    )
    all_roles = torch.full((graph.num_edges,), TRAIN, dtype=torch.int8)
    all_roles[~always_trained] = torch.from_numpy(rng.permutation(roles[:num_free]))
    return all_roles


def message_graphs(graph: Graph, roles: Tensor, valid_edges_at_test: bool) -> tuple[Graph, Graph]:
    """The graphs that validation and testing may see."""
    train = _message_graph(graph, roles == TRAIN)
    if valid_edges_at_test:
        return train, _message_graph(graph, roles != TEST)
    return train, train


def _message_graph(graph: Graph, mask: Tensor) -> Graph:
    kept = graph.keep_edges(mask)
    return replace(kept, edges=on_disk_if_huge(kept.edges, graph.num_edges))
