"""Node pairs, and the products of their nodes' vectors."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from lp_bench.errors import LPBenchError
from lp_bench.graph.kernels import fast_paths
from lp_bench.graph.kernels.sparse import Csr, Pattern, at_least_single

_GATHERED_CELLS = 2**24  # The most values of the nodes' vectors that are copied at once.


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
        chunk_size = max(_GATHERED_CELLS // max(first.shape[1], 1), 1)
        chunks = self.index.split(chunk_size, dim=1)
        return torch.cat([(first[u] * second[v]).sum(1) for u, v in chunks])

    def product(self, z: Tensor) -> Tensor:
        """[N, D] -> [P, D] elementwise products z_u * z_v."""
        return z.index_select(0, self.u) * z.index_select(0, self.v)

    @cached_property
    def _by_first_node(self) -> tuple[Pattern, Tensor]:
        return Pattern.of(self.u, self.v, (self.num_nodes, self.num_nodes))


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
