"""The production and cold-start protocols of "Linkless Link Prediction" (Guo et al., 2023)."""

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import choice, flag, number
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.negatives import (
    CLASSES,
    groups_by_class,
    matched_negatives,
    with_pairs,
)
from lp_bench.data.splits.roles import TEST, TRAIN, VALID, share_of
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import require
from lp_bench.graph import Stage
from lp_bench.graph.nodes import new_numbers
from lp_bench.graph.stage import EVERYTHING, Arrivals, Groups

LATER = 3  # The role of edges that arrive after training, and exist in the test graph alone.
_LATER_SHARE = 0.1  # Of the edges between old nodes.


class ProductionSplit(Split):
    """A share `new` of the nodes arrives after training, with some of their edges.

    `test` is the share of each class of edges that is tested, and `valid` the share of the training
    edges that is held out for validation. Left unset, both equal `new`.
    """

    #: Whether the new nodes come without any edge.
    cold = False

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        new: float = 0.1,
        valid: float | None = None,
        test: float | None = None,
        valid_edges_at_test: bool = True,
        negatives: str = "matched",
    ) -> None:
        super().__init__(dataset, seed)
        valid = new if valid is None else valid
        test = new if test is None else test
        self.protocol = {
            "new": number("split.new", new, below=1),
            "valid": number("split.valid", valid, below=1),
            "test": number("split.test", test, below=1 - _LATER_SHARE),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": choice("split.negatives", negatives, ("matched", "shared")),
        }
        self.arrivals = Arrivals(share=new, visible=0 if self.cold else 1 - test)
        num_nodes = dataset.graph.num_nodes
        # The nodes have a stream of their own, as the features are fitted before `divide` runs.
        order = np.random.default_rng([seed, 1]).permutation(num_nodes)
        self.new = torch.from_numpy(order < share_of(num_nodes, new))
        if dataset.fitted_on is not None:
            self.dataset = dataset.fitted_on(~self.new)

    def divide(self, rng: np.random.Generator) -> Stages:
        graph = self.dataset.graph
        new_ends = self.new[graph.edges].sum(0)
        roles = self._roles(new_ends, rng)
        require(
            (roles == TRAIN).any() and (roles == VALID).any(),
            f"The graph is too small to split: only {int((new_ends == 0).sum()):,} of its "
            f"{graph.num_edges:,} edges join two old nodes, too few for training and validation. "
            "Lower split.new or raise split.valid, try another seed, or use split=random.",
        )
        require(
            new_ends[roles == TEST].any(),
            f"The graph is too small to split: its {graph.num_edges:,} edges leave no test edge of "
            "a new node. Raise split.new, or use split=random.",
        )
        test = self._test_stage(roles, rng)
        valid = self._valid_stage(roles, test.negatives, rng)
        return Stages(valid, test, seen=(~self.new).nonzero().squeeze(1))

    def _roles(self, new_ends: Tensor, rng: np.random.Generator) -> Tensor:
        """[E] numbers of new nodes in each edge -> [E] TRAIN, VALID, TEST or LATER."""
        roles = np.full(len(new_ends), LATER, np.int8)
        for new_in_class, name in enumerate(CLASSES):
            members = rng.permutation(np.flatnonzero(new_ends.numpy() == new_in_class))
            num_test = share_of(len(members), self.protocol["test"])
            roles[members[:num_test]] = TEST
            if name == "old_old":
                num_later = share_of(len(members), _LATER_SHARE)
                early = members[num_test + num_later :]
                num_valid = share_of(len(early), self.protocol["valid"])
                roles[early[:num_valid]] = VALID
                roles[early[num_valid:]] = TRAIN
        return torch.from_numpy(roles)

    def _test_stage(self, roles: Tensor, rng: np.random.Generator) -> Stage:
        graph = self.dataset.graph
        visible = roles == TRAIN
        if self.protocol["valid_edges_at_test"]:
            visible |= roles == VALID
        if not self.cold:
            visible |= roles == LATER
        positives = graph.edges[:, roles == TEST]
        if self.protocol["negatives"] == "matched":
            negatives = matched_negatives(graph, positives, ~self.new, self.new, rng)
        else:
            negatives = graph.non_edges.sample_distinct(positives.shape[1], rng)
        groups = self._groups(positives, negatives)
        return Stage(graph.keep_edges(visible), positives, negatives, groups)

    def _groups(self, positives: Tensor, negatives: Tensor) -> Groups:
        groups: Groups = {"": (EVERYTHING, EVERYTHING)}
        if self.cold:
            groups[""] = (self.new[positives].any(0), self.new[negatives].any(0))
        groups |= groups_by_class(positives, negatives, self.new)
        if self.protocol["negatives"] == "shared":
            return {name: (own, EVERYTHING) for name, (own, _) in groups.items()}
        return groups

    def _valid_stage(
        self, roles: Tensor, test_negatives: Tensor, rng: np.random.Generator
    ) -> Stage:
        """The stage on the old nodes alone, which are numbered from 0."""
        graph = self.dataset.graph
        old = ~self.new
        positives = new_numbers(old)[graph.edges[:, roles == VALID]]
        non_edges = with_pairs(graph, test_negatives).subgraph(old).non_edges
        negatives = non_edges.sample_distinct(positives.shape[1], rng)
        return Stage(graph.keep_edges(roles == TRAIN).subgraph(old), positives, negatives)


class ColdStartSplit(ProductionSplit):
    """The same split, with the new nodes isolated. The headline covers pairs with a new node."""

    cold = True
