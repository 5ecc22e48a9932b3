"""The classical similarities as models. They learn nothing, and ignore features and weights."""

from typing import Any

from torch import Tensor

from lp_bench.checks import choice, count, number
from lp_bench.errors import require
from lp_bench.graph import Graph, Pairs, Shape
from lp_bench.graph.similarity import heuristics
from lp_bench.models.base import MAX_LAYERS, LinkPredictor


class Heuristic(LinkPredictor):
    """A subclass supplies `encode(graph) -> Similarity`."""

    chunk_size = 2**22
    reads_features = False

    def decode(self, encoding: heuristics.Similarity, pairs: Pairs) -> Tensor:
        return encoding.pairs(pairs)

    def against_all(self, encoding: heuristics.Similarity, nodes: Tensor) -> Tensor:
        return encoding.columns(nodes).T

    def needs_one_side(self) -> None:
        require(
            not self.shape.bipartite,
            f"{type(self).__name__} is 0 for all pairs across the two sides of a bipartite graph: "
            "use model=ra or model=ppr.",
        )


class CommonNeighbours(Heuristic):
    """Σ over common neighbours w of 1 (`cn`), 1 / log d_w (`aa`) or 1 / d_w (`ra`)."""

    def __init__(self, shape: Shape, weighting: str = "cn", **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.weighting = choice("model.weighting", weighting, ("cn", "aa", "ra"))

    def encode(self, graph: Graph) -> heuristics.Similarity:
        return heuristics.WalkSums.neighbours(graph, self.weighting)


class Jaccard(Heuristic):
    """Common neighbours over joint neighbours."""

    def __init__(self, shape: Shape, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.needs_one_side()

    def encode(self, graph: Graph) -> heuristics.Similarity:
        return heuristics.Jaccard(graph)


class Katz(Heuristic):
    """Σ βˡ (Aˡ)_uv."""

    def __init__(
        self, shape: Shape, beta: float = 0.005, length: int | None = None, **settings: Any
    ) -> None:
        super().__init__(shape, **settings)
        self.beta = number("model.beta", beta, below=1)
        self.length = None if length is None else count("model.length", length, 2, MAX_LAYERS)

    def encode(self, graph: Graph) -> heuristics.Similarity:
        return heuristics.katz(graph, self.beta, self.length)


class PageRank(Heuristic):
    """Personalised PageRank, averaged over both directions."""

    def __init__(
        self, shape: Shape, restart: float = 0.15, tolerance: float = 1e-4, **settings: Any
    ) -> None:
        super().__init__(shape, **settings)
        self.restart = number("model.restart", restart, below=1)
        self.tolerance = number("model.tolerance", tolerance, below=1)
        require(
            restart >= 0.001, f"model.restart={restart} would take too long: use 0.001 or more."
        )

    def encode(self, graph: Graph) -> heuristics.Similarity:
        return heuristics.PageRank(graph, self.restart, self.tolerance)


class SimRank(Heuristic):
    """Jeh and Widom's similarity: two nodes are similar if their neighbours are."""

    def __init__(
        self, shape: Shape, decay: float = 0.8, samples: int = 256, **settings: Any
    ) -> None:
        super().__init__(shape, **settings)
        self.decay, self.samples = (
            number("model.decay", decay, below=1),
            count("model.samples", samples),
        )
        self.needs_one_side()

    def encode(self, graph: Graph) -> heuristics.Similarity:
        return heuristics.SimRank(graph, self.decay, self.samples)


class ShortestPath(Heuristic):
    """1 / distance."""

    def encode(self, graph: Graph) -> heuristics.Similarity:
        return heuristics.Closeness(graph)
