"""Baselines that read when the links occurred. They need a graph with a history."""

from lp_bench.checks import number
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph, Shape
from lp_bench.graph.history import History
from lp_bench.graph.similarity import heuristics
from lp_bench.graph.similarity.heuristics import Similarity
from lp_bench.models.heuristics import Heuristic


def _history_of(graph: Graph, name: str, split: str) -> History:
    if not graph.history:
        raise LPBenchError(
            f"model={name} needs to know when the links occurred, and this graph has no times: "
            f"name their column with dataset.time=COLUMN and use {split}, or use model=popularity."
        )
    return graph.history


class Recent(Heuristic):
    """a_u a_v for the nodes' recent activity a, so that every list holds what is popular lately.

    a sums exp(−age / `window`) over a node's rows, where a row's age is the share of rows that are
    later. On a directed graph, a_u sums over the rows from u, and a_v over those to v.

    Args:
        window: The share of the rows over which a row's worth falls by the factor e.
    """

    follows_links = True

    def __init__(self, shape: Shape, window: float, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)
        self.window = number("model.window", window)

    def check_graph(self, graph: Graph) -> None:
        self._history(graph)

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.RecentActivity(graph, self._history(graph), self.window)

    def _history(self, graph: Graph) -> History:
        return _history_of(graph, "recent", "split=temporal")


class LastContact(Heuristic):
    """The later a pair's own last row, the higher its score. A pair without a row scores 0."""

    follows_links = True

    def check_graph(self, graph: Graph) -> None:
        self._history(graph)
        require(
            graph.repeats,
            "model=last_contact scores only pairs that were linked before, and this split seeks "
            "new ones: add split.repeats=true, or use model=recent.",
        )

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.LastContact(graph, self._history(graph))

    def _history(self, graph: Graph) -> History:
        return _history_of(graph, "last_contact", "split=temporal split.repeats=true")
