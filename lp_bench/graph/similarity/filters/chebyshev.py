"""The filter of ChebyCF."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.similarity.filters.base import LinearFilter, dense_columns
from lp_bench.graph.similarity.spectrum import truncated_svd


class ChebyshevSettings(NamedTuple):
    """The K, φ, a, number of vectors in V, and b of `ChebyshevFilter`."""

    order: int
    flatness: float
    low_rank_weight: float
    rank: int
    degree_power: float


class ChebyshevFilter(LinearFilter):
    """F = D⁻ᵇ (T(I − 2P) + a VVᵀ) Dᵇ, which is applied and never held.

    D holds the targets' degrees. R̃ is R divided by the square roots of the degrees at both ends,
    P = R̃ᵀR̃, and V holds the top right singular vectors of R̃. The polynomial T of order K
    interpolates `plateau`.
    """

    def __init__(self, graph: Graph, settings: ChebyshevSettings) -> None:
        super().__init__(graph)
        self.settings = settings
        shape = partial(plateau, flatness=settings.flatness)
        self.coefficients = np.polynomial.Chebyshev.interpolate(shape, settings.order).coef.tolist()
        target_degrees = self.interactions.transposed.pattern.sizes.float()
        self.degree_factors = target_degrees.pow(settings.degree_power).unsqueeze(1)

    def filtered_rows(self, rows: Csr) -> Tensor:
        scaled = rows.with_values(rows.values / self.degree_factors[rows.pattern.col, 0])
        return self._smooth(scaled).mul_(self.degree_factors).T

    def filter_columns(self, targets: Tensor) -> Tensor:
        identity = Csr.identity(len(self.degree_factors), targets.device)
        scaled = identity[targets].scale_rows(self.degree_factors[targets, 0])
        return self._smooth(scaled).div_(self.degree_factors)

    def _smooth(self, signals: Csr) -> Tensor:
        """[B, T] sparse signals x -> the [T, B] columns (T(I − 2P) + a VVᵀ) xᵀ."""
        total = self._polynomial(dense_columns(signals))
        if self.settings.low_rank_weight:
            vectors = self._singular_vectors
            total.addmm_(vectors, (signals @ vectors).T, alpha=self.settings.low_rank_weight)
        return total

    def _polynomial(self, x: Tensor) -> Tensor:
        """Σₖ cₖ Tₖ(L) x for L = I − 2P, by the recurrence Tₖ₊₁ = 2 L Tₖ − Tₖ₋₁."""
        previous = x
        current = self._laplacian_times(x)
        total = previous * self.coefficients[0]
        total.add_(current, alpha=self.coefficients[1])
        for coefficient in self.coefficients[2:]:
            following = self._laplacian_times(current).mul_(2).sub_(previous)
            total.add_(following, alpha=coefficient)
            previous = current
            current = following
        return total

    def _laplacian_times(self, x: Tensor) -> Tensor:
        """(I − 2P) x, whose eigenvalues run from −1 for the smoothest signals to 1."""
        forward, backward = self._normalized
        return (backward @ (forward @ x)).mul_(-2).add_(x)

    @cached_property
    def _normalized(self) -> tuple[Csr, Csr]:
        """R̃ and its transpose."""
        matrix = self.interactions.matrix
        transposed = self.interactions.transposed
        return _normalize(matrix, transposed), _normalize(transposed, matrix)

    @property
    def _singular_vectors(self) -> Tensor:
        """[T, rank] V."""
        rank = min(self.settings.rank, *self.interactions.shape)

        def decompose() -> Tensor:
            spectrum = truncated_svd(self.interactions.as_graph(), rank)
            return spectrum.vectors[len(self.interactions.sources) :].clone()

        return self.graph.memo(("target singular vectors", rank), decompose)


def plateau(x: np.ndarray, flatness: float) -> np.ndarray:
    """(1 − sign(x) |x|^φ) / 2, which falls from 1 to 0, and is flatter around 0 for a larger φ."""
    return (1 - np.sign(x) * np.abs(x) ** flatness) / 2


def _normalize(matrix: Csr, transposed: Csr) -> Csr:
    row_degrees = matrix.pattern.sizes[matrix.pattern.row].float()
    column_degrees = transposed.pattern.sizes[matrix.pattern.col].float()
    return matrix.with_values((row_degrees * column_degrees).rsqrt())
