"""Between the user's node names and the graph's numbers."""

import os
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.files.edges import end_columns
from lp_bench.data.files.tables import Table, read_table
from lp_bench.errors import require

_UNKNOWN = "is not a node of this run: check its spelling"


class Names:
    """The two sides of a bipartite graph may share names, so lookups say which side comes first."""

    def __init__(self, names: list[str], left: int | None) -> None:
        self.all, self.left = pd.Index(names, dtype="string[pyarrow]"), left

    @classmethod
    def of(cls, dataset: Dataset) -> "Names":
        """Without names of their own, nodes go by their numbers."""
        graph = dataset.graph
        return cls(dataset.names or list(map(str, range(graph.num_nodes))), graph.left)

    @cached_property
    def _sides(self) -> list[tuple[int, pd.Index]]:
        left = self.left
        return [(0, self.all)] if left is None else [(0, self.all[:left]), (left, self.all[left:])]

    def table(self, source: Any, label: str, **reading: Any) -> Table:
        """A file, a DataFrame, or a list of names or of pairs."""
        if isinstance(source, str | os.PathLike | pd.DataFrame):
            return read_table(source, known=self.all, setting="header", **reading)
        rows = source.tolist() if isinstance(source, Tensor | np.ndarray) else list(source)
        frame = pd.DataFrame(rows, index=np.arange(len(rows)) + 1, dtype=object)
        return Table(label, frame if rows else pd.DataFrame(columns=[0, 1]), None, "item")

    def numbers(self, table: Table, column: int, targets: bool = False) -> Tensor:
        text = table.nodes(column)
        found = np.full(len(text), -1)
        # Our own CSV files put an apostrophe before names that look like formulas.
        for spelling in (text, text.str.removeprefix("'")):
            for start, names in self._sides[:: -1 if targets else 1]:
                if (waiting := found < 0).any():
                    place = names.get_indexer(spelling[waiting])
                    found[waiting] = np.where(place < 0, -1, place + start)
        table.refuse(found < 0, column, _UNKNOWN)
        return torch.from_numpy(found)

    def nodes(self, source: Any, label: str, targets: bool = False, **reading: Any) -> Tensor:
        """Distinct nodes in their given order. A text that is no file's path is one name."""
        if isinstance(source, int) or (isinstance(source, str) and source in self.all):
            source = [source]
        elif isinstance(source, str):
            require(os.path.isfile(source), f"{label}={source} is neither a node nor a file.")  # noqa: PTH113
        table = self.table(source, label, one_column=True, **reading)
        return torch.from_numpy(pd.unique(self.numbers(table, 0, targets).numpy()).copy())

    def pairs(self, table: Table) -> Tensor:
        u, v = end_columns(table)
        pairs = torch.stack([self.numbers(table, u), self.numbers(table, v, targets=True)])
        if self.left is not None:
            same = (pairs[0] < self.left) == (pairs[1] < self.left)
            table.refuse(same, v, "is on its partner's side, and links cross the two sides")
        return pairs

    def frame(self, pairs: Tensor, scores: Tensor) -> pd.DataFrame:
        source, target = (self.all.take(end.numpy()) for end in pairs)
        return pd.DataFrame({"source": source, "target": target, "score": scores.numpy()})
