"""Losses that work out their own gradients, a chunk at a time, so that memory stays bounded."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def with_gradients(value: Tensor, inputs: Sequence[Tensor], grads: Sequence[Tensor]) -> Tensor:
    """The scalar `value`, joined to autograd's graph, given its gradient for each of the `inputs`."""
    return _Differentiated.apply(value, grads, *inputs)


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, grads: Sequence[Tensor], *inputs: Tensor) -> Tensor:
        ctx.grads = grads
        return value.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(grad * scale for grad in ctx.grads)
