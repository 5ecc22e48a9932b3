"""Dense building blocks that also take sparse inputs."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from lp_bench.checks import number
from lp_bench.graph import Csr, Features
from lp_bench.nn import fast_paths
from lp_bench.nn.fast_paths import BYTE_VALUES, dense_product


class Linear(nn.Module):
    """X W + b for a dense or sparse [R, inputs] X.

    W is stored as [inputs, outputs], as the sparse kernel needs. It starts as torch's `Linear` does,
    or with `glorot` as PyG's `GCNConv` does.
    """

    def __init__(self, inputs: int, outputs: int, bias: bool = True, glorot: bool = False) -> None:
        super().__init__()
        bound = (6 / (inputs + outputs)) ** 0.5 if glorot else inputs**-0.5
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        first_bias = torch.zeros(outputs)
        if not glorot:
            first_bias.uniform_(-bound, bound)
        self.bias = nn.Parameter(first_bias) if bias else None
        #: If `Centring` sets this [inputs] c, the layer computes (X - c) W + b.
        self.centre: nn.Parameter | None = None

    @property
    def shift(self) -> Tensor | None:
        """What is added to X W, if anything: b - c W."""
        if self.centre is None:
            return self.bias
        at_centre = self.centre @ self.weight
        return -at_centre if self.bias is None else self.bias - at_centre

    def product(self, x: Features) -> Tensor:
        """X W alone."""
        if isinstance(x, Csr):
            return x @ self.weight
        return dense_product(x.to(self.weight.dtype), self.weight)

    def add_bias_(self, product: Tensor) -> Tensor:
        """Add the `shift` to an [R, outputs] tensor in place, and return that tensor."""
        shift = self.shift
        return product if shift is None else product.add_(shift)

    def forward(self, x: Features) -> Tensor:
        if isinstance(x, Csr):
            return self.add_bias_(x @ self.weight)
        return dense_product(x.to(self.weight.dtype), self.weight, self.shift)


class Dropout(nn.Module):
    """Dropout of dense or sparse values. `rate` is rounded to a multiple of 1/256.

    `name` is the setting that an error for a wrong rate names.
    """

    def __init__(self, rate: float, name: str = "model.dropout") -> None:
        super().__init__()
        rate = number(name, rate, zero=True, below=1)
        #: A value is dropped if its random byte is below this.
        self.threshold = min(round(BYTE_VALUES * rate), BYTE_VALUES - 1)

    def forward(self, x: Features) -> Features:
        if not self.training or self.threshold == 0:
            return x
        if isinstance(x, Csr):
            return x.with_values(x.values * self.mask(x.values))
        return x * self.mask(x)

    def mask(self, like: Tensor) -> Tensor:
        """Factors in the shape of `like`: 0 to drop a value, and 1 / (1 - rate) to keep it."""
        kept = fast_paths.random_bytes(like).ge_(self.threshold)
        return kept.mul_(BYTE_VALUES / (BYTE_VALUES - self.threshold))


def mlp(widths: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """Linear layers from `widths[0]` to `widths[-1]`, with ReLU and dropout between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        if layers:
            layers += [nn.ReLU(inplace=True), Dropout(dropout)]
        layers.append(Linear(inputs, outputs))
    return nn.Sequential(*layers)
