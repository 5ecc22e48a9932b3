"""The stages of a split, and the check that none of them shows an answer."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph import Graph, Stage


class Stages(NamedTuple):
    """Training learns from `valid.graph`. If that has fewer nodes, `seen` names them in `test`."""

    valid: Stage
    test: Stage
    seen: Tensor | None = None

    @property
    def train(self) -> Graph:
        return self.valid.graph

    @property
    def scored(self) -> tuple[Stage, Stage]:
        return self.valid, self.test


def check_leaks(stages: Stages, recurring: bool = False, own_negatives: bool = True) -> None:
    """Refuse stages in which an answer is visible, whichever way round the pair is written."""
    valid, test, seen = stages

    def keys(pairs: Tensor, early: bool = False) -> Tensor:
        pairs = seen[pairs] if early and seen is not None else pairs
        return test.graph.space.keys(pairs.flatten(1))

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
