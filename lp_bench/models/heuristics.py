"""The classical similarities as models. They learn nothing, and ignore features and weights."""

from abc import abstractmethod

from torch import Tensor

from lp_bench.checks import choice, count, number
from lp_bench.errors import require
from lp_bench.graph import Graph, Pairs, Shape
from lp_bench.graph.similarity import heuristics
from lp_bench.graph.similarity.heuristics import Similarity
from lp_bench.graph.similarity.heuristics.walk_sums import WEIGHTINGS
from lp_bench.models.base import MAX_LAYERS, LinkPredictor

_LEAST_RESTART = 0.001  # PageRank takes about 14 / restart steps.


class Heuristic(LinkPredictor):
    """A model whose encoding is a `Similarity`.

    Of the common settings it takes only `monitor`, the validation metric, as it does not train.
    """

    chunk_size = 2**22
    reads_features = False

    def __init__(self, shape: Shape, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)

    @abstractmethod
    def encode(self, graph: Graph) -> Similarity:
        """The similarity on this message graph."""

    def decode(self, encoding: Similarity, pairs: Pairs) -> Tensor:
        return encoding.pairs(pairs)

    def against_all(self, encoding: Similarity, nodes: Tensor) -> Tensor:
        return encoding.columns(nodes).T

    def approximations(self, graph: Graph) -> list[str]:
        return self.encode(graph).approximations()


def _refuse_bipartite(shape: Shape, name: str) -> None:
    require(
        not shape.bipartite,
        f"{name} is 0 for all pairs across the two sides of a bipartite graph: "
        "use model=ra or model=ppr.",
    )


class CommonNeighbours(Heuristic):
    """The sum over the common neighbours w of a weight that `weighting` names.

    It is 1 for `cn`, 1 / log d_w for `aa` (Adamic and Adar, 2003), and 1 / d_w for `ra` (Zhou, Lü
    and Zhang, 2009). On a bipartite graph the sum is over walks of three steps.
    """

    def __init__(self, shape: Shape, weighting: str, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)
        self.weighting = choice("model.weighting", weighting, WEIGHTINGS)

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.WalkSums.neighbours(graph, self.weighting)


class Jaccard(Heuristic):
    """|N(u) ∩ N(v)| / |N(u) ∪ N(v)|, for the sets of neighbours N."""

    def __init__(self, shape: Shape, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)
        _refuse_bipartite(shape, "Jaccard")

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.Jaccard(graph)


class Katz(Heuristic):
    """Σₗ βˡ (Aˡ)_uv, over walks of up to `length` steps (Katz, 1953)."""

    def __init__(
        self, shape: Shape, beta: float, length: int | None, *, monitor: str = "auc"
    ) -> None:
        super().__init__(shape, monitor=monitor)
        self.beta = number("model.beta", beta, below=1)
        self.length = None if length is None else count("model.length", length, 2, MAX_LAYERS)

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.Katz(graph, self.beta, self.length)


class PageRank(Heuristic):
    """Personalised PageRank in both directions, (π_u(v) + π_v(u)) / 2 (Page and others, 1999)."""

    def __init__(
        self, shape: Shape, restart: float, tolerance: float, *, monitor: str = "auc"
    ) -> None:
        super().__init__(shape, monitor=monitor)
        self.restart = number("model.restart", restart, below=1)
        self.tolerance = number("model.tolerance", tolerance, below=1)
        require(
            restart >= _LEAST_RESTART,
            f"model.restart={restart} would take too long: use {_LEAST_RESTART} or more.",
        )

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.PageRank(graph, self.restart, self.tolerance)


class SimRank(Heuristic):
    """s(u, v) is `decay` times the mean of s over pairs of their neighbours (Jeh and Widom, 2002)."""

    def __init__(self, shape: Shape, decay: float, samples: int, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)
        self.decay = number("model.decay", decay, below=1)
        self.samples = count("model.samples", samples)
        _refuse_bipartite(shape, "SimRank")

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.SimRank(graph, self.decay, self.samples)


class ShortestPath(Heuristic):
    """1 / distance, and 0 without a path."""

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.Closeness(graph)


class Popularity(Heuristic):
    """(d_u + 1) (d_v + 1), so that every list holds the nodes with the most links."""

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.Popularity(graph)
