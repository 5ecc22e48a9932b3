"""The filter of EASE."""

from functools import partial

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.similarity.filters.base import (
    Interactions,
    LinearFilter,
    dense_columns,
    latest_memo,
)
from lp_bench.graph.similarity.powers import block_width

MOST_TARGETS = 20_000  # Their filter takes 1.6 GB.


class EaseFilter(LinearFilter):
    """F = I − C / diag(C), for C = (RᵀR + λI)⁻¹ and the `regularization` λ.

    This is the ridge regression of each target's column of R on all the other columns.
    """

    def __init__(self, graph: Graph, regularization: float) -> None:
        check_size(graph)
        super().__init__(graph)
        self.regularization = regularization

    @property
    def weights(self) -> Tensor:
        """The [T, T] filter."""
        solve = partial(_solve, self.interactions, self.regularization)
        return latest_memo(self.graph, "ease", self.regularization, solve)

    def filtered_rows(self, rows: Csr) -> Tensor:
        return rows @ self.weights

    def filter_columns(self, targets: Tensor) -> Tensor:
        return self.weights[:, targets]


def check_size(graph: Graph) -> None:
    """Refuse a graph whose filter would be too large."""
    targets = graph.space.targets
    linked = int(graph.degrees[targets.start : targets.stop].count_nonzero())
    require(
        linked <= MOST_TARGETS,
        f"ease inverts a dense matrix over the {linked:,} nodes that it could recommend, and its "
        f"limit is {MOST_TARGETS:,}: use model=cheby.",
    )


def _solve(interactions: Interactions, regularization: float) -> Tensor:
    gram = _gram_matrix(interactions)
    gram.diagonal().add_(regularization)
    # LAPACK works in place only on column-major memory, which the symmetric matrix's transpose is.
    in_place = gram.T
    status = gram.new_zeros((), dtype=torch.int32)
    torch.linalg.cholesky_ex(in_place, out=(in_place, status))
    require(
        status == 0,
        f"model.regularization={regularization:g} is too small to solve this graph: raise it.",
    )
    torch.cholesky_inverse(in_place, out=in_place)
    inverse = gram
    # Off the diagonal, I − C / diag(C) is −C[i, j] / C[j, j]. On it, it is 0.
    return inverse.div_(-inverse.diagonal()).fill_diagonal_(0)


def _gram_matrix(interactions: Interactions) -> Tensor:
    """[T, T] counts RᵀR of shared sources."""
    num_sources, num_targets = interactions.shape
    transposed = interactions.transposed
    gram = transposed.values.new_empty(num_targets, num_targets)
    width = block_width(num_sources, gram.device)
    all_targets = torch.arange(num_targets, device=gram.device)
    for targets, block in zip(all_targets.split(width), gram.split(width, dim=1), strict=True):
        block.copy_(transposed @ dense_columns(transposed[targets]))
    return gram
