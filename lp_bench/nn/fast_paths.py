"""Faster equals of plain torch layers. Each says what it replaces and what it saves.

A figure is how much longer a job takes with the plain operation, in CPU time on one thread of an
AMD EPYC. `benchmarks/fast_paths.py` measures them. The sparse tricks are in
`lp_bench.graph.kernels.fast_paths`.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

BYTE_VALUES = 256
_CONVOLUTION_WORK = 2**24  # Multiply-adds. Below this, setting a convolution up costs too much.
_TILE = 128  # oneDNN's gradient of the weights is slow unless the rows divide into such tiles.
_DILATION = 2  # No effect on a 1 x 1 kernel, but without it torch avoids oneDNN on one thread.


def convolution_pays(x: Tensor, outputs: int) -> bool:
    """Whether to multiply an [R, I] `x` by an [I, outputs] matrix as a 1 x 1 convolution.

    Torch runs a matrix product in MKL and a convolution in oneDNN, which is about twice as fast on
    AMD's processors. Without oneDNN, the plain product is the faster one.

    Without it: +27% for `sgcn` on Photo.
    """
    large = outputs > 1 and x.numel() * outputs >= _CONVOLUTION_WORK
    plain_floats = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    has_onednn = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    return large and plain_floats and bool(has_onednn)


def dense_product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """X W + b: [R, I] times [I, O], plus [O] if it is given."""
    if len(x) >= _TILE and convolution_pays(x, weight.shape[1]):
        return _ConvolvedProduct.apply(x.contiguous(), weight, bias)
    if bias is None:
        return x @ weight
    return torch.addmm(bias, x, weight)


def all_inner_products(few: Tensor, many: Tensor) -> Tensor:
    """[B, D] and [N, D] -> [B, N], in the memory order that needs no copy of `many`."""
    if convolution_pays(many, len(few)):
        return _convolve(many.contiguous(), few).T
    return few @ many.T


def _as_images(rows: Tensor, height: int) -> Tensor:
    """[R, C] rows as the pixels of channels-last images that are one pixel wide, without a copy."""
    return rows.view(-1, height, 1, rows.shape[1]).permute(0, 3, 1, 2)


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """[R, I] and [O, I] -> [R, O]."""
    kernel = weight[:, :, None, None]
    image = nn.functional.conv2d(_as_images(x, len(x)), kernel, bias, dilation=_DILATION)
    return image.permute(0, 2, 3, 1).reshape(len(x), -1)


def _weight_gradient(x: Tensor, grad: Tensor) -> Tensor:
    """Xᵀ G for [R, I] and [R, O]: a convolution for whole tiles, and a product for the other rows."""
    tiled = len(x) // _TILE * _TILE
    kernel_shape = (grad.shape[1], x.shape[1], 1, 1)
    kernel = conv2d_weight(
        _as_images(x[:tiled], _TILE),
        kernel_shape,
        _as_images(grad[:tiled], _TILE),
        dilation=_DILATION,
    )
    return torch.addmm(kernel[:, :, 0, 0].T, x[tiled:].T, grad[tiled:])


class _ConvolvedProduct(torch.autograd.Function):
    """X W + b and its gradients, as convolutions."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _convolve(x, weight.T, bias).detach()  # Detached, as a view may not change in place.

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        x_needs_grad, _, bias_needs_grad = ctx.needs_input_grad
        grad = grad.contiguous()
        x_grad = _convolve(grad, weight) if x_needs_grad else None
        bias_grad = grad.sum(0) if bias_needs_grad else None
        return x_grad, _weight_gradient(x, grad), bias_grad


def random_bytes(like: Tensor) -> Tensor:
    """Uniform whole numbers from 0 to 255, with the shape, type and device of `like`.

    Dropout compares them with its rate. That replaces a draw for each value with one 64-bit draw
    for every eight.

    Without it: +8% for `teacher` on Cora.
    """
    words = like.new_empty(math.ceil(like.numel() / 8), dtype=torch.int64)
    words.random_(torch.iinfo(torch.int64).min, None)
    return words.view(torch.uint8)[: like.numel()].view(like.shape).to(like.dtype)


def tanh(x: Tensor) -> Tensor:
    """Replaces `x.tanh()` with 2 σ(2x) - 1, which differs by rounding only.

    On the CPU torch takes tanh from MKL, where it is nine times as slow as torch's own sigmoid on
    AMD's processors. A layer of `seal` on 2,080 nodes takes 31 µs with this and 152 µs without.
    """
    return (2 * x).sigmoid_().mul(2).sub_(1)
