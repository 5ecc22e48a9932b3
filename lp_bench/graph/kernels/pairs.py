"""Node pairs, and the products of their nodes' vectors."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from lp_bench.errors import LPBenchError
from lp_bench.graph.kernels import fast_paths
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.sparse import Csr, Pattern, at_least_single

_GATHERED_CELLS = 2**19  # The values of the nodes' vectors that a CPU copies at once.
_CELL_BYTES = 16  # Both ends, their product and a gradient, in float32.


class Pairs:
    """[2, P] node pairs that a model scores together. `u` and `v` are the two rows of `index`."""

    def __init__(self, index: Tensor, num_nodes: int) -> None:
        self.index = index
        self.num_nodes = num_nodes
        self.u, self.v = index

    def __len__(self) -> int:
        return self.index.shape[1]

    def dot(self, z: Tensor) -> Tensor:
        """[N, D] -> [P] inner products <z_u, z_v>."""
        z = at_least_single(z)
        if torch.is_grad_enabled():
            return _Dot.apply(z, self)
        return self.cross(z, z)

    def cross(self, first: Tensor, second: Tensor) -> Tensor:
        """Two [N, D] matrices -> [P] inner products <first_u, second_v>, without gradients."""
        if (
            first.shape != second.shape or len(first) != self.num_nodes
        ):  # The kernel checks nothing.
            raise LPBenchError(
                f"Inner products need a row for each of the {self.num_nodes:,} nodes, and got the "
                f"shapes {list(first.shape)} and {list(second.shape)}: mend the model or the view."
            )
        first = first.detach()
        second = second.detach()
        fits_sparse_matrix = len(self) <= self.num_nodes**2
        if not (first.is_cpu and fits_sparse_matrix):
            return self.gathered_cross(first, second)
        pattern, order = self._by_first_node
        products = fast_paths.sampled_products(pattern.ptr, pattern.col, first, second)
        return torch.empty_like(products).scatter_(0, order, products)

    def gathered_cross(self, first: Tensor, second: Tensor) -> Tensor:
        """`cross` on any device, from copies of a bounded number of rows at a time."""
        chunks = self.index.split(_gathered_rows(first), dim=1)
        return torch.cat([(first[u] * second[v]).sum(1) for u, v in chunks])

    def product(self, z: Tensor) -> Tensor:
        """[N, D] -> [P, D] elementwise products z_u * z_v."""
        if z.requires_grad and torch.is_grad_enabled():
            return _Product.apply(z, self)
        return z.index_select(0, self.u).mul_(z.index_select(0, self.v))

    @cached_property
    def _by_first_node(self) -> tuple[Pattern, Tensor]:
        return Pattern.of(self.u, self.v, (self.num_nodes, self.num_nodes))


def _gathered_rows(z: Tensor) -> int:
    """How many rows of an [N, D] matrix to copy at once."""
    cells = items_at_once(z.device, _GATHERED_CELLS, _CELL_BYTES)
    return max(cells // max(z.shape[1], 1), 1)


class _Product(torch.autograd.Function):
    """z_u * z_v. It keeps no [P, D] copies of the factors, and gathers them again for the gradient."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, pairs: Pairs) -> Tensor:
        ctx.pairs = pairs
        ctx.save_for_backward(z)
        products = z.index_select(0, pairs.u)
        size = _gathered_rows(z)
        for part, v in zip(products.split(size), pairs.v.split(size), strict=True):
            part *= z.index_select(0, v)
        return products

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (z,) = ctx.saved_tensors
        z_grad = torch.zeros_like(z)
        size = _gathered_rows(z)
        for part, (u, v) in zip(grad.split(size), ctx.pairs.index.split(size, dim=1), strict=True):
            z_grad.index_add_(0, u, z.index_select(0, v).mul_(part))
            z_grad.index_add_(0, v, z.index_select(0, u).mul_(part))
        return z_grad, None


class _Dot(torch.autograd.Function):
    """Z Zᵀ sampled at the pairs. With G the pairs' gradients, Z's gradient is (G + Gᵀ) Z."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, pairs: Pairs) -> Tensor:
        ctx.pairs = pairs
        ctx.save_for_backward(z)
        return pairs.cross(z, z)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (z,) = ctx.saved_tensors
        ends = ctx.pairs.index.int()
        rows = ends.flatten()
        columns = ends.flip(0).flatten()
        both_ways = Csr.of(rows, columns, torch.cat([grad, grad]), (len(z), len(z)))
        return both_ways @ z, None
