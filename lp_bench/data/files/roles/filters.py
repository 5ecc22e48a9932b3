"""`dataset.where`: which rows are links. A filter is compared, and never evaluated as code."""

import operator
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lp_bench.data.files import values
from lp_bench.data.files.naming import TEXT
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table, listed
from lp_bench.errors import LPBenchError, require

ALL = "all"
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_FILTER = re.compile(rf"([^=!<>]+)({'|'.join(_COMPARISONS)})([^=<>].*|)")
_EXACT_FLOATS = 2**53


class Filter(NamedTuple):
    column: str
    comparison: str
    value: str

    def __str__(self) -> str:
        return "".join(self)


def stated_filters(settings: Settings) -> list[str]:
    """`dataset.where` as a list, as the user wrote it."""
    where: Any = settings.where
    if isinstance(where, str) and where.startswith("[") and where.endswith("]"):
        where = where[1:-1].split(",")
    if where is None:
        return []
    return [str(text).strip() for text in (where if isinstance(where, list | tuple) else [where])]


def parse_filters(settings: Settings) -> list[Filter]:
    """The filters of `dataset.where`. `all` is none."""
    filters = []
    for text in map(_unquoted, stated_filters(settings)):
        if text == ALL:
            continue
        found = _FILTER.fullmatch(text)
        if found is None or re.search(r" (and|or|&+|\|+) .*[=<>]", text):
            raise LPBenchError(
                f"dataset.where={text[:60]} is no filter: write COLUMN OP VALUE with one of "
                "== != < <= > >=, in quotes, as in dataset.where='rating>=4'. "
                "Several go in a list, as in dataset.where='[rating>=4,kind==film]'."
            )
        filters.append(Filter(_unquoted(found[1]), found[2], _unquoted(found[3])))
    return filters


def _unquoted(text: str) -> str:
    return re.sub(r"""^(['"])(.*)\1$""", r"\2", text.strip())


def filtered(table: Table, filters: list[Filter], settings: Settings) -> Table:
    """The rows that pass every filter."""
    for each in filters:
        column = table.column("dataset.where", each.column)
        is_kept = passes(table, column, each, settings)
        require(
            is_kept.any(),
            f"No row of {table.label} has {each}: {table.name(column)} holds "
            f"{listed(table.sample(column).unique(), 6)}. Change dataset.where.",
        )
        table = table.keep(is_kept)
    return table


def passes(table: Table, column: int, each: Filter, settings: Settings) -> np.ndarray:
    """[R] booleans. Numbers and dates are compared as such, and text in any letter case."""
    compare = _COMPARISONS[each.comparison]
    is_ordering = compare not in (operator.eq, operator.ne)
    value = pd.Series([each.value], dtype=TEXT)
    number = values.loose_numbers(value, "point")[0]
    is_long_id = not is_ordering and abs(number) >= _EXACT_FLOATS
    if np.isfinite(number) and not is_long_id and values.holds_numbers(table, column):
        return compare(values.numbers(table, column, settings.decimal, gaps=True), number)
    if re.match(r"\d{4}-\d\d-\d\d", each.value) and np.isfinite(moment := values.dates(value)[0]):
        times = values.times(table, column, settings.decimal, settings.dayfirst, gaps=True)
        return compare(times, moment)
    require(
        not is_ordering,
        f"dataset.where={each} cannot be applied to {table.name(column)} in {table.label}: compare "
        "numbers with a number, dates with a date like 2024-03-31, and text with == or !=.",
    )
    codes, names = table.coded(column)
    return np.asarray(compare(names.str.lower(), each.value.lower()), dtype=bool)[codes]
