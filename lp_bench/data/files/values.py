"""Numbers and times as people spell them. Where a spelling has two readings, the user is asked."""

import warnings

import numpy as np
import pandas as pd

from lp_bench.data.files.tables import Table

MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a")
INFINITE = r"(?i)[-+]?inf(inity)?"
_EXPONENT = r"([eE][-+]?[0-9]+)?"
_SPELLINGS = {
    "point": rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([,' ][0-9]{{3}})+)(\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    "comma": rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([.' ][0-9]{{3}})+)(,[0-9]*)?|,[0-9]+){_EXPONENT}",
}
DECIMALS = tuple(_SPELLINGS)
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")  # In nanoseconds, 9999-12-31 would overflow.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d)"
    rf"|(\d\d?\.?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](\d{{4}}|\d\d))([ T]\d.*)?"
)


def missing(text: pd.Series) -> pd.Series:
    return text.str.lower().isin(MISSING)


def _plain(text: pd.Series) -> pd.Series:
    return text.str.replace("\u2212", "-")


def number_like(text: pd.Series) -> pd.Series:
    text = _plain(text)
    return text.str.fullmatch(_SPELLINGS["point"]) | text.str.fullmatch(_SPELLINGS["comma"])


def numbers(
    table: Table, column: int, decimal: str | None, gaps: bool = False, remedy: str = "correct it"
) -> np.ndarray:
    """A column as finite floats. With `gaps`, missing values are NaN."""
    values = table.frame[column]
    if values.dtype.kind in "biuf":
        found = values.to_numpy(dtype=float, na_value=np.nan)
        absent = np.isnan(found) & gaps
    else:
        text = _plain(table.text(column))
        absent = (missing(text) & gaps).to_numpy(bool)
        fits = {
            name: absent | text.str.fullmatch(form).to_numpy(bool)
            for name, form in _SPELLINGS.items()
        }
        if decimal is None:
            decimal = max(fits, key=lambda name: fits[name].sum())
            if fits["point"].all() and fits["comma"].all():
                problem = "has two readings: set dataset.decimal=comma or dataset.decimal=point"
                table.refuse(text.str.contains(",", regex=False), column, problem)
            elif fits["comma"].all():
                table.spelling["decimal"] = decimal
        table.refuse(~fits[decimal], column, f"is not a finite number: {remedy}")
        text = text.str.replace("[,' ]" if decimal == "point" else "[.' ]", "", regex=True)
        text = text.str.replace(",", ".").mask(absent, "nan")
        found = text.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)
    table.refuse(~absent & ~(np.abs(found) < 1e38), column, f"is not a finite number: {remedy}")
    return found


def times(
    table: Table, column: int, decimal: str | None, dayfirst: bool | None, gaps: bool = False
) -> np.ndarray:
    """A column of numbers as they are, or of dates as seconds since 1970 in UTC."""
    values, text = table.frame[column], table.text(column)
    if (
        not gaps and text.str.fullmatch(r"-?\d{1,18}|[1-8]\d{18}").all()
    ):  # Floats would round these.
        return text.astype("int64[pyarrow]").to_numpy(dtype=np.int64)
    absent = missing(text) & gaps
    if values.dtype.kind != "M":
        if values.dtype.kind in "iuf" or number_like(text[~absent]).mean() > 0.5:
            return numbers(table, column, decimal, gaps)
        values = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        if (values.isna() & ~absent).any():
            values = _dates(table, column, text, dayfirst)
    table.refuse(
        values.isna() & ~absent, column, "is not a date or a number: write it as 2024-03-31"
    )
    return (pd.to_datetime(values, utc=True) - _EPOCH).dt.total_seconds().to_numpy()


def _dates(table: Table, column: int, text: pd.Series, dayfirst: bool | None) -> pd.Series:
    short = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b"
    parts = text.str.extract(short)
    first, second = (parts[i].astype("Float64").fillna(0) for i in (0, 2))
    if dayfirst is None:
        dayfirst = bool((first > 12).any() or (parts[1] == ".").any())
        if not dayfirst and not (second > 12).any():
            problem = "has two readings: set dataset.dayfirst=true or dataset.dayfirst=false"
            table.refuse(first != second, column, problem)
    if first.any():
        table.spelling["dayfirst"] = dayfirst
    order = "day" if dayfirst else "month"
    table.refuse(
        (second if dayfirst else first) > 12,
        column,
        f"is no date with the {order} first: correct it",
    )
    text = text.str.replace(short, r"\3/\1/\4" if dayfirst else r"\1/\3/\4", regex=True)
    # Without a day, a month and a year the parser would make up the rest.
    text = text.where(text.str.count(r"\d+|[A-Za-z]{3,}") >= 3, "")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pd.to_datetime(text, format="mixed", utc=True, errors="coerce")
