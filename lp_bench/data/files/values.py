"""Numbers and times as people spell them. Where a spelling has two readings, the user is asked."""

from contextlib import suppress
from datetime import UTC

import dateutil.parser
import numpy as np
import pandas as pd
import pyarrow as pa

from lp_bench.data.files.naming import all_match
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.tables import SQL_NULL, Table

MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a", SQL_NULL.lower())
INFINITE = r"(?i)[-+]?inf(inity)?"
_LARGEST = 1e38  # Near the end of float32.
_EXPONENT = r"([eE][-+]?[0-9]+)?"
_SPELLINGS = {
    "point": rf"[-+−]?(([0-9]+|[1-9][0-9]{{0,2}}([,' ][0-9]{{3}})+)(\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    "comma": rf"[-+−]?(([0-9]+|[1-9][0-9]{{0,2}}([.' ][0-9]{{3}})+)(,[0-9]*)?|,[0-9]+){_EXPONENT}",
}
_THOUSANDS = {"point": "[,' ]", "comma": "[.' ]"}
_INT64 = r"(-?\d{1,18}|[1-8]\d{18})"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d)"
    rf"|([A-Z][a-z]+,? )?(\d\d?\.?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](\d{{4}}|\d\d))(,?[ T:]\d.*)?"
)
MONTH = r"\d{4}-\d\d"
_YEAR_LAST = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b"
_MONTHS = 12


def missing(text: pd.Series) -> pd.Series:
    return text.str.lower().isin(MISSING)


def filled(text: pd.Series) -> pd.Series:
    return text[~missing(text)]


def number_like(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(_SPELLINGS["point"]) | text.str.fullmatch(_SPELLINGS["comma"])


def holds_numbers(table: Table, column: int) -> bool:
    """Whether most of a column's values are numbers. The others are then taken for slips."""
    cells = filled(table.sample(column))
    return number_like(cells).sum() > len(cells) / 2


def holds_dates(table: Table, column: int) -> bool:
    """Whether most of a column's values are dates."""
    cells = filled(table.sample(column))
    return cells.str.fullmatch(DATE).sum() > len(cells) / 2


def loose_numbers(text: pd.Series, decimal: str | None = None) -> np.ndarray:
    """Cells as floats, with NaN for those that are no number. It never refuses or asks."""
    if decimal != "comma":
        with suppress(pa.ArrowInvalid):
            return np.asarray(pa.array(text).cast(pa.float64()))
    decimal = decimal or _likelier_decimal(text)
    plain = text.str.replace(_THOUSANDS[decimal], "", regex=True)
    plain = plain.str.replace(",", ".").str.replace("−", "-")
    plain = plain.where(text.str.fullmatch(_SPELLINGS[decimal]), "nan")
    return np.asarray(pa.array(plain).cast(pa.float64()))


def _likelier_decimal(text: pd.Series) -> str:
    return max(_SPELLINGS, key=lambda decimal: text.str.fullmatch(_SPELLINGS[decimal]).sum())


def numbers(
    table: Table, column: int, decimal: str | None, gaps: bool = False, remedy: str = "correct it"
) -> np.ndarray:
    """A column as finite floats. With `gaps`, missing values are NaN."""
    cells = table.frame[column]
    if cells.dtype.kind in "biuf":
        found = cells.to_numpy(dtype=float, na_value=np.nan)
    else:
        text = table.text(column)
        found = loose_numbers(text, decimal or _proved_decimal(table, column, text))
    is_bad = ~(np.abs(found) < _LARGEST)
    if gaps and is_bad.any():
        is_bad &= ~missing(table.text(column)).to_numpy(bool)
    table.refuse(is_bad, column, f"is not a finite number: {remedy}")
    return found


def _proved_decimal(table: Table, column: int, text: pd.Series) -> str | None:
    """The decimal mark of a column in which a mark may also stand between thousands.

    A point is in doubt only beside semicolons, which countries with a decimal comma use.
    """
    has_mark = text.str.contains(",", regex=False).to_numpy(bool)
    if not has_mark.any() and table.separator == "semicolon":
        has_mark = text.str.contains(".", regex=False).to_numpy(bool)
    if not has_mark.any():
        return None
    fitting = [mark for mark, form in _SPELLINGS.items() if all_match(filled(text), form)]
    if len(fitting) == 2:
        table.ask(
            f"{table.place(int(has_mark.argmax()), column)} has two readings",
            [
                Reading("1,234.5 is how numbers are written", {"decimal": "point"}),
                Reading("1.234,5 is how numbers are written", {"decimal": "comma"}),
            ],
        )
    if fitting == ["comma"]:
        table.spelling["decimal"] = "comma"
    return fitting[0] if fitting else _likelier_decimal(text)


def times(
    table: Table,
    column: int,
    decimal: str | None,
    dayfirst: bool | None,
    gaps: bool = False,
    remedy: str = "write it as 2024-03-31",
) -> np.ndarray:
    """A column of numbers as they are, or of dates as seconds since 1970 in UTC."""
    cells = table.frame[column]
    if cells.dtype.kind == "M":
        found = _seconds(pa.array(cells))
    elif holds_numbers(table, column):
        text = table.text(column)
        if not gaps and all_match(text, _INT64):  # Floats would round nanoseconds.
            return np.asarray(pa.array(text).cast(pa.int64()))
        if not gaps and not np.isfinite(loose_numbers(text, decimal)).all():
            _refuse_missing_and_mixed(table, column, remedy)
        return numbers(table, column, decimal, gaps, remedy)
    else:
        codes, distinct = table.coded(column)
        found = dates(_with_month_first(table, column, pd.Series(distinct), dayfirst))[codes]
    is_bad = np.isnan(found)
    if gaps:
        is_bad &= ~missing(table.text(column)).to_numpy(bool)
    elif is_bad.any():
        _refuse_missing_and_mixed(table, column, remedy)
    table.refuse(is_bad, column, f"is not a date or a number: {remedy}")
    return found


def _refuse_missing_and_mixed(table: Table, column: int, remedy: str) -> None:
    """Name the two commonest causes of a time that cannot be read."""
    text = table.text(column)
    table.refuse(missing(text), column, f"is missing, and every row needs a time: {remedy}")
    if holds_numbers(table, column):
        problem = f"is a date, and the other times are numbers: {remedy}"
        table.refuse(text.str.fullmatch(DATE), column, problem)
    else:
        problem = f"is a number, and the other times are dates: {remedy}"
        table.refuse(number_like(text), column, problem)


def dates(text: pd.Series) -> np.ndarray:
    """Seconds since 1970, or NaN. A date without an offset is in UTC, and its month comes first."""
    text = text.mask(text.str.fullmatch(MONTH), text + "-01")
    cells = pa.array(text.str.replace(r"^(\d{4})[/.](\d\d)[/.]", r"\1-\2-", regex=True))
    for zone in (None, "UTC"):  # pyarrow is fast, and reads columns that are all ISO 8601.
        with suppress(pa.ArrowInvalid):
            return _seconds(cells.cast(pa.timestamp("us", zone)))
    # Without a day, a month and a year the parser would make up the rest.
    is_whole = text.str.count(r"\d+|[A-Za-z]{3,}") >= 3
    return np.array([_any_date(cell) for cell in text.where(is_whole, "")], dtype=float)


def _seconds(moments: pa.Array) -> np.ndarray:
    microseconds = moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return np.asarray(microseconds, dtype=float) / 1e6


def _any_date(text: str) -> float:
    try:
        moment = dateutil.parser.parse(text, tzinfos=_stated_offset)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, ArithmeticError):
        return np.nan


def _stated_offset(zone: str | None, offset: int | None) -> int | None:
    if zone and offset is None:
        raise ValueError("A name such as CST stands for several zones.")
    return offset


def _with_month_first(
    table: Table, column: int, distinct: pd.Series, dayfirst: bool | None
) -> pd.Series:
    """A column's `distinct` cells, with dates like 31/01/2024 turned to 01/31/2024."""
    if not distinct.str.match(_YEAR_LAST).any():
        return distinct
    codes = table.coded(column).codes
    parts = distinct.str.extract(_YEAR_LAST)
    first = parts[0].fillna("0").to_numpy(dtype=int)
    second = parts[2].fillna("0").to_numpy(dtype=int)
    if dayfirst is None:
        dayfirst = bool((first > _MONTHS).any() or (parts[1] == ".").any())
        if not dayfirst and (second <= _MONTHS).all() and (first != second).any():
            table.ask(
                f"{table.place(int((first != second)[codes].argmax()), column)} has two readings",
                [
                    Reading("the day comes first", {"dayfirst": True}),
                    Reading("the month comes first", {"dayfirst": False}),
                ],
            )
    table.spelling["dayfirst"] = dayfirst
    months = second if dayfirst else first
    problem = f"is no date with the {'day' if dayfirst else 'month'} first: correct it"
    table.refuse((months > _MONTHS)[codes], column, problem)
    return distinct.str.replace(_YEAR_LAST, r"\3/\1/\4" if dayfirst else r"\1/\3/\4", regex=True)
