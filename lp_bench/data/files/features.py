"""Node features in three layouts: a table, (node, feature, value) rows, and an array."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch

from lp_bench.checks import choice
from lp_bench.data.dataset import as_features
from lp_bench.data.files import preparation as prepare
from lp_bench.data.files import values
from lp_bench.data.files.tables import NODE_WORDS, Table, existing, read_array, read_table
from lp_bench.errors import LPBenchError, require

Preparation = dict[str, Any]
_FEATURE_WORDS = ("feature", "featurename", "attribute", "key", "tag", "word")


class FeatureSource:
    """`nodes` names the rows. `fit` learns from a mask of them, and `matrix` prepares them all."""

    label: str
    nodes: pd.Index
    notes: list[str]
    #: Whether a node may have no row, and then has all zeros.
    sparse = False

    def fit(self, rows: np.ndarray) -> Preparation:
        raise NotImplementedError

    def matrix(self, preparation: Preparation) -> Any:
        raise NotImplementedError


class ArraySource(FeatureSource):
    """Row i belongs to the node called i."""

    def __init__(self, source: Any) -> None:
        self.label, found = "the feature array", source
        if isinstance(source, str | Path):
            self.label, found = str(source), self._read(existing(source))
        self.values = found.numpy() if isinstance(found, torch.Tensor) else found
        as_features(self.values)
        self.nodes = pd.Index(np.arange(self.values.shape[0]).astype(str), dtype="string[pyarrow]")
        self.notes = ["row i describes node i"]

    @staticmethod
    def _read(path: Path) -> Any:
        try:
            found = read_array(path)
            if isinstance(found, np.ndarray):
                return found
            with found:
                if "format" in found:
                    matrix = scipy.sparse.load_npz(path)
                    getattr(matrix, "check_format", bool)()
                    return matrix
                names = ["x"] if "x" in found else found.files
                require(len(names) == 1, f"{path} holds several arrays: call the features x.")
                return found[names[0]]
        except LPBenchError:
            raise
        except Exception as error:  # A damaged archive raises nearly anything.
            raise LPBenchError(f"{path} holds no matrix of numbers: save it again.") from error

    def fit(self, rows: np.ndarray) -> Preparation:
        return {"layout": "array", "width": int(self.values.shape[1])}

    def matrix(self, preparation: Preparation) -> Any:
        return self.values


class RowSource(FeatureSource):
    """(node, feature, value) rows. Without a third column every value is 1."""

    sparse = True

    def __init__(self, table: Table, decimal: str | None) -> None:
        require(
            table.width in (2, 3), f"{table.label} must have the columns node, feature and value."
        )
        amounts = values.numbers(table, 2, decimal) if table.width == 3 else 1.0
        rows = pd.DataFrame({"node": table.nodes(0), "feature": table.nodes(1), "value": amounts})
        repeated = rows.duplicated()
        clash = rows.duplicated(["node", "feature"]) & ~repeated
        table.refuse(clash, 0, "has a second value for this feature: keep one")
        self.label, self.rows = table.label, rows[~repeated]
        self.place, self.nodes = pd.factorize(self.rows["node"])
        self.notes = [*table.notes, "(node, feature, value) rows"]
        self.notes += [f"{repeated.sum():,} repeated rows merged"] * bool(repeated.any())

    def fit(self, rows: np.ndarray) -> Preparation:
        return {
            "layout": "rows",
            "features": sorted(self.rows["feature"][rows[self.place]].unique()),
        }

    def matrix(self, preparation: Preparation) -> Any:
        column = pd.Index(preparation["features"]).get_indexer(self.rows["feature"])
        known, shape = column >= 0, (len(self.nodes), len(preparation["features"]))
        if not known.all():
            self.notes.append(f"{(~known).sum():,} values of features unseen in training ignored")
        entries = (self.rows["value"].to_numpy()[known], (self.place[known], column[known]))
        return scipy.sparse.csr_array(entries, shape)


class TableSource(FeatureSource):
    """One row per node, with columns of numbers, dates, categories and free text."""

    def __init__(self, table: Table, node: int, kinds: dict, **spelling: Any) -> None:
        names = table.nodes(node)
        hint = "; for (node, feature, value) rows set dataset.layout=rows" * (table.width <= 3)
        table.refuse(names.duplicated(), node, f"has a second row: keep one{hint}")
        self.table, self.node, self.kinds, self.spelling = table, node, kinds, spelling
        self.label, self.nodes = table.label, pd.Index(names)
        self.notes = [*table.notes, f"nodes in {table.name(node)}"]
        self._parsed: dict[int, np.ndarray] = {}

    def cells(self, column: prepare.Column) -> np.ndarray:
        if column["position"] not in self._parsed:
            self._parsed[column["position"]] = prepare.parse(self.table, column, **self.spelling)
        return self._parsed[column["position"]]

    def fit(self, rows: np.ndarray) -> Preparation:
        fitted = []
        found: dict[str, list[str]] = {}
        for column in prepare.describe(self.table, self.node, self.kinds):
            learned = column["kind"] != "ignore" and prepare.fit(column, self.cells(column)[rows])
            fitted += [learned] if learned else []
            kind = column["kind"] if learned else "unused"
            found.setdefault(kind, []).append(self.table.name(column["position"] - 1))
        for kind, names in found.items():
            self.notes.append(f"{kind}: {', '.join(names[:8])}{', ...' * (len(names) > 8)}")
        node = self.table.header[self.node] if self.table.header else None
        indexed = self.table.unit == "row" and self.node == self.table.width - 1
        spelling = {
            key: self.table.spelling.get(key, value) for key, value in self.spelling.items()
        }
        return {
            "layout": "table",
            "node": node or (1 if indexed else self.node + 1),
            "indexed": indexed,
            "columns": fitted,
            **spelling,
        }

    def matrix(self, preparation: Preparation) -> Any:
        if preparation["layout"] == "array":  # A name, then the numbers just as they are.
            others = [i for i in range(self.table.width) if i != self.node]
            require(others, f"{self.label} needs feature columns after the names.")
            return np.stack(
                [values.numbers(self.table, i, self.spelling["decimal"]) for i in others], 1
            )
        parts = [prepare.transform(column, self.cells(column)) for column in preparation["columns"]]
        return prepare.stacked(self.table, parts)


def is_array(source: Any) -> bool:
    if isinstance(source, str | Path):
        return Path(source).suffix.lower() in (".npy", ".npz")
    return not isinstance(source, pd.DataFrame)


def read_features(
    source: Any,
    known: Collection[str],
    *,
    node: str | int | None,
    layout: str | None,
    kinds: dict,
    decimal: str | None,
    dayfirst: bool | None,
    **reading: Any,
) -> FeatureSource:
    """`known` are the nodes of the edge list."""
    if is_array(source):
        return ArraySource(source)
    require(isinstance(kinds, dict), "Write dataset.columns as +dataset.columns.NAME=KIND.")
    read = partial(
        read_table,
        source,
        known=known,
        names=[node, *kinds],
        setting="dataset.features_header",
        **reading,
    )
    table = read()
    if layout is None:
        repeats = table.width <= 3 and table.text(0).duplicated().any()
        layout = "rows" if repeats and table.named(_FEATURE_WORDS) == 1 else "table"
    if choice("dataset.layout", layout, ("table", "rows")) == "rows":
        return RowSource(table, decimal)
    if table.unit == "row":
        table = read(with_index=True)
    place = _node_column(table, known) if node is None else table.column("dataset.node", node)
    return TableSource(table, place, kinds, decimal=decimal, dayfirst=dayfirst)


def read_new_nodes(source: Any, preparation: Preparation, **reading: Any) -> FeatureSource:
    """Features in the layout that a run was trained on."""
    if is_array(source):
        require(
            preparation["layout"] == "array", "new_nodes must be a table like that of training."
        )
        found = ArraySource(source)
        found.nodes = "new_" + found.nodes
        return found
    node, columns = preparation.get("node", 1), preparation.get("columns", [])
    names = [node, *(column["name"] for column in columns)]
    if preparation["layout"] == "table":
        reading.setdefault("header", isinstance(node, str) or any(names[1:]))
    spelling = {key: reading.pop(key, preparation.get(key)) for key in ("decimal", "dayfirst")}
    indexed = preparation.get("indexed", False) and not str(source).lower().endswith(
        (".csv", ".tsv")
    )
    table = read_table(source, names=names, setting="header", with_index=indexed, **reading)
    if preparation["layout"] == "rows":
        return RowSource(table, spelling["decimal"])
    place = table.width - 1 if indexed else table.column("the header", node)
    return TableSource(table, place, {}, **spelling)


def _node_column(table: Table, known: Collection[str]) -> int:
    """The column that names the most nodes of the edge list."""
    candidates = [i for i in range(table.width) if i < 50 or i == table.width - 1]
    found = {i: int(table.text(i).drop_duplicates().isin(known).sum()) for i in candidates}
    best = [i for i in candidates if found[i] == max(found.values())]
    require(
        found[best[0]], f"No column of {table.label} names a node of the edge list: check the file."
    )
    if any(not table.text(i).equals(table.text(best[0])) for i in best[1:]):
        named = table.named(NODE_WORDS)
        if (
            table.unit == "line"
            and table.header
            and len(titled := [i for i in best if table.header[i]]) == 1
        ):
            return titled[0]  # The other one numbers the rows.
        require(
            named in best or not table.header,
            f"In {table.label}, {' and '.join(map(table.name, best[:2]))} could both name the "
            "nodes: choose with dataset.node=COLUMN.",
        )
        return best[0] if named is None else named
    return best[0]
