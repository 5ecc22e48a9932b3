"""Columns of a node table to a feature matrix.

What scikit-learn's transformers learn is kept as plain JSON, the `preparation`. It loads without
pickle, in any version of scikit-learn, and tells other programs how to prepare new nodes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from lp_bench.checks import choice
from lp_bench.data.files import values
from lp_bench.data.files.tables import Table
from lp_bench.errors import require

KINDS = ("number", "date", "category", "text", "ignore")
MAX_CATEGORIES = 10_000
MAX_WORDS = 20_000
Column = dict[str, Any]


def kind_of(table: Table, column: int) -> str:
    if (dtype := table.frame[column].dtype.kind) in "iufM":
        return "date" if dtype == "M" else "number"
    text = table.text(column)
    text = text[~values.missing(text)]
    if not len(text):
        return "ignore"
    # A stray word among numbers is more likely a slip than a sign of categories.
    if (values.number_like(text) | text.str.fullmatch(values.INFINITE)).mean() > 0.8:
        return "number"
    if text.str.fullmatch(values.DATE).all():
        return "date"
    words = text.str.count(r"\S+").mean()
    return "text" if words > 1.2 and (words > 3 or text.nunique() > len(text) / 4) else "category"


def describe(table: Table, node: int, kinds: Mapping[Any, str]) -> list[Column]:
    """The name, position and kind of each feature column. `kinds` overrides what they look like."""
    stated = {table.column("dataset.columns", name): kind for name, kind in kinds.items()}
    return [
        {
            "name": table.header[i] if table.header else None,
            "position": i + 1,
            "kind": choice("column kind", stated[i], KINDS) if i in stated else kind_of(table, i),
        }
        for i in range(table.width)
        if i != node and (not table.header or table.header[i] or i in stated)
    ]


def parse(table: Table, column: Column, decimal: str | None, dayfirst: bool | None) -> np.ndarray:
    name = column["name"] if table.header and column["name"] else column["position"]
    place = table.column("the header", name)
    if column["kind"] == "date":
        return values.times(table, place, decimal, dayfirst, gaps=True)
    if column["kind"] == "number":
        key = name if str(name).isidentifier() else place + 1
        remedy = f"correct it, or set +dataset.columns.{key}=category"
        return values.numbers(table, place, decimal, gaps=True, remedy=remedy)
    return table.text(place).str.lower().to_numpy(dtype=object)


def fit(column: Column, cells: np.ndarray) -> Column | None:
    """The column with what its transformer learned, or None if nothing in it tells nodes apart."""
    if column["kind"] in ("number", "date"):
        if np.isnan(cells).all():
            return None
        imputer = SimpleImputer(strategy="median")
        scaler = StandardScaler().fit(imputer.fit_transform(cells[:, None]))
        learned = {
            "fill": imputer.statistics_[0],
            "mean": scaler.mean_[0],
            "scale": scaler.scale_[0],
        }
        return (
            column
            | {k: float(v) for k, v in learned.items()}
            | {"gaps": bool(np.isnan(cells).any())}
        )
    if column["kind"] == "category":
        counts = pd.Series(cells).value_counts().head(MAX_CATEGORIES)
        shared = sorted(counts.index[counts > 1])
        return column | {"categories": shared} if shared else None
    try:
        words = TfidfVectorizer(min_df=2, max_features=MAX_WORDS).fit(cells)
    except ValueError:  # No word occurs twice.
        return None
    return column | {"words": words.get_feature_names_out().tolist(), "idf": words.idf_.tolist()}


def transform(column: Column, cells: np.ndarray) -> Any:
    if "mean" in column:
        absent = np.isnan(cells)
        scaled = (np.where(absent, column["fill"], cells) - column["mean"]) / column["scale"]
        return scipy.sparse.csr_array(np.stack([scaled, absent][: 1 + column["gaps"]], axis=1))
    if "categories" in column:
        encoder = OneHotEncoder(categories=[column["categories"]], handle_unknown="ignore")
        return encoder.fit_transform(cells[:, None])
    words = TfidfVectorizer(vocabulary=column["words"])
    words.idf_ = np.array(column["idf"])
    return words.transform(cells)


def stacked(table: Table, parts: list[Any]) -> scipy.sparse.csr_array:
    require(parts, f"No column of {table.label} can serve as a feature: add one, or leave it out.")
    return scipy.sparse.csr_array(scipy.sparse.hstack(parts))
