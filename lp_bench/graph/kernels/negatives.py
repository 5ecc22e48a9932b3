"""Uniform pairs of nodes that are not linked."""

import numpy as np
import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.kernels.indexing import as_array, ascending, offsets

_RUNS_PER_EDGE = 8


class NonEdges:
    """The unordered pairs outside `edges`, numbered from 0, so that a draw never needs a retry.

    `edges` are distinct, with u < v. With `left`, only pairs of a node below `left` and one from
    `left` on count. Otherwise pair (d - 1) N + u is (u, u + d mod N), for d up to N / 2.

    `_free_before[i]` counts the non-edges that come before the i-th edge in that order. So non-edge
    n is pair n + k, where k of those counts are at most n.
    """

    def __init__(self, num_nodes: int, edges: Tensor, left: int | None = None) -> None:
        self.num_nodes, self.left = num_nodes, left
        u, v = edges
        if left is None:
            total, gap = num_nodes * (num_nodes - 1) // 2, v - u
            wraps = 2 * gap > num_nodes
            taken = torch.where(
                wraps, (num_nodes - gap - 1) * num_nodes + v, (gap - 1) * num_nodes + u
            )
        else:
            total, taken = left * (num_nodes - left), (v - left) * left + u
        self.size = total - len(taken)
        self._free_before = ascending(taken) - torch.arange(len(taken), device=edges.device)
        # Most runs of 2**shift numbers hold no edge, so a table answers for them without a search.
        self._shift = (total // (_RUNS_PER_EDGE * len(taken) + 1)).bit_length()
        runs = (self.size >> self._shift) + 1
        self._edges_before = offsets(
            torch.bincount(self._free_before >> self._shift, minlength=runs)
        )

    def at(self, numbers: Tensor) -> Tensor:
        """[P] numbers below `size` -> [2, P] pairs. Sorted numbers are found fastest."""
        free, table = as_array(numbers), as_array(self._edges_before)
        run = free >> self._shift
        skipped = table.take(run)
        unsure = skipped != table.take(run + 1)
        found = torch.searchsorted(
            self._free_before, torch.as_tensor(free[unsure]), right=True, out_int32=True
        )
        skipped[unsure] = as_array(found)
        place, width = free + skipped, self.left or self.num_nodes
        step = place // width
        u = place - step * width
        v = step + width if self.left else u + step + 1
        if not self.left:
            v -= (v >= width) * width
        return torch.stack([torch.as_tensor(u), torch.as_tensor(v)])

    def sample(self, count: int) -> Tensor:
        """Draw with replacement from torch's generator, as training does."""
        require(self.size, "Every pair of nodes is linked, so there is nothing to predict.")
        return self.at(
            ascending(torch.randint(self.size, (count,), device=self._free_before.device))
        )

    def sample_distinct(self, count: int, rng: np.random.Generator) -> Tensor:
        require(
            count <= self.size,
            f"The graph is too dense: {count:,} negative pairs are needed and only {self.size:,} "
            "unlinked pairs exist. Hold out fewer edges (split.valid, split.test).",
        )
        return self.at(torch.from_numpy(rng.choice(self.size, count, replace=False)))
