"""Dense building blocks, each a faster equal of its torch namesake."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

from lp_bench.checks import number
from lp_bench.graph import Csr, Features

_CONVOLUTION_WORK = 2**24
_TILE = 128
_DILATION = 2  # No effect on a 1 x 1 kernel, but without it torch avoids oneDNN on one thread.


def _image(rows: Tensor, height: int) -> Tensor:
    """[R, C] rows as the pixels of channels-last images, without a copy."""
    return rows.view(-1, height, 1, rows.shape[1]).permute(0, 3, 1, 2)


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """[R, I] x [O, I] -> [R, O]."""
    out = nn.functional.conv2d(
        _image(x, len(x)), weight[:, :, None, None], bias, dilation=_DILATION
    )
    return out.permute(0, 2, 3, 1).reshape(len(x), -1)


class _Convolved(torch.autograd.Function):
    """X W + b as a 1 x 1 convolution. That runs in oneDNN, twice as fast as MKL on AMD CPUs."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _convolve(x, weight.T, bias).detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needs, grad = ctx.saved_tensors, ctx.needs_input_grad, grad.contiguous()
        whole = len(x) // _TILE * _TILE  # oneDNN is slow unless the rows divide into tiles.
        tiled = conv2d_weight(
            _image(x[:whole], _TILE),
            (*weight.T.shape, 1, 1),
            _image(grad[:whole], _TILE),
            dilation=_DILATION,
        )
        return (
            _convolve(grad, weight) if needs[0] else None,
            torch.addmm(tiled[:, :, 0, 0].T, x[whole:].T, grad[whole:]),
            grad.sum(0) if needs[2] else None,
        )


def _convolvable(x: Tensor, outputs: int) -> bool:
    large = outputs > 1 and x.numel() * outputs >= _CONVOLUTION_WORK
    return large and x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def dense_product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if len(x) >= _TILE and _convolvable(x, weight.shape[1]):
        return _Convolved.apply(x.contiguous(), weight, bias)
    return x @ weight if bias is None else torch.addmm(bias, x, weight)


def all_inner_products(few: Tensor, many: Tensor) -> Tensor:
    """[B, D] x [N, D] -> [B, N], in the memory order that needs no copy of `many`."""
    return _convolve(many.contiguous(), few).T if _convolvable(many, len(few)) else few @ many.T


class Linear(nn.Module):
    """X W + b for dense or sparse X. W is stored as [inputs, outputs], as the sparse kernel needs."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True, glorot: bool = False) -> None:
        super().__init__()
        bound = (6 / (inputs + outputs)) ** 0.5 if glorot else inputs**-0.5
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        start = torch.zeros(outputs) if glorot else torch.empty(outputs).uniform_(-bound, bound)
        self.bias = nn.Parameter(start) if bias else None

    def product(self, x: Features) -> Tensor:
        """X W alone."""
        if isinstance(x, Csr):
            return x @ self.weight
        return dense_product(x.to(self.weight.dtype), self.weight)

    def shift(self, fresh: Tensor) -> Tensor:
        """Add the bias, in place."""
        return fresh if self.bias is None else fresh.add_(self.bias)

    def forward(self, x: Features) -> Tensor:
        if isinstance(x, Csr):
            return self.shift(x @ self.weight)
        return dense_product(x.to(self.weight.dtype), self.weight, self.bias)


class Dropout(nn.Module):
    """Dropout from one random byte per value, 20x faster on the CPU. Rates round to 1/256."""

    def __init__(self, rate: float, name: str = "model.dropout") -> None:
        super().__init__()
        self.threshold = min(round(256 * number(name, rate, zero=True, below=1)), 255)

    def forward(self, x: Features) -> Features:
        if not (self.training and self.threshold):
            return x
        if isinstance(x, Csr):
            return x.with_values(x.values * self.mask(x.values))
        return x * self.mask(x)

    def mask(self, like: Tensor) -> Tensor:
        words = like.new_empty(-(-like.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
        noise = words.view(torch.uint8)[: like.numel()].view(like.shape).to(like.dtype)
        return noise.ge_(self.threshold).mul_(256 / (256 - self.threshold))


def mlp(widths: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """Linear layers with ReLU and dropout between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.ReLU(inplace=True), Dropout(dropout), Linear(inputs, outputs)]
    return nn.Sequential(*layers[2:])
