"""The production and cold-start protocols of "Linkless Link Prediction" (Guo et al., 2023)."""

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import choice, flag, number
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.roles import TEST, TRAIN, VALID, share_of
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import require
from lp_bench.graph import Graph, Stage
from lp_bench.graph.stage import EVERYTHING, Arrivals, Groups

LATER = 3  # Edges that arrive after training, and exist in the test message graph alone.
CLASSES = ("old_old", "old_new", "new_new")
_LATER_SHARE = 0.1


class ProductionSplit(Split):
    """A share `new` of the nodes arrives after training. `valid` and `test` default to `new`."""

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
        self.protocol = {
            "new": number("split.new", new, below=1),
            "valid": number("split.valid", new if valid is None else valid, below=1),
            "test": number("split.test", new if test is None else test, below=1 - _LATER_SHARE),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": choice("split.negatives", negatives, ("matched", "shared")),
        }
        self.arrivals = Arrivals(new, 0 if self.cold else 1 - self.protocol["test"])
        size = dataset.graph.num_nodes
        order = np.random.default_rng([seed, 1]).permutation(size)
        self.new = torch.from_numpy(order < share_of(size, new))
        if dataset.fitted_on is not None:
            self.dataset = dataset.fitted_on(~self.new)

    def divide(self, rng: np.random.Generator) -> Stages:
        new, size, matched = self.new, len(self.new), self.protocol["negatives"] == "matched"
        graph = self.dataset.graph
        classes = new[graph.edges].sum(0)
        roles = self._roles(classes, rng)
        positives, kinds = graph.edges[:, roles == TEST], classes[roles == TEST]
        require(
            (roles == VALID).any() and (roles == TRAIN).any() and kinds.any(),
            f"The graph is too small to split: its {graph.num_edges} edges leave no training edge, "
            "validation edge or test edge of a new node. Raise split.new, or use split=random.",
        )
        if matched:
            negatives = matched_negatives(graph, new, positives, rng)
        else:
            negatives = graph.non_edges.sample_distinct(len(kinds), rng)
        against = new[negatives].sum(0)
        groups: Groups = {"": (EVERYTHING, EVERYTHING)}
        if self.cold:
            groups[""] = (kinds > 0, against > 0 if matched else EVERYTHING)
        for kind, name in enumerate(CLASSES):
            groups[name] = (kinds == kind, against == kind if matched else EVERYTHING)

        visible = (roles == TRAIN) | ((roles == VALID) & self.protocol["valid_edges_at_test"])
        test_graph = graph.keep_edges(visible | ((roles == LATER) & (not self.cold)))
        old_number = (~new).cumsum(0) - 1
        valid = old_number[graph.edges[:, roles == VALID]]
        taken = Graph.of(size, torch.cat([graph.edges, negatives], dim=1), left=graph.left)
        valid_negatives = taken.subgraph(~new).non_edges.sample_distinct(valid.shape[1], rng)
        return Stages(
            Stage(graph.keep_edges(roles == TRAIN).subgraph(~new), valid, valid_negatives),
            Stage(test_graph, positives, negatives, groups),
            seen=(~new).nonzero().squeeze(1),
        )

    def _roles(self, classes: Tensor, rng: np.random.Generator) -> Tensor:
        roles = np.full(len(classes), LATER, np.int8)
        for kind in range(len(CLASSES)):
            members = rng.permutation(np.flatnonzero(classes.numpy() == kind))
            tests = share_of(len(members), self.protocol["test"])
            roles[members[:tests]] = TEST
            if kind == 0:
                rest = members[tests + share_of(len(members), _LATER_SHARE) :]
                roles[rest] = TRAIN
                roles[rest[: share_of(len(rest), self.protocol["valid"])]] = VALID
        return torch.from_numpy(roles)


class ColdStartSplit(ProductionSplit):
    """The same split, with the new nodes isolated. The headline covers pairs with a new node."""

    cold = True


def matched_negatives(
    graph: Graph, new: Tensor, positives: Tensor, rng: np.random.Generator
) -> Tensor:
    """As many negatives as positives between each two kinds of node: old or new, and its side."""
    kind = new.long() + 2 * (torch.arange(graph.num_nodes) >= (graph.left or 0))
    ends = kind[graph.edges].sort(dim=0).values
    blocks, sizes = kind[positives].sort(dim=0).values.unique(dim=1, return_counts=True)
    found = []
    for block, size in zip(blocks.T, sizes.tolist(), strict=True):
        parts = [(kind == k).nonzero().squeeze(1) for k in block.unique()]
        nodes = torch.cat(parts)
        local = torch.empty_like(kind).index_put_((nodes,), torch.arange(len(nodes)))
        edges = local[graph.edges[:, (ends == block[:, None]).all(0)]]
        part = Graph.of(len(nodes), edges, left=len(parts[0]) if len(parts) == 2 else None)
        found.append(nodes[part.non_edges.sample_distinct(size, rng)])
    return torch.cat(found, dim=1)
