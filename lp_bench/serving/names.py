"""Between the user's node names and the graph's numbers."""

import difflib
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.files.frames import is_frame
from lp_bench.data.files.headers import Clues
from lp_bench.data.files.naming import TEXT, numbered, without_decimals
from lp_bench.data.files.opening import is_path
from lp_bench.data.files.reading import read_table
from lp_bench.data.files.roles.ends import pair_columns
from lp_bench.data.files.tables import Table
from lp_bench.errors import require
from lp_bench.graph import LinkSpace

#: pandas builds an index's hash table at its first lookup, which is not safe among threads.
_LOOKUP = threading.Lock()
_FEW_NAMES = 100
_MOST_COMPARED = 20_000  # Names that an unknown one is compared with, letter by letter.


class Names:
    """`all` holds each node's name. Several threads may look names up at once.

    The two sides of a bipartite graph may share names, and then a lookup keeps to one side.
    `ends` are the titles that the source and the target had in a directed graph's training file.
    """

    def __init__(
        self, names: list[str] | pd.Index, space: LinkSpace, ends: Sequence[str] = ()
    ) -> None:
        self.all = pd.Index(names, dtype=TEXT)
        self.space = space
        self._ends = ends
        self._sides = [self.all[side.start : side.stop] for side in space.sides]
        self._notes: dict[str, str] = {}

    @classmethod
    def of(cls, dataset: Dataset) -> "Names":
        """Without names of their own, nodes go by their numbers."""
        graph = dataset.graph
        return cls(dataset.names or numbered(graph.num_nodes), graph.space, dataset.ends or ())

    @property
    def notes(self) -> list[str]:
        """How the latest file of each kind was read."""
        return list(self._notes.values())

    def table(self, source: Any, label: str, **reading: Any) -> Table:
        """A file, a DataFrame, or a list of names or of pairs. `label` says what it is for."""
        if is_path(source) or is_frame(source):
            table = self._read(source, **reading)
            if table.notes:
                self._notes[label] = f"{table.label}: {'; '.join(table.notes)}"
            return table
        rows = source.tolist() if isinstance(source, Tensor | np.ndarray) else list(source)
        frame = pd.DataFrame(rows, index=np.arange(len(rows)) + 1, dtype=object)
        return Table(
            label, frame if rows else pd.DataFrame(columns=[0, 1]), None, "item", prefix=""
        )

    def _read(self, source: Any, header: bool | None = None, **reading: Any) -> Table:
        """Spaces belong to names, unless the first line is no name and they separate two."""
        clues = Clues(header, "header", nodes=self.all)
        table = read_table(source, clues, prefix="", spaces=False, **reading)
        first = str(table.frame.iloc[0, 0])
        may_be_two = table.width == 1 and " " in first and not self._is_node(first)
        if may_be_two and all(map(self._is_node, first.split()[:2])):
            return read_table(source, clues, prefix="", spaces=True, **reading)
        return table

    def _is_node(self, name: str) -> bool:
        return bool((self.all == name).any())

    def numbers(self, table: Table, column: int, targets: bool = False) -> Tensor:
        """[R] The node in each row. `targets` says on which side to look first."""
        codes, names = table.nodes(column)
        own_side = len(self._sides) - 1 if targets else 0
        found = self._find(names, own_side)
        if (found < 0).any():
            # Our own CSV files put an apostrophe before names that look like formulas.
            for spelling in (names.str.removeprefix("'"), without_decimals(names)):
                found = np.where(found < 0, self._find(spelling, own_side), found)
        is_unknown = found[codes] < 0
        if is_unknown.any():
            nearest = self._nearest(names[codes[is_unknown.argmax()]], own_side)
            remedy = f"the nearest names are {nearest}" if nearest else "check its spelling"
            table.refuse(is_unknown, column, f"is not a node of this run: {remedy}")
        return torch.from_numpy(found[codes])

    def _nearest(self, name: str, side: int) -> str:
        """Up to three names of a side that are spelled most like this one, for a message."""
        name = name[:200].lower()
        known = self._sides[side]
        spellings = known.str.lower()
        # Among very many names, those are compared that begin or end as this one does.
        alike = np.ones(len(known), dtype=bool)
        for length in range(1, len(name) + 1):
            if alike.sum() <= _MOST_COMPARED:
                break
            alike = spellings.str.startswith(name[:length]) | spellings.str.endswith(name[-length:])
        kept = np.flatnonzero(alike)[:_MOST_COMPARED]
        by_spelling = dict(zip(spellings[kept], known[kept], strict=True))
        close = difflib.get_close_matches(name, by_spelling, n=3)
        return ", ".join(repr(by_spelling[spelling][:60]) for spelling in close)

    def _find(self, names: pd.Index, side: int) -> np.ndarray:
        """The number of each name, or -1. The other side counts only if no name is on both."""
        with _LOOKUP:
            places = self._sides[side].get_indexer(names)
            if self.space.bipartite and (places < 0).any() and self.all.is_unique:
                return self.all.get_indexer(names)
        return np.where(places < 0, -1, places + self.space.sides[side].start)

    def listed(self, source: Any, label: str, **reading: Any) -> Table:
        """Like `table`, but `source` may also be one name."""
        if isinstance(source, int | np.integer) or (
            isinstance(source, str) and self._is_node(source)
        ):
            source = [source]
        elif isinstance(source, str):
            is_file = Path(source).expanduser().is_file()
            require(is_file, f"{label}={source} is neither a node nor a file.")
        return self.table(source, label, **reading)

    def nodes(self, source: Any, label: str, targets: bool = False, **reading: Any) -> Tensor:
        """Distinct nodes in their given order."""
        if isinstance(source, list | tuple) and 0 < len(source) <= _FEW_NAMES:
            known = self._number_of[-1 if targets else 0]
            if all(isinstance(name, str) and name in known for name in source):
                return torch.tensor([known[name] for name in dict.fromkeys(source)])
        numbers = self.numbers(self.listed(source, label, **reading), 0, targets)
        return torch.from_numpy(pd.unique(numbers.numpy()).copy())

    @cached_property
    def _number_of(self) -> list[dict[str, int]]:
        """Each side's numbers by name. A live lookup would spend a tenth of its time on a table."""
        sides = zip(self._sides, self.space.sides, strict=True)
        return [dict(zip(names.tolist(), numbers, strict=True)) for names, numbers in sides]

    def pairs(self, table: Table) -> Tensor:
        """[2, R] The pair in each row, in the orientation given."""
        source, target = pair_columns(table, self._ends)
        pairs = torch.stack(
            [self.numbers(table, source), self.numbers(table, target, targets=True)]
        )
        if self.space.bipartite:
            on_one_side = self.space.side_of(pairs[0]) == self.space.side_of(pairs[1])
            table.refuse(
                on_one_side, target, "is on its partner's side, and links cross the two sides"
            )
        return pairs

    def frame(self, pairs: Tensor, scores: Tensor) -> pd.DataFrame:
        """[2, P] pairs and their [P] scores, as the columns source, target and score."""
        source, target = (self.all.take(end.numpy()) for end in pairs)
        return pd.DataFrame({"source": source, "target": target, "score": scores.numpy()})
