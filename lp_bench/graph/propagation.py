"""The message-passing operators S, with Ã = A + I and edge weights in place of ones."""

import torch
from torch import Tensor

from lp_bench.graph.graph import Features, Graph
from lp_bench.graph.kernels.sparse import Csr

OPERATORS = ("gcn", "sage", "gin")
_DENSE_SPEEDUP = 3  # Multiply-adds of a dense product in the time of one sparse multiply-add.
_PRECOMPUTED_CELLS = 2**26  # Sparse features never grow into a larger dense matrix.


def operator(graph: Graph, kind: str, loops: bool = True) -> Csr:
    """`gcn`: D^-½ Ã D^-½. `sage`: D⁻¹ Ã. `gin`: Ã. Without `loops`, A replaces Ã."""
    return graph.memo((kind, loops), lambda: scaled(graph.matrix(loops=loops), kind))


def scaled(matrix: Csr, kind: str) -> Csr:
    if kind == "gin":
        return matrix
    degrees = matrix.row_sums()
    inverse = torch.where(degrees > 0, 1 / degrees, 0)
    if kind == "sage":
        return matrix.scale_rows(inverse)
    root, pattern = inverse.sqrt(), matrix.pattern
    factors = root.index_select(0, pattern.row) * root.index_select(0, pattern.col)
    return matrix.with_values(matrix.values * factors, symmetric=True)


def propagate(matrix: Csr, x: Tensor, steps: int) -> Tensor:
    for _ in range(steps):
        x = matrix @ x
    return x


def precomputed(graph: Graph, matrix: Csr, x: Features, steps: int) -> Tensor | None:
    """Sˡ X, if X is the graph's fixed input and (Sˡ X) W costs less per step than Sˡ (X W)."""
    if not graph.is_input(x):
        return None
    if isinstance(x, Csr):
        cells = x.shape[0] * x.shape[1]
        if cells > min(_DENSE_SPEEDUP * (x.nnz + steps * matrix.nnz), _PRECOMPUTED_CELLS):
            return None
    return graph.memo(
        (matrix, id(x), steps),
        lambda: propagate(matrix, x.to_dense(), steps),
    )
