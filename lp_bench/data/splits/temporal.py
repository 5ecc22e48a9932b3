"""Train on the past, test on the future."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from lp_bench.checks import flag
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.negatives import (
    groups_by_class,
    matched_negatives,
    with_pairs,
)
from lp_bench.data.splits.roles import check_fractions, share_of
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph, History, Stage
from lp_bench.graph.graph import nodes_in
from lp_bench.graph.kernels.indexing import ascending

_LEAST_PART = 0.5  # Of the rows that were asked for, a period must get at least this much.


class TemporalSplit(Split):
    """Tests on the last share `test` of the rows, and validates on the share `valid` before them.

    Rows are cut by time before repeats are merged, so no later weight reaches training. The targets
    are pairs that were not linked before. A node is old if it has a link in a stage's message graph.
    The headline covers pairs of old nodes, and pairs with new nodes have groups of their own.
    """

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        valid: float = 0.1,
        test: float = 0.2,
        valid_edges_at_test: bool = True,
    ) -> None:
        super().__init__(dataset, seed)
        if dataset.events is None:
            raise LPBenchError(
                "split=temporal needs a time for each edge: set dataset.time=COLUMN."
            )
        self.history = History.of(*dataset.events)
        self.protocol = {
            **check_fractions(valid, test),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": "matched",
            "headline": "known nodes",
        }
        self.valid_start, self.test_start = cut_times(dataset.events.times, valid, test)
        if dataset.fitted_on is not None:
            in_training = self._before(self.valid_start).present
            assert in_training is not None
            self.dataset = dataset.fitted_on(in_training)
        self.dataset = replace(
            self.dataset, graph=replace(self.dataset.graph, history=self.history)
        )

    def divide(self, rng: np.random.Generator) -> Stages:
        whole = self.dataset.graph
        train = self._before(self.valid_start)
        before_test = self._before(self.test_start)
        test_graph = before_test if self.protocol["valid_edges_at_test"] else train
        valid = _stage("validation", train, _gained(before_test, train), whole, rng)
        taken = with_pairs(whole, valid.negatives)
        test = _stage("test", test_graph, _gained(whole, before_test), taken, rng)
        return Stages(valid, test)

    def _before(self, time: Tensor) -> Graph:
        """The graph of the rows before `time`, in which only their nodes are present."""
        return self.dataset.graph.with_history(self.history[self.history.times < time])


def cut_times(times: Tensor, valid: float, test: float) -> tuple[Tensor, Tensor]:
    """[R] times of the rows -> the first time of validation and the first time of testing.

    Equal times stay on one side of a cut, so each cut is the one nearest to the share asked for.
    """
    distinct, sizes = ascending(times).unique_consecutive(return_counts=True)
    require(
        len(distinct) >= 3,
        f"split=temporal needs three distinct times and the edges have {len(distinct)}: "
        "use finer times, or split=random.",
    )
    total = len(times)
    rows_before = sizes.cumsum(0) - sizes

    def nearest_cut(held_out: float, first: int, last: int) -> int:
        wanted = total - share_of(total, held_out)
        return int((rows_before - wanted).abs().argmin().clamp(first, last))

    test_cut = nearest_cut(test, 2, len(distinct) - 1)
    valid_cut = nearest_cut(test + valid, 1, test_cut - 1)
    train_rows = int(rows_before[valid_cut])
    test_rows = total - int(rows_before[test_cut])
    valid_rows = total - train_rows - test_rows
    periods = [(train_rows, 1 - valid - test), (valid_rows, valid), (test_rows, test)]
    require(
        all(rows >= _LEAST_PART * share_of(total, share) for rows, share in periods),
        f"Too many rows have equal times to hold out {valid:.0%} and {test:.0%} of them: "
        f"{int(sizes.max()):,} of the {total:,} rows share one time. The nearest cuts leave "
        f"{train_rows:,} rows for training, {valid_rows:,} for validation and {test_rows:,} for "
        "testing. Use finer times, set split.valid and split.test to shares that the times allow, "
        "or use split=random.",
    )
    return distinct[valid_cut], distinct[test_cut]


def _gained(later: Graph, earlier: Graph) -> Tensor:
    """The [2, P] links that `later` has and `earlier` lacks."""
    return later.edges[:, ~earlier.has_edges(later.edges)]


def _stage(
    period: str, graph: Graph, positives: Tensor, taken: Graph, rng: np.random.Generator
) -> Stage:
    """A stage whose negatives avoid the links of `taken` and the nodes of later periods."""
    old = nodes_in(graph.edges, graph.num_nodes)
    new = nodes_in(positives, graph.num_nodes) & ~old
    require(
        old[positives].all(0).any(),
        f"None of the {positives.shape[1]:,} links that first appear in the {period} period joins "
        "two nodes that had a link before, so there is nothing to measure. Raise split.valid and "
        "split.test, or use split=random. For links of new nodes, use split=production.",
    )
    negatives = matched_negatives(taken, positives, old, new, rng)
    groups = groups_by_class(positives, negatives, new)
    headline = groups.pop("old_old")
    return Stage(graph, positives, negatives, {"": headline, **groups})
