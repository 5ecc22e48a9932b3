"""A compressed sparse row matrix whose product with a dense matrix is fast and differentiable.

The product is `embedding_bag`, which beats torch's own sparse formats several times over on the
CPU and also runs on CUDA.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import scipy.sparse
import torch
from torch import Tensor

from lp_bench.graph.kernels.indexing import grouped, offsets, ranges

_CACHED_ROWS = 1024  # Rows of a dense operand that stay in a core's cache.


def at_least_single(dense: Tensor) -> Tensor:
    """The sparse kernels have no half-precision form."""
    return dense if dense.element_size() >= 4 else dense.float()


@dataclass(frozen=True, eq=False)
class Pattern:
    """Where a sparse matrix has entries. Indices are int32."""

    ptr: Tensor
    col: Tensor
    shape: tuple[int, int]

    @classmethod
    def of(cls, row: Tensor, col: Tensor, shape: tuple[int, int]) -> tuple[Pattern, Tensor]:
        """The pattern of these entries, and the order in which it holds them."""
        places = torch.arange(row.shape[0], dtype=torch.int32, device=row.device)
        ptr, col, order = grouped(row, shape[0], col, places)
        return cls(ptr, col, shape), order

    @cached_property
    def sizes(self) -> Tensor:
        return self.ptr.diff()

    @cached_property
    def row(self) -> Tensor:
        return torch.repeat_interleave(self.sizes)

    @cached_property
    def flipped(self) -> tuple[Pattern, Tensor]:
        """The transposes of blocks of rows, stacked, and the order of their entries.

        A tall matrix's plain transpose would sweep the whole dense operand once per column.
        """
        rows, cols = self.shape
        blocks = max(1, min(rows // _CACHED_ROWS, len(self.col) // (16 * cols)))
        block = self.row // -(-rows // blocks)
        return Pattern.of(block * cols + self.col, self.row, (blocks * cols, rows))

    def entries(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """For every entry of the given rows: its index in `rows` and its position in `col`."""
        return ranges(self.ptr.index_select(0, rows), self.sizes.index_select(0, rows))

    def multiply(self, values: Tensor, dense: Tensor) -> Tensor:
        dense = at_least_single(dense.detach()).contiguous()
        return torch.nn.functional.embedding_bag(
            self.col,
            dense,
            self.ptr,
            mode="sum",
            per_sample_weights=values.to(dense.dtype),
            include_last_offset=True,
        )


@dataclass(frozen=True, eq=False)
class Csr:
    """A constant sparse matrix: gradients flow to the dense operand only."""

    pattern: Pattern
    values: Tensor
    symmetric: bool = False

    @classmethod
    def of(cls, row: Tensor, col: Tensor, values: Tensor, shape: tuple[int, int]) -> Csr:
        ptr, col, values = grouped(row, shape[0], col, values)
        return cls(Pattern(ptr, col, shape), values)

    @classmethod
    def identity(cls, size: int, device: torch.device) -> Csr:
        steps = torch.arange(size + 1, dtype=torch.int32, device=device)
        return cls(Pattern(steps, steps[:-1], (size, size)), torch.ones(size, device=device), True)

    @classmethod
    def from_scipy(cls, matrix: Any) -> Csr:
        matrix = scipy.sparse.csr_array(matrix)
        ptr, col = (torch.tensor(a, dtype=torch.int32) for a in (matrix.indptr, matrix.indices))
        rows, cols = map(int, matrix.shape)
        return cls(Pattern(ptr, col, (rows, cols)), torch.tensor(matrix.data, dtype=torch.float32))

    def to_scipy(self) -> scipy.sparse.csr_array:
        parts = (self.values, self.pattern.col, self.pattern.ptr)
        return scipy.sparse.csr_array(tuple(part.cpu().numpy() for part in parts), self.shape)

    def to_dense(self) -> Tensor:
        index = (self.pattern.row, self.pattern.col)
        return self.values.new_zeros(self.shape).index_put_(index, self.values, accumulate=True)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    @property
    def nnz(self) -> int:
        return len(self.values)

    def to(self, device: torch.device) -> Csr:
        pattern = Pattern(self.pattern.ptr.to(device), self.pattern.col.to(device), self.shape)
        return Csr(pattern, self.values.to(device), self.symmetric)

    def with_values(self, values: Tensor, symmetric: bool = False) -> Csr:
        return Csr(self.pattern, values, symmetric)

    def row_sums(self) -> Tensor:
        return (self @ self.values.new_ones(self.shape[1], 1)).squeeze(1)

    def scale_rows(self, factors: Tensor) -> Csr:
        return self.with_values(self.values * factors.index_select(0, self.pattern.row))

    def __getitem__(self, rows: Tensor) -> Csr:
        _, place = self.pattern.entries(rows)
        ptr = offsets(self.pattern.sizes.index_select(0, rows))
        pattern = Pattern(ptr, self.pattern.col.index_select(0, place), (len(rows), self.shape[1]))
        return Csr(pattern, self.values.index_select(0, place))

    def __matmul__(self, dense: Tensor) -> Tensor:
        if dense.requires_grad and torch.is_grad_enabled():
            return _Product.apply(dense, self)
        return self.pattern.multiply(self.values, dense)

    @cached_property
    def _flipped(self) -> Csr:
        pattern, order = self.pattern.flipped
        return Csr(pattern, self.values.index_select(0, order))

    def transposed_product(self, dense: Tensor) -> Tensor:
        if self.symmetric:
            return self @ dense
        blocks = (self._flipped @ dense).view(-1, self.shape[1], dense.shape[1])
        return blocks.sum(0) if len(blocks) > 1 else blocks[0]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: Csr) -> Tensor:
        ctx.matrix = matrix
        return matrix @ dense

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.transposed_product(grad), None
