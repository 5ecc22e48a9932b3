"""Node features, dense or sparse, with their normalisation and their stored form."""

import torch
from torch import Tensor

from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.nodes import Shape
from lp_bench.storage.mapped import by_rows, row_ranges
from lp_bench.storage.tensors import Tensors

Features = Tensor | Csr
NORMS = ("l2", "l1", "none")
_POWERS = {"l2": 2, "l1": 1}
_KIB = 1024
_SHORTEST_LENGTH = 1e-12  # Stands in for the length of a zero row.
_SAFE_EXPONENT = 30  # Between 2**-30 and 2**30, a value's square and a row's sum fit in float32.
_CHUNKS_FOR_FEATURES = 8  # A chunk fills a sixteenth of a GPU, and features may fill half.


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


def features_on(x: Features, device: torch.device) -> Features:
    """The features on `device`. Dense ones that would fill half of a GPU stay on the host.

    A sampled model reads them there, through `InputRows`.
    """
    if isinstance(x, Tensor) and device.type != "cpu":
        most_bytes = _CHUNKS_FOR_FEATURES * items_at_once(device, on_cpu=1, bytes_each=_KIB) * _KIB
        if x.nbytes > most_bytes:
            return x
    return x.to(device)


def feature_rows(x: Features, nodes: Tensor) -> Features:
    """The [B, F] features of [B] `nodes`. Many dense rows go to disk."""
    if isinstance(x, Csr):
        return x[nodes]
    return by_rows(lambda rows: x[rows], nodes.to(x.device), x.shape[1])


class InputRows:
    """`scale * normalized(x, norm)` for dense [N, F] features that are too large to copy.

    It holds one factor for each row. Work on `x` is done where `x` lies, and results go to `device`.
    """

    def __init__(self, x: Tensor, norm: str, scale: float, device: torch.device) -> None:
        self.x = x
        self.shape = x.shape
        self.device = device
        self.factors = x.new_full((len(x),), scale)
        if norm == "none":
            return
        for rows in row_ranges(*x.shape):
            lengths = torch.linalg.vector_norm(x[rows], _POWERS[norm], dim=1, dtype=torch.float64)
            self.factors[rows] = (scale / lengths).clamp(max=torch.finfo(x.dtype).max)
            self.factors[rows].masked_fill_(lengths == 0, 0)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, nodes: Tensor) -> Tensor:
        """[B] nodes -> their [B, F] normalised rows."""
        nodes = nodes.to(self.x.device)
        return self.x.index_select(0, nodes).mul_(self.factors[nodes, None]).to(self.device)

    def multiplied_by(self, matrix: Csr) -> Tensor:
        """The [R, F] product of an [R, N] matrix with the normalised rows, none of which is copied."""
        matrix = matrix.to(self.x.device)
        values = matrix.values * self.factors.index_select(0, matrix.pattern.col)
        return (matrix.with_values(values) @ self.x).to(self.device)


def normalized(x: Features, norm: str) -> Features:
    """[N, F] rows scaled to unit `l2` or `l1` length. Zero rows stay zero."""
    if norm == "none":
        return x
    power = _POWERS[norm]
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
