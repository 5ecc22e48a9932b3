"""Train on the past, test on the future."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import flag, number
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.cuts import Cuts, shifted_cuts, stated_cuts
from lp_bench.data.splits.negatives import groups_by_class, matched_negatives, with_pairs
from lp_bench.data.splits.roles import check_fractions
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph, History, Stage
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.graph.nodes import nodes_in
from lp_bench.graph.stage import Groups

_USUAL_SHIFT = 0.1
_MOST_SHIFT = 0.5


class TemporalSplit(Split):
    """Tests on the last share `test` of the rows, and validates on the share `valid` before them.

    Rows are cut by time before repeats are merged, and a stage owes nothing to the rows after its
    period. The targets are pairs that were not linked before or, with `repeats`, all pairs of the
    period. A node is old if it has a link in a stage's message graph. The headline covers pairs of
    old nodes, and pairs with new nodes have groups of their own.

    Each seed but 0 leaves out up to the share `shift` of the rows at the end, which moves the cuts.
    `test_from` and `valid_from` fix the cuts at given times instead.
    """

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        valid: float = 0.1,
        test: float = 0.2,
        valid_edges_at_test: bool = True,
        repeats: bool = False,
        shift: float | None = None,
        valid_from: int | float | str | None = None,
        test_from: int | float | str | None = None,
    ) -> None:
        super().__init__(dataset, seed)
        if dataset.events is None:
            raise LPBenchError(
                "split=temporal needs a time for each edge: set dataset.time=COLUMN."
            )
        self.protocol = {
            **check_fractions(valid, test),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": "matched",
            "headline": "known nodes",
        }
        self.recurring = flag("split.repeats", repeats)
        if repeats:
            self.protocol["repeats"] = True
        self.cuts = self._cut(dataset.events.times, shift, valid_from, test_from)
        self.facts = {"cuts": self.cuts._asdict()}

        self.history = History.of(*dataset.events)
        if dataset.fitted_on is not None:
            training = self.history[self.history.times < self.cuts.valid_from]
            dataset = dataset.fitted_on(nodes_in(training.pairs, dataset.graph.num_nodes))
        whole = replace(dataset.graph, history=self.history, repeats=repeats)
        self.dataset = replace(dataset, graph=whole)

    def _cut(
        self,
        times: Tensor,
        shift: float | None,
        valid_from: float | str | None,
        test_from: float | str | None,
    ) -> Cuts:
        """Cut the [R] times as the settings say, and record those settings in the protocol."""
        missing = int((~times.isfinite()).sum())
        require(not missing, f"{missing:,} rows have no time: give each one, or remove them.")
        times = ascending(times)
        valid = self.protocol["valid"]
        test = self.protocol["test"]
        if test_from is None:
            require(valid_from is None, "split.valid_from needs split.test_from: set that too.")
            shift = _USUAL_SHIFT if shift is None else shift
            self.protocol["shift"] = number("split.shift", shift, zero=True, below=_MOST_SHIFT)
            return shifted_cuts(times, valid, test, shift, self.seed)
        require(not shift, "split.test_from fixes the cut: leave out split.shift.")
        self.protocol["test_from"] = test_from
        if valid_from is not None:
            self.protocol["valid_from"] = valid_from
        return stated_cuts(times, valid_from, test_from, valid_share=valid / (1 - test))

    def divide(self, rng: np.random.Generator) -> Stages:
        times = self.history.times
        train = self._graph_of(times < self.cuts.valid_from)
        before_test = self._graph_of(times < self.cuts.test_from)
        after_test = self._graph_of(times <= self.cuts.test_until)
        test_graph = before_test if self.protocol["valid_edges_at_test"] else train
        valid = _stage("validation", train, train, before_test, before_test, rng)
        taken = with_pairs(after_test, valid.negatives)
        test = _stage("test", test_graph, before_test, after_test, taken, rng)
        return Stages(valid, test)

    def _graph_of(self, rows: Tensor) -> Graph:
        """The graph of the rows in an [R] mask, in which only their nodes are present."""
        return self.dataset.graph.with_history(self.history[rows])


def _stage(
    period: str,
    messages: Graph,
    before: Graph,
    after: Graph,
    taken: Graph,
    rng: np.random.Generator,
) -> Stage:
    """The stage of a period, given the graphs of the log `before` and `after` it.

    A first-time link has negatives outside `taken`. A repeated link has earlier links that did not
    recur as its negatives, so that having been linked before says nothing of a pair's label.
    """
    positives = after.edges[:, ~before.has_edges(after.edges)]
    old = nodes_in(messages.edges, messages.num_nodes)
    repeated, lapsed = _repeated_and_lapsed(before, after, old, rng)
    require(
        old[positives].all(0).any() or repeated.numel(),
        f"None of the {positives.shape[1]:,} links that first appear in the {period} period joins "
        "two nodes that had a link before, so there is nothing to measure. Raise split.valid and "
        "split.test, or use split=random. For links of new nodes, use split=production, and for "
        "links that form again, split.repeats=true.",
    )
    new = nodes_in(positives, messages.num_nodes) & ~old
    negatives = matched_negatives(taken, positives, old, new, rng)
    positives = torch.cat([positives, repeated], dim=1)
    negatives = torch.cat([negatives, lapsed], dim=1)

    classes = groups_by_class(positives, negatives, new)
    groups = {"": classes.pop("old_old")}
    if messages.repeats:
        groups |= _groups_by_novelty(positives, negatives, before, old)
    one_way = ~after.has_edges(positives.flip(0)) if after.space.directed else None
    return Stage(messages, positives, negatives, groups | classes, one_way)


def _repeated_and_lapsed(
    before: Graph, after: Graph, old: Tensor, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The [2, P] earlier links of `old` nodes that recur in the period, and up to P that do not.

    Both are empty unless repeats are targets.
    """
    if not before.repeats:
        return before.edges[:, :0], before.edges[:, :0]
    assert before.history is not None and after.history is not None
    in_period = after.with_edges(after.history[len(before.history) :].pairs)
    earlier = before.edges[:, old[before.edges].all(0)]
    recurs = in_period.has_edges(earlier)
    repeated = earlier[:, recurs]
    lapsed = earlier[:, ~recurs]
    drawn = rng.permutation(lapsed.shape[1])[: repeated.shape[1]]
    return repeated, lapsed[:, drawn]


def _groups_by_novelty(positives: Tensor, negatives: Tensor, before: Graph, old: Tensor) -> Groups:
    """The pairs of `old` nodes, divided by whether `before` links them."""

    def is_new_pair(pairs: Tensor) -> Tensor:
        return old[pairs].all(0) & ~before.has_edges(pairs)

    return {
        "new_pairs": (is_new_pair(positives), is_new_pair(negatives)),
        "repeated": (before.has_edges(positives), before.has_edges(negatives)),
    }
