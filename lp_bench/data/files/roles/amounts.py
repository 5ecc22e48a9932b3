"""The columns that hold a link's time and its weight."""

import numpy as np

from lp_bench.data.files import values, words
from lp_bench.data.files.naming import all_match
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.tables import Table

#: Seconds since 1970, from 1990 to 2040. Milliseconds and finer units are recognised too.
_UNIX_TIMES = (6.3e8, 2.2e9)
_YEARS = (1800, 2100)
_COMPACT_DATES = (18000101, 21001231)
_UNITS = {
    "years": _YEARS,
    "dates such as 20240331": _COMPACT_DATES,
    **{
        f"{unit} since 1970": (_UNIX_TIMES[0] * 1000**power, _UNIX_TIMES[1] * 1000**power)
        for power, unit in enumerate(["seconds", "milliseconds", "microseconds", "nanoseconds"])
    },
}
_LEAST_UNIT_RATIO = 10  # Times in two of those units differ by more than this factor.
_TIME_ENDINGS = ("date", "timestamp", "datetime", "ts", "at", "year")
#: A temporal split needs a time for training, one for validation and one for the test.
FEWEST_TIMES = 3
_FEWEST_STEPS = 20
_PARSED_CELLS = 20
_MOST_OFFERED = 4


def sampled_numbers(table: Table, column: int) -> np.ndarray:
    found = values.loose_numbers(table.sample(column))
    return found[np.isfinite(found)]


def has_fractions(table: Table, column: int) -> bool:
    return values.holds_numbers(table, column) and bool((sampled_numbers(table, column) % 1).any())


def _lies_within(numbers: np.ndarray, bounds: tuple[float, float]) -> bool:
    """Whether nearly all do. A stray value must not turn a column of times into something else."""
    return len(numbers) > 0 and ((bounds[0] <= numbers) & (numbers <= bounds[1])).mean() > 0.9


def holds_unix_times(table: Table, column: int) -> bool:
    numbers = sampled_numbers(table, column)
    is_numeric = values.holds_numbers(table, column)
    return is_numeric and any(_lies_within(numbers / 1000**i, _UNIX_TIMES) for i in range(4))


def is_dated(table: Table, column: int) -> bool:
    """Whether a column holds dates, or has a title that says so and values that fit it."""
    if values.holds_dates(table, column):
        return True
    title = table.title(column)
    if words.stem(title) not in words.TIME and words.last_word(title) not in _TIME_ENDINGS:
        return False
    some_cells = values.filled(table.sample(column)).head(_PARSED_CELLS)
    return values.holds_numbers(table, column) or bool(np.isfinite(values.dates(some_cells)).any())


def _is_plainly_time(table: Table, column: int) -> bool:
    """Besides, a column of Unix times is one unless its title says that it holds ids or amounts."""
    if is_dated(table, column):
        return True
    says_otherwise = set(words.parts(table.title(column))) & (words.IDENTIFIER | words.AMOUNT)
    return not says_otherwise and holds_unix_times(table, column)


def _may_be_time(table: Table, column: int) -> bool:
    """Periods such as weeks. Without a header: years, dates like 20240131, and rising numbers."""
    if table.header and words.stem(table.title(column)) not in words.PERIOD:
        return False
    if table.sample(column).nunique() < FEWEST_TIMES or has_fractions(table, column):
        return False
    if table.header:
        return values.holds_numbers(table, column) or all_match(table.sample(column), values.MONTH)
    numbers = sampled_numbers(table, column)
    steps = np.diff(numbers)
    is_rising = len(steps) >= _FEWEST_STEPS and (steps >= 0).all() and (steps != 1).any()
    return bool(is_rising) or _lies_within(numbers, _YEARS) or _lies_within(numbers, _COMPACT_DATES)


def time_column(table: Table, free: list[int]) -> int | None:
    """The one column among `free` that is plainly a time."""
    found = [column for column in free if _is_plainly_time(table, column)]
    if len(found) > 1:
        found = [column for column in found if table.sample(column).nunique() > 1] or found[:1]
    if len(found) == 1 and words.NODE_EVENT.isdisjoint(words.parts(table.title(found[0]))):
        return found[0]
    found = found or [column for column in free if _may_be_time(table, column)]
    if not found:
        return None
    names = " or ".join(table.name(column) for column in found[:_MOST_OFFERED])
    doubt = f"In {table.label}, {names} may say when each link formed"
    readings = [
        Reading(f"{table.name(column)} is when a link formed", {"time": table.key(column)})
        for column in found[:_MOST_OFFERED]
    ]
    if not table.header and not _is_plainly_time(table, found[0]):
        readings.append(Reading("it is a link's weight", {"weight": table.key(found[0])}))
    table.ask(doubt, [*readings, Reading("the links have no time", {"time": False})])


def refuse_mixed_units(table: Table, column: int, times: np.ndarray) -> None:
    """Stop if each time is plainly in some unit and the units differ, as they would sort wrongly."""
    is_wide = 0 < _LEAST_UNIT_RATIO * float(times.min()) < times.max()
    if not is_wide or not values.holds_numbers(table, column):
        return
    units = np.full(len(times), -1, dtype=np.int8)
    for unit, (lowest, highest) in enumerate(_UNITS.values()):
        units[(lowest <= times) & (times <= highest)] = unit
    if units.min() < 0 or units.min() == units.max():
        return
    names = list(_UNITS)
    usual = np.bincount(units).argmax()
    is_other = units != usual
    other = units[is_other.argmax()]
    problem = f"looks like {names[other]} among {names[usual]}: write all times in one way"
    table.refuse(is_other, column, problem)


def unit_clash(times: np.ndarray, known: float) -> tuple[np.ndarray, str] | None:
    """If a `known` time is plainly in some unit: which of the [R] times are far off, and that unit."""
    for unit, (lowest, highest) in _UNITS.items():
        if lowest <= known <= highest and unit != "years":  # A plain counter passes 2000 too.
            is_far = (times < known / _LEAST_UNIT_RATIO) | (times > known * _LEAST_UNIT_RATIO)
            return is_far, unit
    return None


def weight_column(table: Table, free: list[int], last_end: int) -> int | None:
    """The column called weight. Without a header, the one column of numbers after the ends."""
    if table.header:
        named = table.named(words.WEIGHT)
        return named if named in free and len(values.filled(table.sample(named))) else None
    found = [
        column
        for column in free
        if values.holds_numbers(table, column)
        and (column > last_end or has_fractions(table, column))
        and not (holds_unix_times(table, column) or _may_be_time(table, column))
        and (sampled_numbers(table, column) > 0).any()
    ]
    if len(found) > 1:
        readings = [
            Reading(f"{table.name(column)} is a link's weight", {"weight": table.key(column)})
            for column in found[:_MOST_OFFERED]
        ]
        readings.append(Reading("the links have no weight", {"weight": False}))
        table.ask(f"{table.label} has several columns of numbers and no header", readings)
    return found[0] if found else None
