"""The columns of the node table, such as titles, for the nodes of an answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.files.naming import TEXT, positions
from lp_bench.data.files.tables import SIDES, listed
from lp_bench.errors import require
from lp_bench.serving.names import Names


class NodeColumns:
    """Looks up cells of the run's node table. A node that has no row gets empty text."""

    def __init__(self, dataset: Dataset, names: Names) -> None:
        self.table = dataset.node_columns
        self._rows = np.full(len(names.all), -1)
        if self.table is None:
            return
        self._rows = positions(names.all, self.table.index).copy()
        space = dataset.graph.space
        if space.bipartite:  # If user 7 and movie 7 both exist, the row is about one of them.
            side = SIDES.index((dataset.preparation or {})["side"])
            own = space.sides[side]
            other = space.sides[1 - side]
            taken = self._rows[own.start : own.stop]
            of_other = self._rows[other.start : other.stop]
            of_other[np.isin(of_other, taken)] = -1

    def titles(self, show: str | Sequence[str]) -> list[str]:
        """The table's titles for the columns in `show`, which may be in any letter case."""
        wanted = [show] if isinstance(show, str) else list(show)
        if not wanted:
            return []
        require(
            self.table is not None,
            "show takes columns of a node table, and this run has stored none: "
            "train with dataset.features=FILE.",
        )
        assert self.table is not None
        titles = list(self.table.columns)
        by_spelling = {title.casefold(): title for title in titles} | {t: t for t in titles}
        found = []
        for name in map(str, wanted):
            title = by_spelling.get(name, by_spelling.get(name.casefold()))
            require(title, f"The node table has no column '{name}': show {listed(titles, 30)}.")
            found.append(str(title))
        return found

    def of(self, nodes: Tensor, title: str) -> pd.Series:
        """The cells of [P] nodes in one column."""
        assert self.table is not None
        rows = self._rows[nodes.numpy()]
        cells = self.table[title].array.take(rows, allow_fill=True, fill_value="")
        return pd.Series(cells, dtype=TEXT)
