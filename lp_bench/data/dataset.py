"""A graph with what its source knows beyond the edges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Csr, Features, Graph
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.storage.tensors import Tensors, digest

_SPARSE_DENSITY = 0.4  # Below it, the sparse product is the faster one.
_SAME_WEIGHT = 1e-6  # Relative; it allows for rounding to float32.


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
    each file, and an [N] mask of the added nodes.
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
    """An [N, F] NumPy or SciPy matrix as float32, stored sparsely if that is faster."""
    require(
        matrix.ndim == 2 and matrix.shape[1] and matrix.dtype.kind in "biuf",
        f"Features must be a matrix of numbers with one row per node, not {matrix.dtype} "
        f"of shape {matrix.shape}.",
    )
    is_sparse = scipy.sparse.issparse(matrix)
    with np.errstate(over="ignore"):
        if is_sparse:
            matrix = scipy.sparse.csr_array(matrix, dtype=np.float32)
        else:
            matrix = np.asarray(matrix, dtype=np.float32)
    if not np.isfinite(matrix.data if is_sparse else matrix).all():
        node = np.flatnonzero(~np.isfinite(abs(matrix).sum(axis=1)))[0]
        raise LPBenchError(
            f"Row {node} of the features has a value that is not finite: replace it."
        )
    filled = matrix.nnz if is_sparse else np.count_nonzero(matrix)
    if filled < _SPARSE_DENSITY * matrix.shape[0] * matrix.shape[1]:
        return Csr.from_scipy(matrix)
    return torch.tensor(matrix.toarray() if is_sparse else matrix).contiguous()


def merge_rows(
    num_nodes: int, pairs: Tensor, weights: Tensor | None, left: int | None = None
) -> tuple[Graph, Tensor | None, str]:
    """The graph of [2, R] rows, what each row adds to its link's weight, and a note on the merging.

    The weights of a link's rows add up. But rows that list every link in both directions with the
    same weight, as a symmetric matrix does, hold an undirected graph twice, which counts once.
    """
    how = ""
    if weights is not None:
        how = ", adding weights"
        if _is_symmetric(num_nodes, pairs, weights):
            weights = weights.double() / 2
            how = ", which mirror each other and count once"
    graph = Graph.of(num_nodes, pairs, weights, left=left)
    if graph.weights is not None and (graph.weights == 1).all():
        graph = replace(graph, weights=None)
        weights = None
        how = ""
    is_loop = pairs[0] == pairs[1]
    loops = int(is_loop.sum())
    directed_keys = ascending((pairs[0] * num_nodes + pairs[1])[~is_loop])
    directed_count = len(directed_keys.unique_consecutive())
    note = (
        f"links are undirected: merged {len(directed_keys) - directed_count:,} duplicates and "
        f"{directed_count - graph.num_edges:,} reverse directions{how}; dropped {loops:,} self-loops"
    )
    return graph, weights, note


def _is_symmetric(num_nodes: int, pairs: Tensor, weights: Tensor) -> bool:
    leaving, arriving = (torch.bincount(ends, weights.double(), num_nodes) for ends in pairs)
    if not torch.allclose(leaving, arriving, rtol=2 * _SAME_WEIGHT, atol=0):
        return False  # This settles nearly every other list, at little cost.
    entries = (weights.double().numpy(), tuple(pairs.numpy()))
    matrix = scipy.sparse.csr_array(entries, (num_nodes, num_nodes))
    return not (abs(matrix - matrix.T) > _SAME_WEIGHT * matrix).nnz


def from_pyg(data: Any) -> Dataset:
    """A homogeneous PyG `Data`, with its `x` and `edge_weight` if it has them."""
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
    graph, _, note = merge_rows(num_nodes, edges.long(), weights)
    x = getattr(data, "x", None)
    if x is not None:
        graph = replace(graph, features=_pyg_features(x, num_nodes))
    return Dataset(graph, notes=[note])


def _pyg_features(x: Tensor, num_nodes: int) -> Features:
    require(len(x) == num_nodes, f"x has {len(x)} rows for {num_nodes} nodes: give each one row.")
    x = x.detach().cpu().float()
    if x.layout == torch.strided:
        return as_features(x.numpy().reshape(num_nodes, -1))
    x = x.to_sparse_coo().coalesce()
    return as_features(scipy.sparse.coo_array((x.values().numpy(), x.indices().numpy()), x.shape))
