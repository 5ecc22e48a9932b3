"""Node pairs, indexed so that their inner products need no gathered copies of the embeddings."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from lp_bench.graph.kernels.sparse import Csr, Pattern, at_least_single

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
warnings.filterwarnings("ignore", "Sparse invariant checks are implicitly disabled")


def pair_keys(pairs: Tensor, num_nodes: int) -> Tensor:
    """[2, ...] pairs -> one int64 per pair, the same for (u, v) and (v, u)."""
    u, v = pairs.long()
    return torch.minimum(u, v).mul_(num_nodes).add_(torch.maximum(u, v))


class Pairs:
    """[2, P] node pairs that a model scores together."""

    def __init__(self, index: Tensor, num_nodes: int) -> None:
        self.index, self.num_nodes = index, num_nodes
        self.u, self.v = index

    def __len__(self) -> int:
        return self.index.shape[1]

    def dot(self, z: Tensor) -> Tensor:
        """[N, D] -> [P] inner products <z_u, z_v>."""
        z = at_least_single(z)
        return _Dot.apply(z, self) if torch.is_grad_enabled() else self.cross(z, z)

    def cross(self, first: Tensor, second: Tensor) -> Tensor:
        """Two [N, D] matrices -> [P] inner products <first_u, second_v>, without gradients."""
        first, second = first.detach(), second.detach()
        if len(self) > self.num_nodes**2:  # More entries than a sparse matrix may hold.
            return (first[self.u] * second[self.v]).sum(1)
        pattern, order = self._by_first
        zeros = first.new_zeros(len(self))
        mask = torch.sparse_csr_tensor(
            pattern.ptr, pattern.col, zeros, pattern.shape, check_invariants=False
        )
        torch.sparse.sampled_addmm(mask, first, second.T, beta=0.0, out=mask)
        return torch.empty_like(zeros).scatter_(0, order, mask.values())

    def product(self, z: Tensor) -> Tensor:
        """[N, D] -> [P, D] elementwise products z_u * z_v."""
        return z.index_select(0, self.u) * z.index_select(0, self.v)

    @cached_property
    def _by_first(self) -> tuple[Pattern, Tensor]:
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
        (z,), ends = ctx.saved_tensors, ctx.pairs.index.int()
        shape = (z.shape[0], z.shape[0])
        return Csr.of(
            ends.flatten(), ends.flip(0).flatten(), torch.cat([grad, grad]), shape
        ) @ z, None
