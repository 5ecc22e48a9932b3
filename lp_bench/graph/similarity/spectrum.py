"""The truncated singular value decomposition of the normalised adjacency matrix."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.growth import Growth, growth_of
from lp_bench.graph.kernels.sparse import Csr

_SPARE_SHARE = 8  # One spare vector for this many wanted ones lets the last of those converge.
_COLUMNS = 64  # Vectors that are multiplied at a time, so that they stay in cache.
_HIGHEST_DEGREE = 5
_HIGHEST_GAIN = 1e4  # If a filter raised one vector further over another, float32 would lose that.
_NEGLIGIBLE = 1e-3  # A singular value below this share of the largest is rounding noise.
_RANKS = (32, 64, 128, 256)
_FREE_CELLS = 2**23
_CELLS_PER_EDGE = 8
_SHIFT = 2.0


class Spectrum(NamedTuple):
    """Â[u, v] ≈ Σᵢ values[i] vectors[u, i] vectors[v, i], for the pairs that can be links.

    `vectors` is [N, rank] and `values` is [rank], largest magnitude first. On a bipartite graph
    these are singular values, with the left singular vectors in the rows of the sources and the
    right ones in the rows of the targets. Otherwise they are eigenvalues, which may be negative.
    Past the rank of the matrix both hold zeros, as do the rows of isolated nodes.
    """

    vectors: Tensor
    values: Tensor


def normalized_adjacency(graph: Graph, weighted: bool = False, shift: float = 0.0) -> Csr:
    """Â = (D + shift)^-½ A (D + shift)^-½, with `shift` counted in edges of the mean weight."""
    matrix = graph.matrix(weighted=weighted)
    degrees = matrix.row_sums() + shift * matrix.values.mean().nan_to_num()
    factors = torch.where(degrees > 0, degrees.rsqrt(), 0)
    scale = factors[matrix.pattern.row] * factors[matrix.pattern.col]
    return matrix.with_values(matrix.values * scale, symmetric=True)


def truncated_svd(
    graph: Graph, rank: int, weighted: bool = False, shift: float = 0.0, rounds: int = 3
) -> Spectrum:
    """The `rank` strongest components of `normalized_adjacency(graph, weighted, shift)`.

    This is subspace iteration with Chebyshev filters, and more `rounds` make the weakest
    components more exact. It costs O(E rank + N rank²), gives the same result on every call, and
    leaves torch's random state alone.
    """
    spectrum = Spectrum(
        torch.zeros(graph.num_nodes, rank, device=graph.device),
        torch.zeros(rank, device=graph.device),
    )
    if not graph.num_edges:
        return spectrum
    rows, columns = _linked_sides(graph)
    matrix = normalized_adjacency(graph, weighted, shift)
    forward = _submatrix(matrix, rows, columns)
    backward = _submatrix(matrix, columns, rows)
    basis = _dominant_subspace(lambda x: forward @ (backward @ x), rows, rank, rounds)
    image = backward @ basis

    if graph.shape.bipartite:
        squares, rotation = torch.linalg.eigh((image.T @ image).double())
        values = squares.clamp(min=0).sqrt()
    else:
        values, rotation = torch.linalg.eigh((basis.T @ image).double())
    order = values.abs().argsort(descending=True, stable=True)[:rank]
    order = order[values[order].abs() > _NEGLIGIBLE * values.abs().max()]
    values = values[order].float()
    rotation = rotation[:, order].float()

    spectrum.values[: len(order)] = values
    spectrum.vectors[rows, : len(order)] = basis @ rotation
    if graph.shape.bipartite:
        spectrum.vectors[columns, : len(order)] = image @ (rotation / values)
    return spectrum


def affordable_rank(graph: Graph) -> int:
    """The highest rank whose vectors take little memory, or little more than the edges do."""
    cells = max(_FREE_CELLS, _CELLS_PER_EDGE * graph.num_edges)
    affordable = (rank for rank in _RANKS if rank * graph.num_nodes <= cells)
    return max(affordable, default=min(_RANKS))


def shared_spectrum(graph: Graph, rank: int, weighted: bool = False) -> Spectrum:
    """The decomposition that the views and the retriever share, computed once for a graph.

    Without a shift, every small connected component would take a top place for itself.
    """

    def make() -> Spectrum:
        if growth := growth_of(graph):
            earlier = shared_spectrum(growth.earlier, rank, weighted)
            return _folded_in(earlier, graph, growth, weighted)
        return truncated_svd(graph, rank, weighted, _SHIFT, rounds=2)

    return graph.memo(("spectrum", rank, weighted), make)


def _folded_in(earlier: Spectrum, graph: Graph, growth: Growth, weighted: bool) -> Spectrum:
    """The earlier components, in which each changed node u gets the row (Â V)ᵤ / values."""
    vectors = growth.spread(earlier.vectors)
    if len(growth.changed):
        rows = normalized_adjacency(graph, weighted, _SHIFT)[growth.changed]
        inverses = torch.where(earlier.values != 0, 1 / earlier.values, 0)
        vectors[growth.changed] = (rows @ vectors) * inverses
    return Spectrum(vectors, earlier.values)


def _linked_sides(graph: Graph) -> tuple[Tensor, Tensor]:
    """The nodes with an edge on each side, the smaller side first. With one kind, both are all."""
    if not graph.shape.bipartite:
        linked = graph.degrees.nonzero().squeeze(1)
        return linked, linked
    smaller, larger = sorted((ends.unique() for ends in graph.edges), key=len)
    return smaller, larger


def _submatrix(matrix: Csr, rows: Tensor, columns: Tensor) -> Csr:
    """The given rows, whose entries all lie in the given sorted columns."""
    chosen = matrix[rows]
    places = torch.searchsorted(columns, chosen.pattern.col)
    return Csr.of(chosen.pattern.row, places, chosen.values, (len(rows), len(columns)))


def _dominant_subspace(
    gram: Callable[[Tensor], Tensor], rows: Tensor, rank: int, rounds: int
) -> Tensor:
    """Orthonormal columns that nearly span the top eigenvectors of the operator `gram`."""
    width = rank + max(rank // _SPARE_SHARE, 8)
    if width >= len(rows):
        return torch.eye(len(rows), device=rows.device)
    start = torch.randn(len(rows), width, generator=torch.Generator().manual_seed(0))
    blocks = start.to(rows.device).split(_COLUMNS, dim=1)
    basis = torch.linalg.qr(torch.cat([gram(block) for block in blocks], dim=1)).Q
    for _ in range(rounds):
        # QR leaves the weakest direction last, so its Rayleigh quotient tells what to damp.
        weakest = basis[:, -1:]
        cutoff = max(float((weakest * gram(weakest)).sum()), _NEGLIGIBLE**2)
        blocks = basis.split(_COLUMNS, dim=1)
        filtered = [_chebyshev_filter(gram, block.contiguous(), cutoff) for block in blocks]
        basis = torch.linalg.qr(torch.cat(filtered, dim=1)).Q
    return basis.contiguous()


def _chebyshev_filter(gram: Callable[[Tensor], Tensor], x: Tensor, cutoff: float) -> Tensor:
    """T(2 gram / cutoff - 1) x, which raises the eigenvalues in (cutoff, 1] over those below."""
    gain_per_degree = 4 / cutoff
    degree = min(int(math.log(_HIGHEST_GAIN, gain_per_degree)), _HIGHEST_DEGREE)
    previous = x
    current = gram(x).mul_(2 / cutoff).sub_(x)
    for _ in range(degree - 1):
        following = gram(current).mul_(4 / cutoff).sub_(current, alpha=2).sub_(previous)
        previous = current
        current = following
    return current
