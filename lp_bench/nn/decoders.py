"""Decoders. forward(z [N, H], pairs) gives [P] logits.

Only `DirectedDecoder` tells (u, v) from (v, u).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lp_bench.checks import choice
from lp_bench.errors import require
from lp_bench.graph import Pairs
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.nn.gradients import with_gradients
from lp_bench.nn.layers import Linear, mlp

#: The memory that the MLP decoder needs for a pair, for each column of the nodes' vectors.
BYTES_PER_COLUMN = 48
_INNER_PRODUCT_WEIGHT = 0.05


class Term(NamedTuple):
    """A part of the loss: a mean over [A] anchors, each paired with its row of [A, C] `others`.

    Where the pairs of a row do not share their first node, `anchors` is [A, C] as well.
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
        repeated_anchors = self.anchors.view(len(self.others), -1).expand_as(self.others)
        return torch.stack([repeated_anchors, self.others]).flatten(1)

    def value(self, logits: Tensor) -> Tensor:
        """The weighted loss, given the [A C] logits of `pairs`."""
        return self.weight * self.loss(logits.view_as(self.others), self.targets)


def sources_and_targets(z: Tensor) -> tuple[Tensor, Tensor]:
    """[N, H] vectors of a model that tells direction -> their [N, H / 2] halves s and t."""
    sources, targets = z.chunk(2, dim=1)
    return sources, targets


class BilinearDecoder(nn.Module, ABC):
    """A decoder whose logits for all pairs are one matrix product."""

    chunk_size = 2**22

    @abstractmethod
    def factors(self, sources: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The [N, H] vectors of the two ends -> [N, H] S and T, where S Tᵀ holds the logits."""

    def loss(self, z: Tensor, terms: Iterable[Term]) -> Tensor:
        """The sum of the terms, for [N, H] vectors."""
        first, *others = [term.value(self(z, Pairs(term.pairs(), len(z)))) for term in terms]
        return sum(others, start=first)


class DotDecoder(BilinearDecoder):
    """<z_u, z_v>."""

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        return pairs.dot(z)

    def factors(self, sources: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return sources, targets


class SignedDecoder(BilinearDecoder):
    """<a_u, a_v> - <b_u, b_v>, where z = [a, b].

    A plain inner product cannot link two groups without also linking each group to itself.
    """

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        attracting, repelling = z.tensor_split(2, dim=1)
        return pairs.dot(attracting.contiguous()) - pairs.dot(repelling.contiguous())

    def factors(self, sources: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        attracting, repelling = sources.tensor_split(2, dim=1)
        return torch.cat([attracting, -repelling], dim=1), targets


class MlpDecoder(nn.Module):
    """An MLP of this many `layers` on z_u * z_v. One layer is an inner product with weights."""

    chunk_size = 2**12

    def __init__(self, width: int, dropout: float, layers: int = 2) -> None:
        super().__init__()
        self.mlp = mlp([width] * layers + [1], dropout)

    @torch.no_grad()
    def lean_to_inner_product(self) -> None:
        """Shift the starting weights so that the score rises with <z_u, z_v>.

        Each unit of the first layer gets that sum, with the sign that the later layers give it.
        """
        first, *later = [layer for layer in self.mlp if isinstance(layer, Linear)]
        effects = torch.ones(1, 1)
        for layer in reversed(later):
            effects = layer.weight @ effects
        first.weight.add_(effects.sign().T, alpha=_INNER_PRODUCT_WEIGHT)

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
        most_pairs = items_at_once(z.device, self.chunk_size, BYTES_PER_COLUMN * z.shape[1])
        for term in terms:
            for piece in term.pieces(most_pairs):
                total += self._add_gradients(piece, z.detach(), z_grad, parameter_grads)
        return with_gradients(total, [z, *parameters], [z_grad, *parameter_grads])

    def _add_gradients(
        self, piece: Term, z: Tensor, z_grad: Tensor, parameter_grads: list[Tensor]
    ) -> Tensor:
        """Add a term's gradients to those so far, and return its value."""
        anchors = piece.anchors.flatten()
        others = piece.others.flatten()
        rows = len(piece.others)
        z_anchors = z.index_select(0, anchors).view(rows, -1, z.shape[1])  # [A, 1 or C, H]
        z_others = z.index_select(0, others).view(*piece.others.shape, -1)  # [A, C, H]
        product = (z_anchors * z_others).requires_grad_()
        value = piece.value(self.mlp(product.flatten(0, 1)).float())
        product_grad, *own_grads = torch.autograd.grad(value, [product, *self.parameters()])
        # Each factor's gradient is the product's times the other factor. Both reuse their memory.
        anchor_grads = z_others.mul_(product_grad).sum_to_size(z_anchors.shape)
        z_grad.index_add_(0, anchors, anchor_grads.flatten(0, 1))
        z_grad.index_add_(0, others, product_grad.mul_(z_anchors).flatten(0, 1))
        for so_far, grad in zip(parameter_grads, own_grads, strict=True):
            so_far += grad
        return value.detach()


class DirectedDecoder(nn.Module):
    """`inner` on s_u and t_v for the link u → v, where z = [s, t] (Kollias et al., 2022).

    It reads z as [2N, H / 2], where row 2u is s_u and row 2v + 1 is t_v, so nothing is copied.
    """

    def __init__(self, inner: BilinearDecoder | MlpDecoder) -> None:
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


def is_bilinear(decoder: nn.Module) -> bool:
    """Whether the decoder has `factors`."""
    if isinstance(decoder, DirectedDecoder):
        return is_bilinear(decoder.inner)
    return isinstance(decoder, BilinearDecoder)


def factors(decoder: Any, z: Tensor) -> tuple[Tensor, Tensor]:
    """[N, H] vectors -> matrices S and T, where S Tᵀ holds all of a bilinear decoder's logits."""
    if isinstance(decoder, DirectedDecoder):
        assert isinstance(decoder.inner, BilinearDecoder)
        return decoder.inner.factors(*sources_and_targets(z))
    return decoder.factors(z, z)


def make_decoder(
    name: str, width: int, dropout: float, directed: bool = False, layers: int = 2
) -> BilinearDecoder | MlpDecoder | DirectedDecoder:
    """The decoder that `model.decoder=name` asks for, on vectors of this `width`."""
    if not directed:
        return _symmetric_decoder(name, width, dropout, layers)
    require(
        width % 2 == 0,
        f"On a directed graph, half of a node's vector describes it as a source and half as a "
        f"target, and hidden={width} has no halves: use an even number.",
    )
    return DirectedDecoder(_symmetric_decoder(name, width // 2, dropout, layers))


def _symmetric_decoder(
    name: str, width: int, dropout: float, layers: int
) -> BilinearDecoder | MlpDecoder:
    match choice("model.decoder", name, ("dot", "signed", "mlp")):
        case "dot":
            return DotDecoder()
        case "signed":
            require(width > 1, "model.decoder=signed needs two columns or more: raise hidden.")
            return SignedDecoder()
    return MlpDecoder(width, dropout, layers)
