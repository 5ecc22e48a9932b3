"""Adjacency matrices with sorted rows, from a graph's sorted edges."""

import torch
from torch import Tensor

from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.on_disk import on_disk_if_huge


def symmetric_matrix(edges: Tensor, weights: Tensor, num_nodes: int, loops: bool) -> Csr:
    """The [N, N] matrix with both directions of [2, E] sorted edges whose lower node is first."""
    lower, higher = edges.int()
    diagonal = _diagonal(num_nodes if loops else 0, edges.device)
    # Entries below, on and above the diagonal, in that order, leave each row sorted.
    rows = torch.cat([higher, diagonal, lower])
    columns = torch.cat([lower, diagonal, higher])
    values = torch.cat([weights, weights.new_ones(len(diagonal)), weights])
    matrix = Csr.of(rows, columns, values, (num_nodes, num_nodes))
    return _lasting(matrix, edges.shape[1], symmetric=True)


def one_way_matrix(entries: Tensor, weights: Tensor, num_nodes: int, loops: bool) -> Csr:
    """The [N, N] matrix with these [2, E] entries, among which each row's columns ascend."""
    rows, columns = entries.int()
    if loops:
        below = columns < rows
        diagonal = _diagonal(num_nodes, entries.device)
        rows = torch.cat([rows[below], diagonal, rows[~below]])
        columns = torch.cat([columns[below], diagonal, columns[~below]])
        weights = torch.cat([weights[below], weights.new_ones(num_nodes), weights[~below]])
    matrix = Csr.of(rows, columns, weights, (num_nodes, num_nodes))
    return _lasting(matrix, entries.shape[1], symmetric=False)


def _lasting(matrix: Csr, num_edges: int, symmetric: bool) -> Csr:
    columns = on_disk_if_huge(matrix.pattern.col, num_edges)
    values = on_disk_if_huge(matrix.values, num_edges)
    return Csr(Pattern(matrix.pattern.ptr, columns, matrix.shape), values, symmetric)


def _diagonal(size: int, device: torch.device) -> Tensor:
    return torch.arange(size, dtype=torch.int32, device=device)
