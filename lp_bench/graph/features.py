"""Node features, dense or sparse, with their normalisation and their stored form."""

import torch
from torch import Tensor

from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.nodes import Shape
from lp_bench.storage.tensors import Tensors

Features = Tensor | Csr
NORMS = ("l2", "l1", "none")
NORM_POWERS = {"l2": 2, "l1": 1}
_SHORTEST_LENGTH = 1e-12  # Stands in for the length of a zero row.
_SAFE_EXPONENT = 30  # Between 2**-30 and 2**30, a value's square and a row's sum fit in float32.


def feature_tensors(x: Features | None) -> Tensors:
    """The arrays that hold the features, under the names that a graph's files use."""
    if isinstance(x, Csr):
        return {"x_ptr": x.pattern.ptr, "x_col": x.pattern.col, "x_values": x.values}
    return {} if x is None else {"x": x}


def stored_features(found: Tensors, shape: Shape) -> Features | None:
    """The features whose `feature_tensors` are among these."""
    if "x_ptr" not in found:
        return found.get("x")
    pattern = Pattern(found["x_ptr"], found["x_col"], (shape.num_nodes, shape.num_features))
    return Csr(pattern, found["x_values"])


def normalized(x: Features, norm: str) -> Features:
    """[N, F] rows scaled to unit `l2` or `l1` length. Zero rows stay zero."""
    if norm == "none":
        return x
    power = NORM_POWERS[norm]
    x = _in_safe_range(x)
    if isinstance(x, Tensor):
        return torch.nn.functional.normalize(x, p=power, dim=1, eps=_SHORTEST_LENGTH)
    lengths = x.with_values(x.values.abs() ** power).row_sums() ** (1 / power)
    return x.scale_rows(1 / lengths.clamp(min=_SHORTEST_LENGTH))


def _in_safe_range(x: Features) -> Features:
    """Rescale the rows whose length would overflow or vanish, so that their largest value is 1."""
    largest = _largest_magnitudes(x)
    unsafe = (largest > 0) & (largest.log2().abs() > _SAFE_EXPONENT)
    if not unsafe.any():
        return x
    divisors = torch.where(unsafe, largest, 1)
    if isinstance(x, Tensor):
        return x / divisors[:, None]
    return x.with_values(x.values / divisors.index_select(0, x.pattern.row))


def _largest_magnitudes(x: Features) -> Tensor:
    """[N, F] -> [N] the largest absolute value of each row."""
    if isinstance(x, Tensor):
        return torch.maximum(x.amax(1), -x.amin(1))
    zeros = x.values.new_zeros(x.shape[0])
    return zeros.scatter_reduce_(0, x.pattern.row.long(), x.values.abs(), "amax")
