"""Decoders. forward(z [N, H], pairs) gives [P] logits, the same for (u, v) and (v, u)."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lp_bench.checks import choice
from lp_bench.graph import Pairs
from lp_bench.nn.layers import all_inner_products, mlp


class Term(NamedTuple):
    """A part of the loss: a mean over [A] anchors, each paired with its row of [A, C] `others`.

    `loss` maps the logits of some rows, and the same rows of `targets`, to their mean loss.
    """

    anchors: Tensor
    others: Tensor
    targets: Tensor
    loss: Callable[[Tensor, Tensor], Tensor]
    weight: float = 1.0

    def pieces(self, pairs: int) -> Iterator["Term"]:
        rows = max(pairs // self.others.shape[1], 1)
        for parts in zip(*(part.split(rows) for part in self[:3]), strict=True):
            yield Term(*parts, self.loss, self.weight * len(parts[0]) / len(self.anchors))  # type: ignore[call-arg]

    def pairs(self) -> Tensor:
        return torch.stack([self.anchors[:, None].expand_as(self.others), self.others]).flatten(1)


def inner_products(z: Tensor, nodes: Tensor) -> Tensor:
    """[B] nodes -> [B, N] inner products with all nodes."""
    return all_inner_products(z[nodes], z)


class DotDecoder(nn.Module):
    """<z_u, z_v>."""

    chunk_size = 2**22

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        return pairs.dot(z)

    def loss(self, z: Tensor, terms: Iterable[Term]) -> Tensor:
        losses = [
            t.weight * t.loss(Pairs(t.pairs(), len(z)).dot(z).view_as(t.others), t.targets)
            for t in terms
        ]
        return sum(losses[1:], losses[0])


class MlpDecoder(nn.Module):
    """A two-layer MLP on z_u * z_v."""

    chunk_size = 2**12

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.mlp = mlp([width, width, 1], dropout)

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        return self.mlp(pairs.product(z)).squeeze(1)

    def loss(self, z: Tensor, terms: Iterable[Term]) -> Tensor:
        """Differentiates a chunk at a time, so memory does not grow with the number of pairs."""
        weights, fixed = list(self.parameters()), z.detach()
        grads, total = (
            [torch.zeros_like(x) for x in (z, *weights)],
            z.new_zeros((), dtype=torch.float32),
        )
        for piece in (piece for term in terms for piece in term.pieces(self.chunk_size)):
            others = piece.others.flatten()
            first = fixed.index_select(0, piece.anchors)[:, None]
            second = fixed.index_select(0, others).view(*piece.others.shape, -1)
            product = (first * second).requires_grad_()
            logits = self.mlp(product.flatten(0, 1)).view_as(piece.others)
            value = piece.weight * piece.loss(logits.float(), piece.targets)
            slope, *rest = torch.autograd.grad(value, [product, *weights])
            grads[0].index_add_(0, piece.anchors, second.mul_(slope).sum(1, dtype=z.dtype))
            grads[0].index_add_(0, others, slope.mul_(first).flatten(0, 1))
            for grad, part in zip(grads[1:], rest, strict=True):
                grad += part
            total += value.detach()
        return _Differentiated.apply(total, grads, z, *weights)


class _Differentiated(torch.autograd.Function):
    """A value whose gradients with respect to the inputs are already known."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, grads: list[Tensor], *inputs: Tensor) -> Tensor:
        ctx.grads = grads
        return value.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(grad * scale for grad in ctx.grads)


def make_decoder(name: str, width: int, dropout: float) -> DotDecoder | MlpDecoder:
    if choice("model.decoder", name, ("dot", "mlp")) == "dot":
        return DotDecoder()
    return MlpDecoder(width, dropout)
