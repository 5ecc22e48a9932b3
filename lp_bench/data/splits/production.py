"""The production and cold-start protocols of "Linkless Link Prediction" (Guo et al., 2023)."""

import math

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
AT_VALIDATION = 4  # That of a held-out node's edges that validation sees, and training does not.
_LATER_SHARE = 0.1  # Of the edges between old nodes.
# Under `production`, this part of what validation takes from training is edges of held-out nodes.
_HELD_OUT_NODES_PART = 2 / 3
_SOUGHT_SHARE = 0.5  # Of those edges. Validation sees the others, as testing sees a new node's.


class ProductionSplit(Split):
    """A share `new` of the nodes arrives after training, with some of their edges.

    `test` is the share of each class of edges that is tested, and `valid` the share of the training
    edges that is held out for validation. Left unset, both equal `new`.

    With `valid_nodes`, those are mainly the edges of some old nodes, which training never sees. So
    validation meets new nodes, as testing does.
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
        valid_nodes: bool = True,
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
        #: The [N] mask of the old nodes that are new to validation.
        self.held_out = torch.zeros_like(self.new)
        if flag("split.valid_nodes", valid_nodes):
            self.protocol["valid_nodes"] = True
            self.held_out = self._held_out_nodes(torch.from_numpy(order))
        if dataset.fitted_on is not None:
            self.dataset = dataset.fitted_on(~self.new & ~self.held_out)

    def _held_out_nodes(self, order: Tensor) -> Tensor:
        """The old nodes that come first in the [N] `order`, up to validation's share of the edges."""
        edges = self.dataset.graph.edges
        old_edges = edges[:, ~self.new[edges].any(0)]
        if not old_edges.numel():
            return torch.zeros_like(self.new)
        share = self.protocol["valid"] * (1 if self.cold else _HELD_OUT_NODES_PART)
        wanted = math.ceil(share * old_edges.shape[1])
        earlier_ends = order[old_edges].amin(0)
        return ~self.new & (order <= earlier_ends.kthvalue(wanted).values)

    def divide(self, rng: np.random.Generator) -> Stages:
        graph = self.dataset.graph
        new_ends = self.new[graph.edges].sum(0)
        roles = self._roles(new_ends, rng)
        if "valid_nodes" in self.protocol:
            roles = self._with_held_out_nodes(roles)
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

    def _with_held_out_nodes(self, roles: Tensor) -> Tensor:
        """The [E] roles, with those of training and validation dealt again."""
        graph = self.dataset.graph
        early = (roles == TRAIN) | (roles == VALID)
        at_held_out = early & self.held_out[graph.edges].any(0)
        # A stream of its own keeps the test stage the same with and without `valid_nodes`.
        draws = torch.from_numpy(np.random.default_rng([self.seed, 2]).random(graph.num_edges))
        roles = roles.masked_fill(early, TRAIN)
        if self.cold:
            return roles.masked_fill(at_held_out, VALID)
        valid = self.protocol["valid"]
        nodes_share = valid * _HELD_OUT_NODES_PART
        share_of_rest = (valid - nodes_share) / (1 - nodes_share)
        roles[early & (draws < share_of_rest)] = VALID
        roles[at_held_out] = AT_VALIDATION
        roles[at_held_out & (draws < _SOUGHT_SHARE)] = VALID
        return roles

    def _test_stage(self, roles: Tensor, rng: np.random.Generator) -> Stage:
        graph = self.dataset.graph
        visible = (roles == TRAIN) | (roles == AT_VALIDATION)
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
        taken = with_pairs(graph, test_negatives).subgraph(old)
        held_out = self.held_out[old]
        if held_out.any() and self.protocol["negatives"] == "matched":
            negatives = matched_negatives(taken, positives, ~held_out, held_out, rng)
        else:
            negatives = taken.non_edges.sample_distinct(positives.shape[1], rng)
        visible = (roles == TRAIN) | (roles == AT_VALIDATION)
        messages = graph.keep_edges(visible).subgraph(old)
        return Stage(messages, positives, negatives, held_out=held_out if held_out.any() else None)


class ColdStartSplit(ProductionSplit):
    """The same split, with the new nodes isolated. The headline covers pairs with a new node."""

    cold = True
