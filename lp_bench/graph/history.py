"""The timed rows from which a graph's links were merged."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from lp_bench.storage.tensors import Tensors


@dataclass(frozen=True, eq=False)
class History:
    """R rows of a log, the earliest first. A link has one row for each time that it occurred.

    Attributes:
        pairs: [2, R] int64 pairs as they were written, so not always in canonical form.
        weights: [R] what each row adds to its link's weight, or None.
        times: [R] ascending times, int64 or float64, in the unit of the source.
    """

    pairs: Tensor
    weights: Tensor | None
    times: Tensor

    @classmethod
    def of(cls, pairs: Tensor, weights: Tensor | None, times: Tensor) -> History:
        """Sort rows by time and drop the self-loops. Rows of one time keep their order."""
        proper = cls(pairs.long(), weights, times)[pairs[0] != pairs[1]]
        return proper[proper.times.argsort(stable=True)]

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Tensor | slice) -> History:
        """The rows in a slice or an [R] mask."""
        weights = None if self.weights is None else self.weights[rows]
        return History(self.pairs[:, rows], weights, self.times[rows])

    def to(self, device: torch.device) -> History:
        weights = None if self.weights is None else self.weights.to(device)
        return History(self.pairs.to(device), weights, self.times.to(device))

    def renumbered(self, numbers: Tensor) -> History:
        """The same rows with `numbers[u]` in place of node u."""
        return replace(self, pairs=numbers[self.pairs])

    def rows_before(self, row: int) -> int:
        """How many rows are strictly earlier than this one. A cut there parts no equal times."""
        return int(torch.searchsorted(self.times, self.times[row]))

    def tensors(self) -> Tensors:
        """The arrays that hold the rows, under the names that a graph's files use."""
        found = {"row_pairs": self.pairs.int(), "row_times": self.times}
        if self.weights is not None:
            found["row_weights"] = self.weights
        return found

    @classmethod
    def from_tensors(cls, found: Tensors) -> History | None:
        """The history whose `tensors()` are among these, if any."""
        if "row_pairs" not in found:
            return None
        return cls(found["row_pairs"].long(), found.get("row_weights"), found["row_times"])
