"""The stages of a split, and the check that none of them shows an answer."""

from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph import Graph, Stage
from lp_bench.graph.kernels.indexing import ascending


class Stages(NamedTuple):
    """Training learns from `train`, which is all or part of `valid.graph`.

    If `valid.graph` has fewer nodes than the test graph, `seen` holds the number that each of them
    has in the test graph.
    """

    valid: Stage
    test: Stage
    seen: Tensor | None = None

    @property
    def train(self) -> Graph:
        return self.valid.training_graph

    @property
    def scored(self) -> tuple[Stage, Stage]:
        return self.valid, self.test

    def in_test_numbers(self, nodes: Tensor) -> Tensor:
        """[...] nodes of the validation graph -> the same nodes in the test graph."""
        return nodes if self.seen is None else self.seen[nodes]


def check_leaks(stages: Stages, recurring: bool = False, own_negatives: bool = True) -> None:
    """Refuse stages in which an answer is visible.

    A pair is the same whichever way round it is written, unless the graph is directed. With
    `recurring`, a target may repeat an earlier link. Negatives are checked only if they are
    `own_negatives` that all positives share: published and hard negatives may be later links.
    """
    valid, test = stages.scored
    require(
        stages.train.num_edges and valid.positives.numel() and test.positives.numel(),
        "The split leaves training, validation or testing without edges: change its fractions.",
    )
    require(
        all(stage.counts()[""]["negatives"] for stage in stages.scored),
        "The graph is too dense: no unlinked pair is left to rank the held-out links against. "
        "Hold out fewer edges, or list only the pairs that are links.",
    )
    keys = test.graph.space.keys
    valid_targets = keys(stages.in_test_numbers(valid.positives))
    test_targets = keys(test.positives)
    test_messages = keys(test.graph.edges)
    if not recurring:
        training = keys(stages.in_test_numbers(valid.graph.edges))
        _check_disjoint(valid_targets, training, "validation edges are in the training graph")
        _check_disjoint(test_targets, training, "test edges are in the training graph")
        _check_disjoint(test_targets, valid_targets, "test edges are validation edges")
        _check_disjoint(test_targets, test_messages, "test edges are in the test message graph")
    if not own_negatives or valid.negatives.dim() != 2:
        return
    valid_negatives = keys(stages.in_test_numbers(valid.negatives))
    test_negatives = keys(test.negatives).flatten()
    if test.graph.repeats:  # An earlier link that does not recur is a negative.
        _check_disjoint(valid_negatives, valid_targets, "negatives are targets")
        _check_disjoint(test_negatives, test_targets, "negatives are targets")
        return
    _check_disjoint(valid_negatives, test_negatives, "validation negatives are test negatives")
    negatives = torch.cat([valid_negatives, test_negatives])
    _check_disjoint(negatives, torch.cat([test_messages, valid_targets]), "negatives are edges")
    # In a log, validation cannot know which of its negatives will become links.
    is_log = test.graph.history is not None
    _check_disjoint(test_negatives if is_log else negatives, test_targets, "negatives are edges")


def _check_disjoint(keys: Tensor, other_keys: Tensor, what: str) -> None:
    others = ascending(other_keys)
    keys = ascending(keys)  # Sorted queries are found fastest.
    occurrences = torch.searchsorted(others, keys, right=True) - torch.searchsorted(others, keys)
    shared = int(occurrences.count_nonzero())
    require(not shared, f"The split leaks: {shared:,} {what}. Remove them from one of the two.")
