"""Columns of a node table to a feature matrix.

What scikit-learn's transformers learn is kept as plain JSON, the `preparation`. It loads without
pickle, in any version of scikit-learn, and tells other programs how to prepare new nodes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from lp_bench.checks import choice
from lp_bench.data.files import values
from lp_bench.data.files.tables import SQL_NULL, Table

KINDS = ("number", "date", "category", "tags", "text", "ignore")
MAX_CATEGORIES = 10_000
MAX_WORDS = 20_000
#: How each layout of a preparation turns a node into a model's input, for other programs to follow.
RULES = {
    "array": "Feed each node's feature row as it is.",
    "rows": "Input i is the node's value for features[i], or 0.",
    "table": (
        "Concatenate the outputs of `columns` in order. A number, or a date as seconds since 1970 "
        "in UTC, gives (x - mean) / scale with `fill` for a missing x, and then, if `gaps`, 1 for "
        "a missing x and 0 otherwise. A category gives the one-hot vector of its lower-case form "
        "over `categories`. Tags are lower-cased, cut at `separator`, and stripped of spaces, quotes "
        "and square brackets; they give 1 for each of `tags` that is among them and 0 for the others. "
        "A text is lower-cased and cut into words of two or more word characters; "
        "it gives the count of each of `words` times its `idf`, scaled to unit length. "
        "Under `plain`, a cell is first put in Unicode's form NFKC with straight apostrophes, and "
        "loses a final full stop; \\N becomes the empty text."
    ),
}
_TAG_SEPARATORS = ("|", ";", ",")
_AROUND_TAGS = " '\"[]"
#: With at least this share of numbers, a stray word is more likely a slip than a category.
_MOSTLY_NUMBERS = 0.8

#: A column's `name`, `position` from 1 and `kind`, and after `fit` what was learned of it.
Column = dict[str, Any]


def describe(table: Table, node: int, kinds: Mapping[Any, str]) -> list[Column]:
    """The feature columns of a table. `kinds` overrides what they look like."""
    stated = {table.column("dataset.columns", name): kind for name, kind in kinds.items()}
    columns = []
    for i in range(table.width):
        only_numbers_the_rows = table.header and not table.title(i) and i not in stated
        if i != node and not only_numbers_the_rows:
            kind = choice("column kind", stated[i], KINDS) if i in stated else _kind(table, i)
            column: Column = {"name": table.title(i) or None, "position": i + 1, "kind": kind}
            if kind in ("category", "tags"):
                column["plain"] = True
            columns.append(column)
    return columns


def _kind(table: Table, column: int) -> str:
    dtype = table.frame[column].dtype
    if dtype.kind in "iufM":
        return "date" if dtype.kind == "M" else "number"
    text = values.filled(table.text(column))
    if text.empty:
        return "ignore"
    if (values.number_like(text) | text.str.fullmatch(values.INFINITE)).mean() > _MOSTLY_NUMBERS:
        return "number"
    if text.str.fullmatch(values.DATE).all():
        return "date"
    if _holds_tags(text):
        return "tags"
    words_per_cell = text.str.count(r"\S+").mean()
    is_varied = text.nunique() > len(text) / 4
    is_prose = words_per_cell > 3 or (words_per_cell > 1.2 and is_varied)
    return "text" if is_prose else "category"


def _tag_separator(text: pd.Series) -> str:
    """The separator that most cells hold."""
    return max(_TAG_SEPARATORS, key=lambda mark: text.str.contains(mark, regex=False).sum())


def _split_tags(cell: str, separator: str) -> list[str]:
    tags = (tag.strip(_AROUND_TAGS) for tag in cell.split(separator))
    return [tag for tag in tags if tag not in values.MISSING]


def _holds_tags(text: pd.Series) -> bool:
    """Whether cells are lists of parts that come again and again, which those of prose do not."""
    separator = _tag_separator(text)
    share_of_lists = text.str.contains(separator, regex=False).mean()
    if share_of_lists < (0.01 if separator == "|" else 0.2):
        return False
    tags = [tag for cell in text for tag in _split_tags(cell, separator)]
    fewest_uses = 1.2 if separator == "|" else 3
    return len(tags) >= fewest_uses * len(set(tags))


def parse(table: Table, column: Column, decimal: str | None, dayfirst: bool | None) -> np.ndarray:
    """A column's cells: floats with NaN for a gap, or lower-case text."""
    name = column["name"] if table.header and column["name"] else column["position"]
    place = table.column("the header", name)
    remedy = "correct it"
    if table.prefix:
        key = name if str(name).isidentifier() and str(name).isascii() else place + 1
        remedy += f", or set +dataset.columns.{key}=category"
    if column["kind"] == "date":
        return values.times(table, place, decimal, dayfirst, gaps=True, remedy=remedy)
    if column["kind"] == "number":
        return values.numbers(table, place, decimal, gaps=True, remedy=remedy)
    text = table.text(place)
    if column.get("plain"):  # The columns of older runs keep each spelling apart.
        text = text.mask(text == SQL_NULL, "").str.normalize("NFKC").str.replace("’", "'")
        text = text.str.removesuffix(".")
    return text.str.lower().to_numpy(dtype=object)


def fit(column: Column, cells: np.ndarray) -> Column | None:
    """The column with what its transformer learned, or None if nothing in it tells nodes apart."""
    learn = {"category": _fit_categories, "tags": _fit_tags, "text": _fit_words}
    learned = learn.get(column["kind"], _fit_scale)(cells)
    return None if learned is None else column | learned


def _fit_scale(cells: np.ndarray) -> Column | None:
    if np.isnan(cells).all():
        return None
    imputer = SimpleImputer(strategy="median")
    scaler = StandardScaler().fit(imputer.fit_transform(cells[:, None]))
    return {
        "fill": float(imputer.statistics_[0]),
        "mean": float(scaler.mean_[0]),
        "scale": float(scaler.scale_[0]),
        "gaps": bool(np.isnan(cells).any()),
    }


def _repeated(items: Any) -> list[str]:
    """The commonest items that occur twice or more."""
    counts = pd.Series(items, dtype=object).value_counts().head(MAX_CATEGORIES)
    return sorted(counts.index[counts > 1])


def _fit_categories(cells: np.ndarray) -> Column | None:
    categories = _repeated(cells)
    return {"categories": categories} if categories else None


def _fit_tags(cells: np.ndarray) -> Column | None:
    separator = _tag_separator(pd.Series(cells, dtype=object))
    tags = _repeated([tag for cell in cells for tag in dict.fromkeys(_split_tags(cell, separator))])
    return {"separator": separator, "tags": tags} if tags else None


def _fit_words(cells: np.ndarray) -> Column | None:
    try:
        words = TfidfVectorizer(min_df=2, max_features=MAX_WORDS).fit(cells)
    except ValueError:  # No word occurs twice.
        return None
    return {"words": words.get_feature_names_out().tolist(), "idf": words.idf_.tolist()}


def of_gaps(columns: list[Column], count: int) -> scipy.sparse.csr_array:
    """The [count, F] features of nodes for which every cell is missing."""
    parts = []
    for column in columns:
        is_numeric = column["kind"] in ("number", "date")
        cells = np.full(count, np.nan) if is_numeric else np.full(count, "", dtype=object)
        parts.append(transform(column, cells))
    return scipy.sparse.csr_array(scipy.sparse.hstack(parts))


def transform(column: Column, cells: np.ndarray) -> Any:
    """[R] cells to a sparse matrix of R rows, as `RULES` describes."""
    if column["kind"] == "category":
        encoder = OneHotEncoder(categories=[column["categories"]], handle_unknown="ignore")
        return encoder.fit_transform(cells[:, None])
    if column["kind"] == "tags":
        tags = CountVectorizer(
            analyzer=lambda cell: _split_tags(cell, column["separator"]),
            vocabulary=column["tags"],
            binary=True,
        )
        return tags.transform(cells)
    if column["kind"] == "text":
        words = TfidfVectorizer(vocabulary=column["words"])
        words.idf_ = np.array(column["idf"])
        return words.transform(cells)
    is_gap = np.isnan(cells)
    scaled = (np.where(is_gap, column["fill"], cells) - column["mean"]) / column["scale"]
    outputs = [scaled, is_gap] if column["gaps"] else [scaled]
    return scipy.sparse.csr_array(np.stack(outputs, axis=1))
