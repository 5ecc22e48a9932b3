"""How far the walks from two nodes overlap, with a weight on each node where they meet."""

import torch
from torch import Tensor

from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import count_at_most, spans
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.kernels.sparse_algebra import added, product, sorted_rows

_LOOKUPS_AT_ONCE = 2**20
_BYTES_PER_LOOKUP = 64


class Reach:
    """R = A with one hop, and R = A + β A² with two, for an [N, N] A whose rows are sorted."""

    def __init__(self, adjacency: Csr, hops: int, beta: float) -> None:
        self.matrix = adjacency if hops == 1 else _plus_square(adjacency, beta)
        pattern = self.matrix.pattern
        self.keys = pattern.row.long() * pattern.shape[1] + pattern.col

    def overlaps(self, pairs: Tensor, weights: Tensor) -> Tensor:
        """[2, P] pairs -> [P] sums Σ_w R_uw R_vw weights_w. Gradients flow to the [N] weights.

        A pair costs the shorter of its two rows.
        """
        sizes = self.matrix.pattern.sizes[pairs]
        ordered = torch.where(sizes[0] <= sizes[1], pairs, pairs.flip(0))
        budget = items_at_once(pairs.device, _LOOKUPS_AT_ONCE, _BYTES_PER_LOOKUP)
        sums = [
            self._products(*ordered[:, span]) @ weights[:, None]
            for span in spans(sizes.amin(0), budget)
        ]
        return torch.cat(sums).squeeze(1)

    def _products(self, u: Tensor, v: Tensor) -> Csr:
        """The [P, N] elementwise products of the rows u and v."""
        rows = self.matrix[u]
        pair = rows.pattern.row
        wanted = v.long().index_select(0, pair) * rows.shape[1] + rows.pattern.col
        places = (count_at_most(self.keys, wanted) - 1).clamp_(min=0)
        shared = (self.keys.take(places) == wanted).nonzero().squeeze(1)
        values = rows.values.take(shared) * self.matrix.values.take(places.take(shared))
        return Csr.of(pair.take(shared), rows.pattern.col.take(shared), values, rows.shape)


def _plus_square(adjacency: Csr, beta: float) -> Csr:
    """A + β A², with each entry once and sorted rows."""
    square = product(adjacency, adjacency)
    return sorted_rows(added(adjacency, square.with_values(beta * square.values)))
