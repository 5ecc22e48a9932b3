"""The classical similarities as models. They learn nothing, and ignore features and weights."""

from abc import abstractmethod
from typing import ClassVar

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
    #: Whether its similarity follows the links of a directed graph.
    follows_links: ClassVar[bool] = False

    def __init__(self, shape: Shape, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)

    @property
    def tells_direction(self) -> bool:
        return self.follows_links and self.shape.directed

    @abstractmethod
    def encode(self, graph: Graph) -> Similarity:
        """The similarity on this message graph."""

    def decode(self, encoding: Similarity, pairs: Pairs) -> Tensor:
        return encoding.pairs(pairs if self.tells_direction else self.without_direction(pairs))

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
    and Zhang, 2009). On a bipartite graph the sum is over walks of three steps, and on a directed
    one over the walks u → w → v.

    Args:
        weighting: `cn`, `aa` or `ra`.
    """

    follows_links = True

    def __init__(self, shape: Shape, weighting: str, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)
        self.weighting = choice("model.weighting", weighting, WEIGHTINGS)

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.WalkSums.neighbours(graph, self.weighting)


class Jaccard(Heuristic):
    """|N(u) ∩ N(v)| / |N(u) ∪ N(v)|, for the sets of neighbours N.

    On a directed graph, N(u) holds the nodes that u links to, and N(v) those that link to v.
    """

    follows_links = True

    def __init__(self, shape: Shape, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)
        _refuse_bipartite(shape, "Jaccard")

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.Jaccard(graph)


class Katz(Heuristic):
    """Σₗ βˡ (Aˡ)_uv, over walks of up to `length` steps (Katz, 1953).

    Args:
        beta: β, the factor by which each step lowers a walk's worth.
    """

    follows_links = True

    def __init__(
        self, shape: Shape, beta: float, length: int | None, *, monitor: str = "auc"
    ) -> None:
        super().__init__(shape, monitor=monitor)
        self.beta = number("model.beta", beta, below=1)
        self.length = None if length is None else count("model.length", length, 2, MAX_LAYERS)

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.Katz(graph, self.beta, self.length)


class PageRank(Heuristic):
    """Personalised PageRank in both directions, (π_u(v) + π_v(u)) / 2 (Page and others, 1999).

    On a directed graph, the walks from u follow the links, and those from v go against them.

    Args:
        restart: The chance at each step that a walk returns to its start.
    """

    follows_links = True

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
        if graph.space.directed:
            return heuristics.DirectedPageRank(graph, self.restart)
        return heuristics.PageRank(graph, self.restart, self.tolerance)


class SimRank(Heuristic):
    """s(u, v) is `decay` times the mean of s over pairs of their neighbours (Jeh and Widom, 2002).

    That is symmetric, so it reads a directed graph as an undirected one.

    Args:
        decay: The share of the neighbours' similarity that a pair gets.
        samples: The sets of walks that estimate it on a graph of over 6,000 nodes.
    """

    def __init__(self, shape: Shape, decay: float, samples: int, *, monitor: str = "auc") -> None:
        super().__init__(shape, monitor=monitor)
        self.decay = number("model.decay", decay, below=1)
        self.samples = count("model.samples", samples)
        _refuse_bipartite(shape, "SimRank")

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.SimRank(graph, self.decay, self.samples)


class ShortestPath(Heuristic):
    """1 / distance, and 0 without a path."""

    follows_links = True

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.Closeness(graph)


class Popularity(Heuristic):
    """(d_u + 1) (d_v + 1), so that every list holds the nodes with the most links.

    On a directed graph, d_u counts the links from u, and d_v those to v.
    """

    follows_links = True

    def encode(self, graph: Graph) -> Similarity:
        return heuristics.Popularity(graph)
