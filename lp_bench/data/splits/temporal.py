"""Train on the past, test on the future."""

import numpy as np
from torch import Tensor

from lp_bench.checks import flag
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.roles import check_fractions, share_of, with_uniform_negatives
from lp_bench.data.splits.stages import Stages
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph
from lp_bench.graph.kernels.indexing import ascending


class TemporalSplit(Split):
    """Rows are cut by time before repeats are merged, so no later weight reaches training.

    Equal times stay on one side of a cut. The targets are pairs that were not linked before.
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
        self.events = dataset.events
        self.protocol = {
            **check_fractions(valid, test),
            "valid_edges_at_test": flag("split.valid_edges_at_test", valid_edges_at_test),
            "negatives": "shared",
        }

    def divide(self, rng: np.random.Generator) -> Stages:
        known, (edges, weights, times) = self.dataset.graph, self.events
        moments, sizes = ascending(times).unique_consecutive(return_counts=True)
        require(
            len(moments) >= 3,
            f"split=temporal needs three distinct times and the edges have {len(moments)}: "
            "use finer times, or split=random.",
        )
        earlier = sizes.cumsum(0) - sizes

        def cut(held_out: float, first: int, last: int) -> int:
            rows = len(times) - share_of(len(times), held_out)
            return int((earlier - rows).abs().argmin().clamp(first, last))

        def before(moment: int) -> Graph:
            past = times < moments[moment]
            return known.with_edges(edges[:, past], None if weights is None else weights[past])

        def gained(later: Graph, past: Graph) -> Tensor:
            return later.edges[:, ~past.has_edges(later.edges)]

        second = cut(self.protocol["test"], 2, len(moments) - 1)
        first = cut(self.protocol["test"] + self.protocol["valid"], 1, second - 1)
        train, recent = before(first), before(second)
        graphs = (train, recent if self.protocol["valid_edges_at_test"] else train)
        return with_uniform_negatives(
            known, graphs, gained(recent, train), gained(known, recent), rng
        )
