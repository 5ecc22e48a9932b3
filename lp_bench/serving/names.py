"""Between the user's node names and the graph's numbers."""

import os
from functools import cached_property, partial
from pathlib import Path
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
    """The two sides of a bipartite graph may share names, and then a lookup keeps to the side it names."""

    def __init__(self, names: list[str], left: int | None) -> None:
        self.all, self.left = pd.Index(names, dtype="string[pyarrow]"), left
        #: How each file was read.
        self.notes: list[str] = []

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
            read = partial(read_table, source, known=self.all, setting="header", **reading)
            table = read(one_column=True)
            # Spaces belong to names, unless the first line is no name and they may separate two.
            if (
                table.width == 1
                and " " in (first := str(table.frame.iloc[0, 0]))
                and first not in self.all
            ):
                table = read() if all(word in self.all for word in first.split()[:2]) else table
            self.notes += [f"{table.label}: {'; '.join(table.notes)}"] * bool(table.notes)
            return table
        rows = source.tolist() if isinstance(source, Tensor | np.ndarray) else list(source)
        frame = pd.DataFrame(rows, index=np.arange(len(rows)) + 1, dtype=object)
        return Table(label, frame if rows else pd.DataFrame(columns=[0, 1]), None, "item")

    def numbers(self, table: Table, column: int, targets: bool = False) -> Tensor:
        text = table.nodes(column)
        found = np.full(len(text), -1)
        # Our own CSV files put an apostrophe before names that look like formulas.
        for spelling in (text, text.str.removeprefix("'")):
            for start, names in self._sides[:: -1 if targets else 1][: 1 + self.all.is_unique]:
                if (waiting := found < 0).any():
                    place = names.get_indexer(spelling[waiting])
                    found[waiting] = np.where(place < 0, -1, place + start)
        table.refuse(found < 0, column, _UNKNOWN)
        return torch.from_numpy(found)

    def listed(self, source: Any, label: str, **reading: Any) -> Table:
        """Like `table`, but `source` may also be one name."""
        if isinstance(source, int | np.integer) or (isinstance(source, str) and source in self.all):
            source = [source]
        elif isinstance(source, str):
            require(
                Path(source).expanduser().is_file(),
                f"{label}={source} is neither a node nor a file.",
            )
        return self.table(source, label, **reading)

    def nodes(self, source: Any, label: str, targets: bool = False, **reading: Any) -> Tensor:
        """Distinct nodes in their given order."""
        numbers = self.numbers(self.listed(source, label, **reading), 0, targets)
        return torch.from_numpy(pd.unique(numbers.numpy()).copy())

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
