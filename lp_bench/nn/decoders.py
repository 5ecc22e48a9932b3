"""Decoders. forward(z [N, H], pairs) gives [P] logits.

Only `DirectedDecoder` tells (u, v) from (v, u).
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lp_bench.checks import choice
from lp_bench.errors import require
from lp_bench.graph import Pairs
from lp_bench.nn.fast_paths import all_inner_products
from lp_bench.nn.layers import mlp


class Term(NamedTuple):
    """A part of the loss: a mean over [A] anchors, each paired with its row of [A, C] `others`.

    `loss` maps the logits of some rows, and the same rows of `targets`, to their mean loss.
    """

    anchors: Tensor
    others: Tensor
    targets: Tensor
    loss: Callable[[Tensor, Tensor], Tensor]
    weight: float = 1.0

    def pieces(self, most_pairs: int) -> Iterator["Term"]:
        """Terms of whole rows, with about `most_pairs` pairs each, that add up to this one."""
        step = max(most_pairs // self.others.shape[1], 1)
        for start in range(0, len(self.anchors), step):
            rows = slice(start, start + step)
            anchors = self.anchors[rows]
            weight = self.weight * len(anchors) / len(self.anchors)
            yield Term(anchors, self.others[rows], self.targets[rows], self.loss, weight)

    def pairs(self) -> Tensor:
        """[2, A C] pairs, row by row."""
        repeated_anchors = self.anchors[:, None].expand_as(self.others)
        return torch.stack([repeated_anchors, self.others]).flatten(1)

    def value(self, logits: Tensor) -> Tensor:
        """The weighted loss, given the [A C] logits of `pairs`."""
        return self.weight * self.loss(logits.view_as(self.others), self.targets)


def inner_products(z: Tensor, nodes: Tensor) -> Tensor:
    """[N, H] vectors and [B] nodes -> [B, N] inner products with all nodes."""
    return all_inner_products(z[nodes], z)


def sources_and_targets(z: Tensor) -> tuple[Tensor, Tensor]:
    """[N, H] vectors of a model that tells direction -> their [N, H / 2] halves s and t."""
    sources, targets = z.chunk(2, dim=1)
    return sources, targets


class DotDecoder(nn.Module):
    """<z_u, z_v>."""

    chunk_size = 2**22

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        return pairs.dot(z)

    def loss(self, z: Tensor, terms: Iterable[Term]) -> Tensor:
        """The sum of the terms, for [N, H] vectors."""
        first, *others = [term.value(Pairs(term.pairs(), len(z)).dot(z)) for term in terms]
        return sum(others, start=first)


class MlpDecoder(nn.Module):
    """A two-layer MLP on z_u * z_v."""

    chunk_size = 2**12

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.mlp = mlp([width, width, 1], dropout)

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        return self.mlp(pairs.product(z)).squeeze(1)

    def loss(self, z: Tensor, terms: Iterable[Term]) -> Tensor:
        """The sum of the terms, for [N, H] vectors.

        It is differentiated a chunk at a time, so memory does not grow with the number of pairs.
        """
        parameters = list(self.parameters())
        z_grad = torch.zeros_like(z)
        parameter_grads = [torch.zeros_like(parameter) for parameter in parameters]
        total = z.new_zeros((), dtype=torch.float32)
        for term in terms:
            for piece in term.pieces(self.chunk_size):
                total += self._add_gradients(piece, z.detach(), z_grad, parameter_grads)
        return _Differentiated.apply(total, [z_grad, *parameter_grads], z, *parameters)

    def _add_gradients(
        self, piece: Term, z: Tensor, z_grad: Tensor, parameter_grads: list[Tensor]
    ) -> Tensor:
        """Add a term's gradients to those so far, and return its value."""
        others = piece.others.flatten()
        z_anchors = z.index_select(0, piece.anchors)[:, None]  # [A, 1, H]
        z_others = z.index_select(0, others).view(*piece.others.shape, -1)  # [A, C, H]
        product = (z_anchors * z_others).requires_grad_()
        value = piece.value(self.mlp(product.flatten(0, 1)).float())
        product_grad, *own_grads = torch.autograd.grad(value, [product, *self.parameters()])
        # Each factor's gradient is the product's times the other factor. Both reuse their memory.
        z_grad.index_add_(0, piece.anchors, z_others.mul_(product_grad).sum(1, dtype=z.dtype))
        z_grad.index_add_(0, others, product_grad.mul_(z_anchors).flatten(0, 1))
        for so_far, grad in zip(parameter_grads, own_grads, strict=True):
            so_far += grad
        return value.detach()


class _Differentiated(torch.autograd.Function):
    """A value whose gradients with respect to the inputs are already known."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, grads: list[Tensor], *inputs: Tensor) -> Tensor:
        ctx.grads = grads
        return value.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(grad * scale for grad in ctx.grads)


class DirectedDecoder(nn.Module):
    """`inner` on s_u and t_v for the link u → v, where z = [s, t] (Kollias et al., 2022).

    It reads z as [2N, H / 2], where row 2u is s_u and row 2v + 1 is t_v, so nothing is copied.
    """

    def __init__(self, inner: DotDecoder | MlpDecoder) -> None:
        super().__init__()
        self.inner = inner
        self.chunk_size = inner.chunk_size

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        rows = torch.stack([2 * pairs.u, 2 * pairs.v + 1])
        return self.inner(_halves_as_rows(z), Pairs(rows, 2 * len(z)))

    def loss(self, z: Tensor, terms: Iterable[Term]) -> Tensor:
        """The sum of the terms, whose anchors are the sources."""
        on_rows = (
            term._replace(anchors=2 * term.anchors, others=2 * term.others + 1) for term in terms
        )
        return self.inner.loss(_halves_as_rows(z), on_rows)


def _halves_as_rows(z: Tensor) -> Tensor:
    return z.reshape(2 * len(z), -1)


def make_decoder(
    name: str, width: int, dropout: float, directed: bool = False
) -> DotDecoder | MlpDecoder | DirectedDecoder:
    """The decoder that `model.decoder=name` asks for, on vectors of this `width`."""
    if not directed:
        return _symmetric_decoder(name, width, dropout)
    require(
        width % 2 == 0,
        f"On a directed graph, half of a node's vector describes it as a source and half as a "
        f"target, and hidden={width} has no halves: use an even number.",
    )
    return DirectedDecoder(_symmetric_decoder(name, width // 2, dropout))


def _symmetric_decoder(name: str, width: int, dropout: float) -> DotDecoder | MlpDecoder:
    if choice("model.decoder", name, ("dot", "mlp")) == "dot":
        return DotDecoder()
    return MlpDecoder(width, dropout)
