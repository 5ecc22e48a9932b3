"""Node features in three layouts: a table, (node, feature, value) rows, and an array."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch

from lp_bench.data.dataset import as_features
from lp_bench.data.files import preparation as prepare
from lp_bench.data.files import values
from lp_bench.data.files.formats.listing import check_declared_nodes
from lp_bench.data.files.frames import read_matrix
from lp_bench.data.files.naming import numbered
from lp_bench.data.files.opening import existing, is_path
from lp_bench.data.files.tables import Table, counted, listed
from lp_bench.data.mapped_features import in_node_order, is_mapped
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Csr, Features

Preparation = dict[str, Any]


class FeatureSource(ABC):
    """`nodes` names the R rows, and `title` is that of the column they came from."""

    label: str
    nodes: pd.Index
    notes: list[str]
    title = ""

    @abstractmethod
    def cover(self, absent: pd.Index) -> None:
        """Provide for nodes of the graph that have no row."""

    @abstractmethod
    def fit(self, rows: np.ndarray) -> Preparation:
        """What is learned from an [R] mask of rows."""

    @abstractmethod
    def matrix(self, preparation: Preparation) -> Any:
        """The [R, F] features, dense or sparse."""

    def features(self, preparation: Preparation, rows: np.ndarray) -> Features:
        """The [N, F] features of nodes that have these [N] `rows`, where -1 gives zeros."""
        has_row = rows >= 0
        ones = np.ones(has_row.sum(), dtype=np.float32)
        places = (np.flatnonzero(has_row), rows[has_row])
        pick_rows = scipy.sparse.csr_array((ones, places), (len(rows), len(self.nodes)))
        return as_features(pick_rows @ self.matrix(preparation))

    def described(self, preparation: Preparation) -> list[str]:
        """Notes for the user."""
        return self.notes


class ArraySource(FeatureSource):
    """Row i belongs to the node called i."""

    def __init__(self, source: Any) -> None:
        self.label = "the feature array"
        if is_path(source):
            self.label = str(source)
            source = read_matrix(existing(source), "x")
        elif isinstance(source, torch.Tensor):
            source = source.to_dense().numpy(force=True)
        if scipy.sparse.issparse(source):
            check_declared_nodes(self.label, source.shape[0], source.nnz)
        elif not is_mapped(source):
            source = np.asarray(source)
        checked = as_features(source)  # It refuses what is no matrix of finite numbers.
        self.values: Any = source
        self.nodes = numbered(source.shape[0])
        self.notes = ["row i describes node i"]
        #: The features, if they stay on disk.
        self.mapped: torch.Tensor | None = None
        if is_mapped(source) and isinstance(checked, Csr):
            self.values = checked.to_scipy()
        elif is_mapped(source) and isinstance(checked, torch.Tensor):
            self.mapped = checked
            self.notes.append("it stays on disk")

    def cover(self, absent: pd.Index) -> None:
        raise LPBenchError(
            f"{self.label} has no row for node '{absent[0]}' ({counted(len(absent), 'such node')}): "
            "row i describes the node called i, so add rows, or use a table with a column of names."
        )

    def fit(self, rows: np.ndarray) -> Preparation:
        return {"layout": "array", "width": int(self.values.shape[1])}

    def matrix(self, preparation: Preparation) -> Any:
        return self.values

    def features(self, preparation: Preparation, rows: np.ndarray) -> Features:
        if self.mapped is None:
            return super().features(preparation, rows)
        return in_node_order(self.mapped, torch.tensor(rows, dtype=torch.int64))


class RowSource(FeatureSource):
    """(node, feature, value) rows. Without a third column every value is 1."""

    def __init__(self, table: Table, decimal: str | None) -> None:
        require(
            table.width in (2, 3), f"{table.label} must have the columns node, feature and value."
        )
        for column in (0, 1):
            table.nodes(column)  # It refuses an empty cell.
        amounts = values.numbers(table, 2, decimal) if table.width == 3 else 1.0
        rows = pd.DataFrame({"node": table.text(0), "feature": table.text(1), "value": amounts})
        is_repeat = rows.duplicated()
        is_clash = rows.duplicated(["node", "feature"]) & ~is_repeat
        table.refuse(is_clash, 0, "has a second value for this feature: keep one")
        self.label = table.label
        self.title = table.title(0)
        self.entries = rows[~is_repeat]
        self.row_of_entry, self.nodes = pd.factorize(self.entries["node"])
        self.notes = [*table.notes, "(node, feature, value) rows"]
        if is_repeat.any():
            self.notes.append(f"{counted(int(is_repeat.sum()), 'repeated row')} merged")

    def cover(self, absent: pd.Index) -> None:
        self.notes.append(f"zeros for {counted(len(absent), 'node')} without a row")

    def fit(self, rows: np.ndarray) -> Preparation:
        seen = self.entries["feature"][rows[self.row_of_entry]]
        return {"layout": "rows", "features": sorted(seen.unique())}

    def matrix(self, preparation: Preparation) -> Any:
        """Features that were not seen in fitting are left out."""
        column = pd.Index(preparation["features"]).get_indexer(self.entries["feature"])
        is_seen = column >= 0
        amounts = self.entries["value"].to_numpy()[is_seen]
        places = (self.row_of_entry[is_seen], column[is_seen])
        shape = (len(self.nodes), len(preparation["features"]))
        return scipy.sparse.csr_array((amounts, places), shape)


class TableSource(FeatureSource):
    """One row per node, with columns of numbers, dates, categories, tags and free text.

    `node` is the column of names, and `indexed` says that it was a DataFrame's index.
    """

    def __init__(
        self,
        table: Table,
        node: int,
        kinds: dict[Any, str],
        decimal: str | None,
        dayfirst: bool | None,
        indexed: bool = False,
    ) -> None:
        codes, names = table.nodes(node)
        self.nodes = names.take(codes)
        problem = "has a second row: keep one"
        if table.width <= 3 and table.prefix:
            problem += "; for (node, feature, value) rows set dataset.layout=rows"
        table.refuse(pd.Index(codes).duplicated(), node, problem)
        self.table = table
        self.node = node
        self.kinds = kinds
        self.decimal = decimal
        self.dayfirst = dayfirst
        self.indexed = indexed
        self.label = table.label
        self.title = table.title(node)
        self.notes = [*table.notes, f"nodes in {table.name(node)}"]
        self._parsed: dict[int, np.ndarray] = {}

    def cover(self, absent: pd.Index) -> None:
        self.nodes = self.nodes.append(absent)
        self.notes.append(
            f"missing values for {counted(len(absent), 'node')} without a row ({listed(absent, 3)})"
        )

    def as_text(self) -> pd.DataFrame:
        """Every other column under its title, indexed by the names of the nodes."""
        table = self.table
        others = [column for column in range(table.width) if column != self.node]
        cells = {table.name(column): table.text(column).array for column in others}
        return pd.DataFrame(cells, index=self.nodes[: len(table)].rename(None))

    def _cells(self, column: prepare.Column) -> np.ndarray:
        """One cell for each of `nodes`, which is a gap for those without a row."""
        if column["position"] not in self._parsed:
            cells = prepare.parse(self.table, column, self.decimal, self.dayfirst)
            gap = "" if cells.dtype == object else np.nan
            gaps = np.full(len(self.nodes) - len(cells), gap, dtype=cells.dtype)
            self._parsed[column["position"]] = np.concatenate([cells, gaps])
        return self._parsed[column["position"]]

    def fit(self, rows: np.ndarray) -> Preparation:
        columns = prepare.describe(self.table, self.node, self.kinds)
        fitted = [
            prepare.fit(column, self._cells(column)[rows])
            for column in columns
            if column["kind"] != "ignore"
        ]
        return {
            "layout": "table",
            "node": self.title or (1 if self.indexed else self.node + 1),
            "indexed": self.indexed,
            "columns": [column for column in fitted if column is not None],
            "decimal": self.table.spelling.get("decimal", self.decimal),
            "dayfirst": self.table.spelling.get("dayfirst", self.dayfirst),
        }

    def matrix(self, preparation: Preparation) -> Any:
        if preparation["layout"] == "array":  # A name, then the numbers just as they are.
            others = [i for i in range(self.table.width) if i != self.node]
            require(others, f"{self.label} needs feature columns after the names.")
            return np.stack([values.numbers(self.table, i, self.decimal) for i in others], axis=1)
        require(
            preparation["columns"],
            f"No column of {self.label} can serve as a feature: add one, or leave it out.",
        )
        parts = [
            prepare.transform(column, self._cells(column)) for column in preparation["columns"]
        ]
        return scipy.sparse.csr_array(scipy.sparse.hstack(parts))

    def described(self, preparation: Preparation) -> list[str]:
        kind_at = {column["position"] - 1: column["kind"] for column in preparation["columns"]}
        names_by_kind: dict[str, list[str]] = {}
        for i in range(self.table.width):
            if i in kind_at or (i != self.node and self.table.title(i)):
                names_by_kind.setdefault(kind_at.get(i, "unused"), []).append(self.table.name(i))
        return [*self.notes, *(f"{kind}: {listed(names)}" for kind, names in names_by_kind.items())]
