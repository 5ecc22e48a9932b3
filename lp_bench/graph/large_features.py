"""Dense features that may be too large to copy, into memory or onto a GPU."""

import torch
from torch import Tensor

from lp_bench.graph.features import NORM_POWERS, Features
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.storage.mapped import by_rows, row_ranges

_KIB = 1024
_CHUNKS_FOR_FEATURES = 8  # A chunk fills a sixteenth of a GPU, and features may fill half.


def features_on(x: Features, device: torch.device) -> Features:
    """The features on `device`. Dense ones that would fill half of a GPU stay on the host.

    A sampled model reads them there, through `InputRows`.
    """
    if isinstance(x, Tensor) and not has_room(device, x.nbytes):
        return x
    return x.to(device)


def has_room(device: torch.device, size: int) -> bool:
    """Whether features of `size` bytes fill at most half of a GPU. A CPU has its disk for them."""
    if device.type == "cpu":
        return True
    return size <= _CHUNKS_FOR_FEATURES * items_at_once(device, on_cpu=1, bytes_each=_KIB) * _KIB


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
            lengths = torch.linalg.vector_norm(
                x[rows], NORM_POWERS[norm], dim=1, dtype=torch.float64
            )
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
