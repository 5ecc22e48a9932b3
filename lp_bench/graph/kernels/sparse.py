"""A compressed sparse row matrix whose product with a dense matrix is fast and differentiable."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import scipy.sparse
import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.kernels import fast_paths
from lp_bench.graph.kernels.indexing import count_at_most, grouped, offsets, places_of, ranges

MAX_ENTRIES = 2**31 - 1  # Indices are int32.


def at_least_single(dense: Tensor) -> Tensor:
    """Half-precision values as float32, since the sparse kernels have no form for them."""
    return dense if dense.element_size() >= 4 else dense.float()


def _check_entries(entries: int) -> None:
    require(
        entries <= MAX_ENTRIES,
        f"A sparse matrix would have {entries:,} entries and the limit is {MAX_ENTRIES:,}: "
        "use fewer edges or features, as dataset.sample does.",
    )


@dataclass(frozen=True, eq=False)
class Pattern:
    """Where an [R, C] sparse matrix has its entries. An entry may be repeated.

    The entries of row r have the columns `col[ptr[r]:ptr[r + 1]]`. Both tensors are int32.
    """

    ptr: Tensor
    col: Tensor
    shape: tuple[int, int]

    @classmethod
    def of(cls, row: Tensor, col: Tensor, shape: tuple[int, int]) -> tuple[Pattern, Tensor]:
        """The pattern of these [n] entries, and the [n] order in which it holds them."""
        _check_entries(len(row))
        places = torch.arange(len(row), dtype=torch.int32, device=row.device)
        ptr, col, order = grouped(row, shape[0], col, places)
        return cls(ptr, col, shape), order

    @cached_property
    def sizes(self) -> Tensor:
        """[R] numbers of entries in each row."""
        return self.ptr.diff()

    @cached_property
    def row(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.sizes, output_size=len(self.col))

    def per_entry(self, values: Tensor) -> Tensor:
        """[R] values of the rows -> the value of each entry's row."""
        return values.index_select(0, self.row)

    @cached_property
    def stacked_transposes(self) -> tuple[Pattern, Tensor]:
        """The [B C, R] pattern of the transposes of B blocks of rows, and the order of its entries."""
        rows, columns = self.shape
        blocks = fast_paths.transpose_blocks(rows, columns, len(self.col))
        block = self.row // math.ceil(rows / blocks)
        return Pattern.of(block * columns + self.col, self.row, (blocks * columns, rows))

    def entries(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """For every entry of the given rows: its index in `rows` and its position in `col`."""
        return ranges(self.ptr.index_select(0, rows), self.sizes.index_select(0, rows))

    def multiply(self, values: Tensor, dense: Tensor) -> Tensor:
        """The [R, D] product of the matrix with these `values` and a [C, D] one, without gradients."""
        dense = at_least_single(dense.detach()).contiguous()
        return fast_paths.bag_product(self.ptr, self.col, values.to(dense.dtype), dense)


@dataclass(frozen=True, eq=False)
class Csr:
    """A constant [R, C] sparse matrix. In `matrix @ dense`, gradients flow to `dense` only.

    Repeated entries add up. A matrix that is marked `symmetric` serves as its own transpose.
    """

    pattern: Pattern
    values: Tensor
    symmetric: bool = False

    @classmethod
    def of(cls, row: Tensor, col: Tensor, values: Tensor, shape: tuple[int, int]) -> Csr:
        """The matrix with these [n] entries. Within a row, they keep their order."""
        _check_entries(len(row))
        ptr, col, values = grouped(row, shape[0], col, values)
        return cls(Pattern(ptr, col, shape), values)

    @classmethod
    def identity(cls, size: int, device: torch.device) -> Csr:
        ptr = torch.arange(size + 1, dtype=torch.int32, device=device)
        pattern = Pattern(ptr, ptr[:-1], (size, size))
        return cls(pattern, torch.ones(size, device=device), symmetric=True)

    @classmethod
    def from_scipy(cls, matrix: Any) -> Csr:
        """A float32 copy of a SciPy matrix or a NumPy array."""
        matrix = scipy.sparse.csr_array(matrix)
        _check_entries(matrix.nnz)
        ptr = torch.tensor(matrix.indptr, dtype=torch.int32)
        col = torch.tensor(matrix.indices, dtype=torch.int32)
        shape = (int(matrix.shape[0]), int(matrix.shape[1]))
        return cls(Pattern(ptr, col, shape), torch.tensor(matrix.data, dtype=torch.float32))

    @classmethod
    def from_dense(cls, matrix: Tensor) -> Csr:
        """The entries of an [R, C] matrix that are not 0."""
        row, col = matrix.nonzero(as_tuple=True)
        num_rows, num_columns = matrix.shape
        return cls.of(row, col, matrix[row, col], (num_rows, num_columns))

    def to_scipy(self) -> scipy.sparse.csr_array:
        """On the CPU, the result shares this matrix's memory: copy it before changing it."""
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
        """The number of stored entries."""
        return len(self.values)

    @property
    def device(self) -> torch.device:
        return self.values.device

    def to(self, device: torch.device) -> Csr:
        pattern = Pattern(self.pattern.ptr.to(device), self.pattern.col.to(device), self.shape)
        return Csr(pattern, self.values.to(device), self.symmetric)

    def with_values(self, values: Tensor, symmetric: bool = False) -> Csr:
        """The same pattern with [nnz] other values."""
        return Csr(self.pattern, values, symmetric)

    def row_sums(self) -> Tensor:
        return (self @ self.values.new_ones(self.shape[1], 1)).squeeze(1)

    def scale_rows(self, factors: Tensor) -> Csr:
        """Each row times its own of the [R] `factors`."""
        return self.with_values(self.values * self.pattern.per_entry(factors))

    def __getitem__(self, rows: Tensor) -> Csr:
        """[B] row numbers -> the [B, C] matrix of those rows."""
        _, places = self.pattern.entries(rows)
        ptr = offsets(self.pattern.sizes.index_select(0, rows))
        col = self.pattern.col.index_select(0, places)
        pattern = Pattern(ptr, col, (len(rows), self.shape[1]))
        return Csr(pattern, self.values.index_select(0, places))

    def transposed(self) -> Csr:
        """The [C, R] transpose, with sorted rows."""
        return Csr.of(self.pattern.col, self.pattern.row, self.values, self.shape[::-1])

    def only(self, mask: Tensor) -> Csr:
        """The matrix with just the entries in an [nnz] mask."""
        kept = places_of(mask)
        ptr = count_at_most(kept, self.pattern.ptr.long() - 1).int()
        pattern = Pattern(ptr, self.pattern.col.index_select(0, kept), self.shape)
        return Csr(pattern, self.values.index_select(0, kept))

    def rows(self, span: slice) -> Csr:
        """Consecutive rows, which share this matrix's entries."""
        ptr = self.pattern.ptr[span.start : span.stop + 1]
        return self._block(ptr, int(ptr[0]), int(ptr[-1]))

    def split(self, height: int) -> Iterator[Csr]:
        """All `rows`, up to `height` at a time. It waits for a GPU only once."""
        ptr = self.pattern.ptr
        firsts = range(0, self.shape[0], height)
        bounds = [*ptr[:-1:height].tolist(), self.nnz]
        for first, (start, stop) in zip(firsts, pairwise(bounds), strict=True):
            yield self._block(ptr[first : first + height + 1], start, stop)

    def _block(self, ptr: Tensor, start: int, stop: int) -> Csr:
        """The rows with this part of `ptr`, which runs from `start` to `stop`."""
        pattern = Pattern(ptr - start, self.pattern.col[start:stop], (len(ptr) - 1, self.shape[1]))
        return Csr(pattern, self.values[start:stop])

    def without_empty_rows(self) -> tuple[Tensor, Csr]:
        """The [K] rows that hold an entry, and the [K, C] matrix of those."""
        filled = self.pattern.sizes.nonzero().squeeze(1)
        ptr = torch.cat([self.pattern.ptr.index_select(0, filled), self.pattern.ptr[-1:]])
        return filled, Csr(
            Pattern(ptr, self.pattern.col, (len(filled), self.shape[1])), self.values
        )

    def without_empty_columns(self) -> tuple[Tensor, Csr]:
        """The [K] columns that hold an entry, and the [R, K] matrix of those."""
        is_filled = self.pattern.col.new_zeros(self.shape[1])
        is_filled.index_fill_(0, self.pattern.col.long(), 1)
        filled = is_filled.nonzero().squeeze(1)
        new_numbers = is_filled.cumsum(0, dtype=torch.int32) - 1
        col = new_numbers.index_select(0, self.pattern.col)
        return filled, Csr(
            Pattern(self.pattern.ptr, col, (self.shape[0], len(filled))), self.values
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        """[C, D] -> [R, D]."""
        if dense.requires_grad and torch.is_grad_enabled():
            return _Product.apply(dense, self)
        return self.pattern.multiply(self.values, dense)

    @cached_property
    def _stacked_transposes(self) -> Csr:
        pattern, order = self.pattern.stacked_transposes
        return Csr(pattern, self.values.index_select(0, order))

    def transposed_product(self, dense: Tensor) -> Tensor:
        """Aᵀ times an [R, D] matrix: [C, D]."""
        if self.symmetric:
            return self @ dense
        if not self.nnz:
            return dense.new_zeros(self.shape[1], dense.shape[1])
        blocks = (self._stacked_transposes @ dense).view(-1, self.shape[1], dense.shape[1])
        return blocks.sum(0) if len(blocks) > 1 else blocks[0]


def stacked(blocks: Sequence[Csr]) -> Csr:
    """One or more matrices with the same number of columns, each below the one before."""
    if len(blocks) == 1:
        return blocks[0]
    _check_entries(sum(block.nnz for block in blocks))
    sizes = torch.cat([block.pattern.sizes for block in blocks])
    col = torch.cat([block.pattern.col for block in blocks])
    pattern = Pattern(offsets(sizes), col, (len(sizes), blocks[0].shape[1]))
    return Csr(pattern, torch.cat([block.values for block in blocks]))


class _Product(torch.autograd.Function):
    """A X for a constant sparse A. With G the gradient of the product, that of X is Aᵀ G."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: Csr) -> Tensor:
        ctx.matrix = matrix
        return matrix @ dense

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.transposed_product(grad), None
