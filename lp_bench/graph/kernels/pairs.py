"""Node pairs, indexed so that their inner products need no gathered copies of the embeddings."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from lp_bench.graph.kernels.indexing import ascending
from lp_bench.graph.kernels.sparse import Csr, Pattern, at_least_single

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
warnings.filterwarnings("ignore", "Sparse invariant checks are implicitly disabled")


def pair_keys(pairs: Tensor, num_nodes: int) -> Tensor:
    """[2, ...] pairs -> one int64 per pair, the same for (u, v) and (v, u)."""
    u, v = pairs.long()
    return torch.minimum(u, v).mul_(num_nodes).add_(torch.maximum(u, v))


def key_pairs(keys: Tensor, num_nodes: int) -> Tensor:
    u = keys // num_nodes
    return torch.stack([u, keys - u * num_nodes])


def distinct_pairs(pairs: Tensor, num_nodes: int) -> Tensor:
    """Each unordered pair once, as sorted (u, v) with u <= v."""
    return key_pairs(ascending(pair_keys(pairs, num_nodes)).unique_consecutive(), num_nodes)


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


class PairSet:
    """Pairs prepared for scoring without gradients: lower node first, in bounded chunks.

    With `distinct`, each pair is scored once however often it occurs.
    """

    def __init__(self, pairs: Tensor, num_nodes: int, distinct: bool = True) -> None:
        self.num_nodes, self.inverse = num_nodes, None
        if distinct:
            keys, self.inverse = pair_keys(pairs, num_nodes).unique(return_inverse=True)
            self.index = key_pairs(keys, num_nodes)
        else:
            self.index, (u, v) = pairs.new_empty(pairs.shape, dtype=torch.int64), pairs.long()
            torch.minimum(u, v, out=self.index[0])
            torch.maximum(u, v, out=self.index[1])
        self._chunks: dict[int, list[Pairs]] = {}

    def scores(self, score: Callable[[Pairs], Tensor], chunk_size: int) -> Tensor:
        if not self.index.numel():
            return torch.empty(0, device=self.index.device)
        if chunk_size not in self._chunks:
            parts = self.index.split(chunk_size, dim=1)
            self._chunks[chunk_size] = [Pairs(part, self.num_nodes) for part in parts]
        scores = at_least_single(torch.cat([score(chunk) for chunk in self._chunks[chunk_size]]))
        return scores if self.inverse is None else scores.take(self.inverse)
