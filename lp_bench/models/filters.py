"""The linear recommenders as models. They choose their settings on validation, and never train."""

from typing import ClassVar

from torch import Tensor

from lp_bench.checks import count, number
from lp_bench.graph import Graph, Shape
from lp_bench.graph.similarity.filters import (
    ChebyshevFilter,
    ChebyshevSettings,
    EaseFilter,
    NearestTargets,
)
from lp_bench.graph.similarity.filters.ease import MOST_TARGETS, check_size
from lp_bench.models.base import MAX_HIDDEN, MAX_LAYERS
from lp_bench.models.tuning import TunedHeuristic


class Ease(TunedHeuristic):
    """EASE: "Embarrassingly Shallow Autoencoders for Sparse Data" (Steck, 2019).

    A source with the row of links r scores r (I − C / diag(C)), for C = (RᵀR + λI)⁻¹ and the
    `regularization` λ.
    """

    follows_links = True
    GRID: ClassVar = {"regularization": [2.0**power for power in range(17)]}
    START: ClassVar = {"regularization": 128.0}
    MOST_SOURCES = MOST_TARGETS  # Its time goes into the inverse, and not into the sources.

    def __init__(self, shape: Shape, regularization: float | None, *, monitor: str) -> None:
        if regularization is not None:
            number("model.regularization", regularization, below=1e30)
        super().__init__(shape, {"regularization": regularization}, monitor)

    def check_graph(self, graph: Graph) -> None:
        check_size(graph)

    def encode(self, graph: Graph) -> EaseFilter:
        return EaseFilter(graph, self.values["regularization"])


class Cheby(TunedHeuristic):
    """ChebyCF: "Graph Spectral Filtering with Chebyshev Interpolation for Recommendation" (2025).

    A source with the row of links r scores r D⁻ᵇ (T(I − 2P) + a VVᵀ) Dᵇ, as in `ChebyshevFilter`.

    Args:
        order: The order K of the polynomial T. Time grows in proportion to it.
        flatness: φ. At 1, T(I − 2P) is P, and a larger φ lets more of the fine structure through.
        low_rank_weight: a.
        rank: The number of singular vectors in V.
        degree_power: b. A larger one favours popular targets.
    """

    follows_links = True
    GRID: ClassVar = {
        "flatness": [1.0, 1.5, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0],
        "degree_power": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7],
        "rank": [16, 32, 64, 128, 256, 512, 1024],
        "low_rank_weight": [0.0, 0.1, 0.2, 0.3, 0.5],
    }
    START: ClassVar = {"flatness": 2.0, "degree_power": 0.3, "rank": 128, "low_rank_weight": 0.2}

    def __init__(
        self,
        shape: Shape,
        order: int,
        flatness: float | None,
        low_rank_weight: float | None,
        rank: int | None,
        degree_power: float | None,
        *,
        monitor: str,
    ) -> None:
        count("model.order", order, most=MAX_LAYERS)
        if flatness is not None:
            number("model.flatness", flatness)
        if low_rank_weight is not None:
            number("model.low_rank_weight", low_rank_weight, zero=True, below=1000)
        if rank is not None:
            count("model.rank", rank, most=MAX_HIDDEN)
        if degree_power is not None:
            number("model.degree_power", degree_power, zero=True, below=2)
        given = {
            "order": order,
            "flatness": flatness,
            "low_rank_weight": low_rank_weight,
            "rank": rank,
            "degree_power": degree_power,
        }
        super().__init__(shape, given, monitor)

    def encode(self, graph: Graph) -> ChebyshevFilter:
        return ChebyshevFilter(graph, ChebyshevSettings(**self.values))


class RP3Beta(TunedHeuristic):
    """RP³β (Paudel and others, 2017): walks of three steps, with popular targets held back.

    Each of a source's targets passes its share on to only its `neighbours` nearest targets, as in
    `NearestTargets`, so a list costs no pass over all nodes. A larger `beta` favours rare targets.
    """

    follows_links = True
    GRID: ClassVar = {
        "beta": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8],
        "neighbours": [25, 50, 100, 200, 400],
    }
    START: ClassVar = {"beta": 0.3, "neighbours": 100}

    def __init__(
        self, shape: Shape, neighbours: int | None, beta: float | None, *, monitor: str
    ) -> None:
        if neighbours is not None:
            count("model.neighbours", neighbours, least=2, most=MAX_HIDDEN)
        if beta is not None:
            number("model.beta", beta, zero=True, below=2)
        super().__init__(shape, {"neighbours": neighbours, "beta": beta}, monitor)

    def encode(self, graph: Graph) -> NearestTargets:
        return NearestTargets(graph, **self.values)

    def best_unlinked(
        self, encoding: NearestTargets, nodes: Tensor, count: int
    ) -> tuple[Tensor, Tensor]:
        """[B] nodes -> their [B, count] best positive scores and targets. Other places score 0."""
        return encoding.best_unlinked(nodes, count)
