"""Dense building blocks, each a faster equal of its torch namesake."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from lp_bench.errors import number
from lp_bench.graph import Csr, Features

_CONVOLUTION_WORK = 2**24


def dense_product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """X W + b. As a 1 x 1 convolution it runs in oneDNN, which on AMD CPUs is twice as fast."""
    rows = len(x)
    if x.is_cpu and weight.shape[1] > 1 and rows * weight.numel() >= _CONVOLUTION_WORK:
        image = x.reshape(1, rows, 1, -1).permute(0, 3, 1, 2)
        out = nn.functional.conv2d(image, weight.T[:, :, None, None], bias)
        return out.permute(0, 2, 3, 1).reshape(rows, -1)
    return x @ weight if bias is None else torch.addmm(bias, x, weight)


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
        layers += [nn.ReLU(), Dropout(dropout), Linear(inputs, outputs)]
    return nn.Sequential(*layers[2:])
