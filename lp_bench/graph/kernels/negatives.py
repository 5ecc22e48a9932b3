"""Uniform pairs of nodes that are not linked."""

from __future__ import annotations

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.kernels.indexing import ascending, count_at_most
from lp_bench.graph.on_disk import on_disk_if_huge


class NonEdges:
    """The possible links that are not edges, numbered from 0, so that a draw never needs a retry.

    All possible links stand in a list of length `total`, where the edges have the [E] distinct
    places `taken`. `links_at` turns [P] places into [2, P] pairs. `LinkSpace.non_edges` supplies
    all three.
    """

    def __init__(self, total: int, taken: Tensor, links_at: Callable[[Tensor], Tensor]) -> None:
        self.size = total - len(taken)
        self._links_at = links_at
        edges_before = torch.arange(len(taken), device=taken.device)
        # For each edge in the order of the list, the number of non-edges that come before it.
        self._non_edges_before = on_disk_if_huge(ascending(taken) - edges_before, len(taken))

    def renumbered(self, nodes: Tensor) -> NonEdges:
        """The same non-edges, with `nodes[i]` in place of node i."""
        other = copy.copy(self)
        other._links_at = lambda places: nodes.take(self._links_at(places))
        return other

    def at(self, numbers: Tensor) -> Tensor:
        """[P] numbers below `size` -> [2, P] pairs. Sorted numbers are found fastest."""
        edges_before = count_at_most(self._non_edges_before, numbers)
        return self._links_at(numbers + edges_before)

    def sample(self, count: int) -> Tensor:
        """[2, count] pairs, drawn with replacement from torch's generator, as training does."""
        require(self.size, "Every pair of nodes is linked, so there is nothing to predict.")
        numbers = torch.randint(self.size, (count,), device=self._non_edges_before.device)
        return self.at(ascending(numbers))

    def sample_distinct(self, count: int, rng: np.random.Generator) -> Tensor:
        """[2, count] different pairs."""
        require(
            count <= self.size,
            f"The graph is too dense: {count:,} negative pairs are needed and only {self.size:,} "
            "unlinked pairs exist. Hold out fewer edges (split.valid, split.test).",
        )
        return self.at(torch.from_numpy(rng.choice(self.size, count, replace=False)))
