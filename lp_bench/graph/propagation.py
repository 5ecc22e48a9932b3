"""The message-passing operators S, and products with their powers."""

from functools import cached_property

import torch
from torch import Tensor

from lp_bench.graph.graph import Direction, Features, Graph
from lp_bench.graph.kernels.sparse import Csr, at_least_single

#: The values of `model.operator`, which name an operator after the layer that made it known.
OPERATORS = {"gcn": "symmetric", "sage": "mean", "gin": "adjacency"}
_DENSE_SPEEDUP = 3  # Multiply-adds of a dense product in the time of one sparse multiply-add.
_PRECOMPUTED_CELLS = 2**26  # Sparse features never grow into a larger dense matrix.
#: From this share of filled cells on, a dense product is the faster, and its matrix the smaller.
DENSE_SHARE = 0.5


class DenseOperator(Csr):
    """A matrix that is so full that it multiplies by way of a dense copy."""

    @cached_property
    def _dense(self) -> Tensor:
        return self.to_dense()

    def __matmul__(self, dense: Tensor) -> Tensor:
        dense = at_least_single(dense)
        with torch.autocast(dense.device.type, enabled=False):  # As precise as a sparse product.
            return self._dense.to(dense.dtype) @ dense


def operator(graph: Graph, kind: str, loops: bool = True, direction: Direction = "both") -> Csr:
    """The [N, N] matrix S that passes messages, kept on the graph once it is made.

    Let Ã hold the edge weights, with ones on its diagonal if `loops`, and let D hold its row sums.

    - `adjacency`, or `gin`: S = Ã
    - `mean`, or `sage`: S = D⁻¹ Ã
    - `symmetric`, or `gcn`: S = D^-½ Ã D^-½

    A node hears from the nodes that it links to (`out`), that link to it (`in`), or from `both`.
    Where Ã is not symmetric, the D on its right holds its column sums (Dir-GNN, Rossi et al. 2023).
    """
    kind = OPERATORS.get(kind, kind)
    if not graph.space.directed:
        direction = "both"

    def make() -> Csr:
        matrix = scaled(graph.matrix(loops=loops, direction=direction), kind)
        if matrix.nnz < DENSE_SHARE * graph.num_nodes**2:
            return matrix
        return DenseOperator(matrix.pattern, matrix.values, matrix.symmetric)

    return graph.memo(("operator", kind, loops, direction), make)


def scaled(matrix: Csr, kind: str) -> Csr:
    """An [N, N] matrix, scaled as the operator of this `kind` scales Ã."""
    match OPERATORS.get(kind, kind):
        case "adjacency":
            return matrix
        case "mean":
            return matrix.scale_rows(_inverses(matrix.row_sums()))
        case "symmetric":
            row_roots = _inverses(matrix.row_sums()).sqrt()
            column_roots = row_roots if matrix.symmetric else _inverses(_column_sums(matrix)).sqrt()
            row_factors = row_roots.index_select(0, matrix.pattern.row)
            column_factors = column_roots.index_select(0, matrix.pattern.col)
            values = matrix.values * (row_factors * column_factors)
            return matrix.with_values(values, matrix.symmetric)
    raise ValueError(f"Unknown operator '{kind}': use adjacency, mean or symmetric.")


def _column_sums(matrix: Csr) -> Tensor:
    return matrix.transposed_product(matrix.values.new_ones(matrix.shape[0], 1)).squeeze(1)


def _inverses(degrees: Tensor) -> Tensor:
    return torch.where(degrees > 0, 1 / degrees, 0)


def propagate(matrix: Csr, x: Tensor, steps: int) -> Tensor:
    """Sˡ X for an [N, N] matrix S, [N, F] values X and l `steps`."""
    for _ in range(steps):
        x = matrix @ x
    return x


def precomputed(graph: Graph, matrix: Csr, x: Features, steps: int) -> Tensor | None:
    """Sˡ X, if X is the graph's fixed input and (Sˡ X) W costs less per step than Sˡ (X W)."""
    if not graph.is_input(x):
        return None
    if isinstance(x, Csr):
        dense_cells = x.shape[0] * x.shape[1]
        sparse_work = x.nnz + steps * matrix.nnz
        if dense_cells > min(_DENSE_SPEEDUP * sparse_work, _PRECOMPUTED_CELLS):
            return None
    return graph.memo((matrix, id(x), steps), lambda: propagate(matrix, x.to_dense(), steps))
