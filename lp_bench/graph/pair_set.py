"""Pairs prepared for scoring without gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import at_least_single
from lp_bench.graph.space import LinkSpace


class PairSet:
    """[2, P] pairs in canonical form, so that a link has one score however it is written.

    With `distinct`, each link is scored once however often it occurs. `index` holds the pairs that
    are scored, and `inverse` the place among them of each given pair.
    """

    def __init__(self, pairs: Tensor, space: LinkSpace, distinct: bool = True) -> None:
        self.num_nodes = space.num_nodes
        self.inverse: Tensor | None = None
        if distinct:
            keys, self.inverse = space.keys(pairs).unique(return_inverse=True)
            self.index = space.pairs_of(keys)
        else:
            self.index = space.canonical(pairs)
        self._chunks: dict[int, list[Pairs]] = {}

    def scores(self, score: Callable[[Pairs], Tensor], chunk_size: int) -> Tensor:
        """[P] scores in the given order, from calls of `score` on at most `chunk_size` pairs."""
        if not self.index.numel():
            return torch.empty(0, device=self.index.device)
        if chunk_size not in self._chunks:
            parts = self.index.split(chunk_size, dim=1)
            self._chunks[chunk_size] = [Pairs(part, self.num_nodes) for part in parts]
        scores = at_least_single(torch.cat([score(chunk) for chunk in self._chunks[chunk_size]]))
        return scores if self.inverse is None else scores.take(self.inverse)
