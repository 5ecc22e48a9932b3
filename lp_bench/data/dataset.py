"""A graph with what its source knows beyond the edges."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph import Csr, Features, Graph
from lp_bench.storage.tensors import Tensors, digest

_SPARSE_DENSITY = 0.4  # Below it, the sparse product is the faster one.


class Events(NamedTuple):
    """Edges before repeats are merged: [2, R] pairs, [R] weights if any, and [R] times."""

    edges: Tensor
    weights: Tensor | None
    times: Tensor


@dataclass(frozen=True, eq=False)
class Official:
    """A published split. `pairs` holds valid, test and their `_negatives`, and maybe `_weights`."""

    train: Graph
    pairs: Tensors
    metric: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """`graph` holds every known edge. `recurring` says that a link may form more than once.

    Where features come from fitted transformers, `fitted_on` fits them again on a mask of nodes, and
    `preparation` holds what they learned. `notes` tell the user how the input was read.
    """

    graph: Graph
    names: list[str] | None = None
    official: Official | None = None
    events: Events | None = None
    recurring: bool = False
    fitted_on: Callable[[Tensor], Dataset] | None = None
    preparation: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """Differs wherever the same seed could give another split."""
        extra: list[Tensor] = []
        if self.official:
            extra = [self.official.train.edges]
        elif self.events:
            extra = [self.events.edges, self.events.times]
        return digest(self.graph.fingerprint, *extra) if extra else self.graph.fingerprint


def as_features(matrix: Any) -> Features:
    """A NumPy or SciPy matrix as float32, stored sparsely if that is faster."""
    sparse = scipy.sparse.issparse(matrix)
    require(
        matrix.ndim == 2 and matrix.shape[1] and matrix.dtype.kind in "biuf",
        f"Features must be a matrix of numbers with one row per node, not {matrix.dtype} "
        f"of shape {matrix.shape}.",
    )
    with np.errstate(over="ignore"):
        matrix = (scipy.sparse.csr_array if sparse else np.asarray)(matrix, dtype=np.float32)
    if not np.isfinite(matrix.data if sparse else matrix).all():
        node = np.flatnonzero(~np.isfinite(abs(matrix).sum(axis=1)))[0]
        require(False, f"Row {node} of the features has a value that is not finite: replace it.")
    filled = matrix.nnz if sparse else np.count_nonzero(matrix)
    if filled < _SPARSE_DENSITY * matrix.shape[0] * matrix.shape[1]:
        return Csr.from_scipy(matrix)
    return torch.tensor(matrix.toarray() if sparse else matrix).contiguous()


def from_pyg(data: Any) -> Dataset:
    """A homogeneous PyG `Data`, with its `x` and `edge_weight` if it has them."""
    edges, x = getattr(data, "edge_index", None), getattr(data, "x", None)
    require(
        isinstance(edges, Tensor) and edges.dim() == 2 and len(edges) == 2 and edges.numel(),
        "dataset must be a name, an edge DataFrame, or a homogeneous PyG Data with an edge_index.",
    )
    assert edges is not None
    edges, size = edges.cpu().as_subclass(Tensor), data.num_nodes
    require(
        not edges.is_floating_point() and 0 <= edges.min() <= edges.max() < size,
        f"edge_index must hold whole node numbers from 0 to {size - 1}.",
    )
    if x is not None:
        require(len(x) == size, f"x has {len(x)} rows for {size} nodes: give each node one row.")
        x = x.detach().cpu().float()
        if x.layout != torch.strided:
            x = x.to_sparse_coo().coalesce()
            x = scipy.sparse.coo_array((x.values().numpy(), x.indices().numpy()), x.shape)
        x = as_features(x.numpy().reshape(size, -1) if isinstance(x, Tensor) else x)
    weights = getattr(data, "edge_weight", None)
    if weights is not None:
        weights = weights.detach().cpu().flatten()
        require(
            len(weights) == edges.shape[1] and (weights.isfinite() & (weights > 0)).all(),
            "edge_weight must hold one finite, positive number per edge.",
        )
        weights = shared_between_directions(edges, weights, size)
    return Dataset(Graph.of(size, edges.long(), weights, x))


def shared_between_directions(edges: Tensor, weights: Tensor, num_nodes: int) -> Tensor:
    """Halve the weights of links listed both ways, so that merging gives the two ways' mean."""
    u, v = edges.long()
    both = torch.isin(v * num_nodes + u, u * num_nodes + v)
    return weights.double() / (1 + both)
