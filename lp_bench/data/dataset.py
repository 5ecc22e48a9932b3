"""A graph with what its source knows beyond the edges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.data import mapped_features
from lp_bench.data.layout import Layout
from lp_bench.data.merging import is_mirrored, merge_rows, refuse_direction
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Csr, Features, Graph, LinkSpace
from lp_bench.storage.tensors import Tensors, digest

if TYPE_CHECKING:
    import pandas as pd

_SPARSE_DENSITY = 0.4  # Below it, the sparse product is the faster one.


class Events(NamedTuple):
    """Edges before repeats are merged: [2, R] pairs, [R] weights if any, and [R] times."""

    edges: Tensor
    weights: Tensor | None
    times: Tensor


class Listed(NamedTuple):
    """A further file's [2, R] pairs, with [R] weights and [R] labels (true for a link) if it has them."""

    pairs: Tensor
    weights: Tensor | None
    labels: Tensor | None
    #: The file's name, for messages.
    label: str


@dataclass(frozen=True, eq=False)
class Official:
    """A published split. `pairs` holds test and maybe valid, their `_negatives` and `_weights`."""

    train: Graph
    pairs: Tensors
    metric: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """`graph` holds every known edge. `recurring` says that a link may form more than once.

    Where features come from fitted transformers, `fitted_on` fits them again on a mask of nodes, and
    `preparation` holds what they learned. `notes` tell the user how the input was read.

    A user's own graph has `with_files`, which reads further files of pairs as its links were read.
    It returns the dataset with the same edges and the nodes that only those files name, the rows of
    each file, and an [N] mask of the added nodes. If it is directed and its file has a header, `ends`
    holds the titles of the source and the target column.
    """

    graph: Graph
    names: list[str] | None = None
    official: Official | None = None
    events: Events | None = None
    recurring: bool = False
    fitted_on: Callable[[Tensor], Dataset] | None = None
    preparation: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    with_files: Callable[[Sequence[Any]], tuple[Dataset, list[Listed], Tensor]] | None = None
    ends: list[str] | None = None
    #: The cells of the node table as text, indexed by the nodes' names.
    node_columns: pd.DataFrame | None = None
    #: How the links of a user's own graph were laid out.
    layout: Layout | None = None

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
    """An [N, F] NumPy or SciPy matrix as float32, stored sparsely if that is faster.

    A large array that is mapped from a file stays on disk, unless its sparse form is small.
    """
    require(
        matrix.ndim == 2 and matrix.shape[1] and matrix.dtype.kind in "biuf",
        f"Features must be a matrix of numbers with one row per node, not {matrix.dtype} "
        f"of shape {matrix.shape}.",
    )
    if mapped_features.is_mapped(matrix):
        return _from_map(matrix)
    is_sparse = scipy.sparse.issparse(matrix)
    with np.errstate(over="ignore"):
        if is_sparse:
            matrix = scipy.sparse.csr_array(matrix, dtype=np.float32)
        else:
            matrix = np.asarray(matrix, dtype=np.float32)
    _require_finite(matrix)
    filled = matrix.nnz if is_sparse else np.count_nonzero(matrix)
    if filled < _SPARSE_DENSITY * matrix.shape[0] * matrix.shape[1]:
        return Csr.from_scipy(matrix)
    return torch.tensor(matrix.toarray() if is_sparse else matrix).contiguous()


def _from_map(matrix: np.ndarray) -> Features:
    filled = 0
    for first_row, block in mapped_features.float_blocks(matrix):
        _require_finite(block, first_row)
        filled += int(np.count_nonzero(block != 0))
    if filled < min(_SPARSE_DENSITY * matrix.size, mapped_features.MOST_SPARSE_VALUES):
        return Csr.from_scipy(mapped_features.sparse_form(matrix))
    return mapped_features.dense_form(matrix)


def _require_finite(matrix: Any, first_row: int = 0) -> None:
    if np.isfinite(matrix.data if scipy.sparse.issparse(matrix) else matrix).all():
        return
    node = first_row + np.flatnonzero(~np.isfinite(abs(matrix).sum(axis=1)))[0]
    raise LPBenchError(f"Row {node} of the features has a value that is not finite: replace it.")


def from_pyg(data: Any, directed: bool | None = None) -> Dataset:
    """A homogeneous PyG `Data`, with its `x` and `edge_weight` if it has them.

    A `Data` does not declare a direction, so it is undirected unless `directed` is true.
    """
    edges = getattr(data, "edge_index", None)
    if not (isinstance(edges, Tensor) and edges.dim() == 2 and len(edges) == 2 and edges.numel()):
        raise LPBenchError(
            "A PyG dataset must be a homogeneous Data with an edge_index. "
            "Of a HeteroData, pass one edge type's edge_index with dataset.bipartite=true."
        )
    edges = edges.cpu().as_subclass(Tensor)
    num_nodes = data.num_nodes
    require(
        not edges.is_floating_point() and 0 <= edges.min() <= edges.max() < num_nodes,
        f"edge_index must hold whole node numbers from 0 to {num_nodes - 1}.",
    )
    weights = getattr(data, "edge_weight", None)
    if weights is not None:
        weights = weights.detach().cpu().flatten()
        require(
            len(weights) == edges.shape[1] and (weights.isfinite() & (weights > 0)).all(),
            "edge_weight must hold one finite, positive number per edge.",
        )
    edges = edges.long()
    if directed and is_mirrored(num_nodes, edges, weights):
        refuse_direction(
            directed, "edge_index holds every link both ways, as an undirected one does"
        )
    merged = merge_rows(LinkSpace.of(num_nodes, directed=bool(directed)), edges, weights)
    notes = [merged.note]
    if directed is None and merged.looks_directed:
        notes.append(merged.direction_hint)
    graph = merged.graph
    x = getattr(data, "x", None)
    if x is not None:
        graph = replace(graph, features=_pyg_features(x, num_nodes))
    return Dataset(graph, notes=notes)


def _pyg_features(x: Tensor, num_nodes: int) -> Features:
    require(len(x) == num_nodes, f"x has {len(x)} rows for {num_nodes} nodes: give each one row.")
    x = x.detach().cpu().float()
    if x.layout == torch.strided:
        return as_features(x.numpy().reshape(num_nodes, -1))
    x = x.to_sparse_coo().coalesce()
    return as_features(scipy.sparse.coo_array((x.values().numpy(), x.indices().numpy()), x.shape))
