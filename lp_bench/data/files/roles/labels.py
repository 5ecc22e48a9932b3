"""Columns which say that some rows are no links, or are links of different kinds."""

from typing import NoReturn

import numpy as np

from lp_bench.data.files import values, words
from lp_bench.data.files.naming import are_whole_numbers
from lp_bench.data.files.questions import Reading, as_words
from lp_bench.data.files.roles.filters import ALL, stated_filters
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import SQL_NULL, Table, listed

YES = ("1", "1.0", "+1", "+", "true", "t", "yes", "y", "pos", "positive")
NO = ("0", "0.0", "-1", "-1.0", "-", "false", "f", "no", "n", "neg", "negative")
_NO_VALUE = [spelling for spelling in values.MISSING if spelling not in NO]
_MOST_RELATIONS = 20
_MOST_OFFERED = 3


def is_flag(table: Table, column: int) -> bool:
    """Whether a column says yes in some rows and no in others, in any of the usual spellings."""
    if not table.sample(column).str.lower().isin([*YES, *NO, *_NO_VALUE]).mean() > 0.9:
        return False
    spellings = table.distinct(column).str.lower()
    return bool(spellings.isin(YES).any() and spellings.isin(NO).any())


def _is_signed(table: Table, column: int) -> bool:
    if not values.holds_numbers(table, column):
        return False
    cells = table.frame[column]
    if cells.dtype.kind in "iuf":
        return bool((cells < 0).any() and (cells > 0).any())
    is_negative = table.text(column).str.match("[-−].")
    return bool(is_negative.any() and not is_negative.all())


def _is_titled_label(table: Table, column: int) -> bool:
    return words.stem(table.title(column)) in words.LABEL


def _is_classed(table: Table, column: int) -> bool:
    """Whether a column called label has two values, whatever they are, or has 0 among others."""
    if not _is_titled_label(table, column):
        return False
    names = table.distinct(column).difference([""])
    return len(names) == 2 or (1 < len(names) <= _MOST_RELATIONS and "0" in names)


def _positive_filters(table: Table, column: int) -> list[str]:
    """The filters that may pick a column's links."""
    spellings = table.distinct(column).difference([""])
    says_yes = spellings.str.lower().isin(YES)
    has_no = spellings.str.lower().isin(NO).any() or _is_signed(table, column)
    if values.holds_numbers(table, column) and has_no:
        return [f"{table.key(column)}>0"]
    chosen = spellings[says_yes][:1] if says_yes.any() and has_no else spellings[:2]
    return [f"{table.key(column)}=={value}" for value in chosen]


def _adding(settings: Settings, text: str) -> dict[str, object]:
    return {"where": [*stated_filters(settings), text]}


def label_columns(table: Table, free: list[int]) -> list[int]:
    """The columns among `free` under which some rows may stand for the absence of a link."""
    found = []
    for column in free:
        may_be_sign = len(free) == 1 or not table.header
        may_be_sign |= bool(set(words.parts(table.title(column))) & words.SIGNED)
        is_label = is_flag(table, column) or _is_classed(table, column)
        if is_label or (may_be_sign and _is_signed(table, column)):
            found.append(column)
    return sorted(found, key=lambda column: not _is_titled_label(table, column))


def ask_about_labels(table: Table, free: list[int], settings: Settings, filtered: set[int]) -> None:
    """Once the user has chosen rows, only a column that is called a label is still asked about."""
    stated = stated_filters(settings)
    if ALL in stated:
        return
    found = [column for column in label_columns(table, free) if column not in filtered]
    if stated:
        found = [column for column in found if _is_titled_label(table, column)]
    if not found:
        return
    filters = [
        text for column in found[:_MOST_OFFERED] for text in _positive_filters(table, column)
    ]
    readings = [
        Reading(f"only rows with {text} are links", _adding(settings, text)) for text in filters
    ]
    readings.append(Reading("every row is a link", _adding(settings, ALL)))
    held = listed(table.distinct(found[0]), 4)
    table.ask(
        f"In {table.label}, {table.name(found[0])} holds {held}, so some rows may not be links",
        readings,
    )


def ask_about_weights(
    table: Table, column: int, is_bad: np.ndarray, settings: Settings
) -> NoReturn:
    """For a column of weights in which some are zero or negative."""
    positive = f"{table.key(column)}>0"
    unweighted = _adding(settings, ALL) | {"weight": False}
    readings = [Reading("every row is a link, and none has a weight", unweighted)]
    if not is_bad.all():
        readings.insert(
            0, Reading(f"only rows with {positive} are links", _adding(settings, positive))
        )
    table.ask(f"{table.place(int(is_bad.argmax()), column)} is not a positive weight", readings)


def ask_about_gaps(table: Table, column: int, settings: Settings) -> None:
    """Stop at a row that lacks an end. A word like NA may be a name, but not among numbers."""
    codes, names = table.coded(column)
    is_gap = names.isin(["", SQL_NULL])
    is_missing = np.asarray(values.missing(names))
    if is_missing.any() and are_whole_numbers(names[~is_missing]):
        is_gap = is_missing
    if is_gap.any():
        row = int(is_gap[codes].argmax())
        value = names[codes[row]]
        without = _adding(settings, f"{table.key(column)}!={value}")
        table.ask(
            f"{table.place(row, column)} is {'a missing value' if value else 'empty'}",
            [Reading("such rows are left out; to keep one, name its node in the file", without)],
        )


def merged_kinds(table: Table, unused: list[int]) -> list[str]:
    """A note on each column that sorts the links into kinds, which all count alike."""
    notes = []
    for column in unused:
        is_named_so = bool(set(words.parts(table.title(column))) & (words.RELATION | words.LABEL))
        sample = values.filled(table.sample(column))
        has_few_words = sample.nunique() <= min(_MOST_RELATIONS, len(sample) / 2)
        if values.holds_numbers(table, column) or values.holds_dates(table, column):
            has_few_words = is_flag(table, column)
        if (is_named_so or has_few_words) and len(kinds := table.distinct(column)) > 1:
            example = as_words({"where": f"{table.key(column)}=={kinds[0] or kinds[1]}"})
            notes.append(
                f"{table.name(column)} has {len(kinds):,} values ({listed(kinds, 4)}), and rows "
                f"with any of them are links; {example} keeps one"
            )
    return notes[:_MOST_OFFERED]
