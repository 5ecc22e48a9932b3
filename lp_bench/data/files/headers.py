"""What stands around the data of a text file or a sheet: titles, a header and a row of totals."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lp_bench.data.files import values
from lp_bench.data.files.naming import TEXT
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.tables import Table, counted, listed
from lp_bench.data.files.words import are_paired, is_header_word, may_be_header_word, stem
from lp_bench.errors import LPBenchError, require

TOTAL = r"(?i)(grand |sub)?(totals?|sum|summe|gesamt):?"
_TITLE_ROWS = 10
_COMPARED_ROWS = 200
_COMPARED_COLUMNS = 50


@dataclass(frozen=True)
class Clues:
    """What helps to tell a header from a first row of data."""

    #: The user's answer, and the name of the setting that gives it.
    stated: bool | None = None
    setting: str = "header"
    #: Columns that the settings name.
    titles: Collection[object] = ()
    #: The graph's nodes, where they are known already.
    nodes: pd.Index | None = None


def with_header(table: Table, clues: Clues) -> Table:
    """The rows of data under their header, if they have one. Any row that does not fit is refused."""
    require(len(table), f"{table.label} has no rows.")
    place = None if clues.stated is False else _header_place(table, clues)
    table = _under_comment(table, clues) if place is None else _below(table, place)
    table.notes.append(f"header {listed(table.header, 12)}" if table.header else "no header")
    refuse_misfits(table)
    return _without_totals(without_empty_last_columns(table))


def refuse_misfits(table: Table) -> None:
    """Stop at the first line that has another number of fields than the rows."""
    for line, width in table.misfits.items():
        remedy = "Mend or remove the line"
        if table.prefix and line < table.frame.index[0]:
            remedy += f"; if it is a title, set {table.prefix}skip={line}"
        if table.prefix and not table.header and table.frame[0].is_unique:
            remedy += (
                f"; if each line lists a node's neighbours, set {table.prefix}format=adjacency"
            )
        raise LPBenchError(
            f"{table.label}, line {line}: {counted(width, 'field')} where the other rows have "
            f"{table.width}. {remedy}."
        )


def _below(table: Table, place: int) -> Table:
    """The rows below the header. Those above it are titles."""
    header = list(table.frame.iloc[place])
    header_line = table.frame.index[place]
    misfits = {line: width for line, width in table.misfits.items() if line > header_line}
    title_count = place + len(table.misfits) - len(misfits)
    if title_count:
        table.notes.append(f"{counted(title_count, 'title line')} skipped")
    table = replace(table.keep(slice(place + 1, None)), header=header, misfits=misfits)
    require(len(table), f"{table.label} has a header and no rows.")
    matches = [(table.frame[i] == title).to_numpy(bool) for i, title in enumerate(header[:9])]
    table.refuse(np.all(matches, axis=0), 0, "repeats the header: remove that line")
    return table


def _header_place(table: Table, clues: Clues) -> int | None:
    top = table.frame.iloc[:_TITLE_ROWS].to_numpy(dtype=object).tolist()
    for place, row in enumerate(top):
        next_row = top[place + 1] if place + 1 < len(top) else []
        if next_row and _is_padded_title(table, place, row, clues):
            continue
        if clues.stated:
            return place
        is_header = _is_header(table, place, row, clues)
        if is_header is False:
            return None
        if next_row and _is_better_header(table, place + 1, next_row, row, clues):
            continue
        if is_header:
            return place
        if _numeric_columns(table, place) or (clues.nodes is not None and table.width <= 2):
            return None
        table.ask(
            f"{table.label}, {table.unit} {table.frame.index[place]} may be a header or data",
            [
                Reading("it names the columns", {clues.setting: True}),
                Reading("it is data like the other rows", {clues.setting: False}),
            ],
        )
    return None


def _is_padded_title(table: Table, place: int, row: list[str], clues: Clues) -> bool:
    """A spreadsheet fills a title's row with empty cells."""
    filled = [cell for cell in row if cell]
    return len(filled) < min(2, table.width) and not _is_node(table, place, filled[0], clues)


def _is_better_header(
    table: Table, place: int, row: list[str], above: list[str], clues: Clues
) -> bool:
    """A title may happen to hold the separator, and group names may stand above the header."""
    if _header_words(row, clues) > _header_words(above, clues) + 1:
        return True
    is_fuller = row.count("") < above[1:].count("")
    return is_fuller and _heads_numbers(table, place, row)


def _heads_numbers(table: Table, place: int, row: list[str]) -> bool:
    """Whether a word stands above a column of numbers."""
    cells = pd.Series(row, dtype=TEXT)
    is_word = ~(values.number_like(cells) | values.missing(cells))
    return any(is_word[column] for column in _numeric_columns(table, place))


def _is_header(table: Table, place: int, row: list[str], clues: Clues) -> bool | None:
    """None if nothing tells."""
    is_number = values.number_like(pd.Series(row, dtype=TEXT)).tolist()
    ends = [cell for cell in row[:2] if cell]
    if clues.nodes is not None and row[1:2] == ["0"]:
        ends = ends[:1] if row[0] else []  # Feature columns may be called 0, 1, ...
    sure_words = sum(is_header_word(cell) or _is_stated(cell, clues) for cell in row)
    if sure_words >= min(2, table.width) and not any(is_number):
        return clues.nodes is None or not all(_is_node(table, place, end, clues) for end in ends)
    if not row[0] and all(row[1:]) and table.frame[0].iloc[:_COMPARED_ROWS].is_unique:
        return True  # pandas and R leave the title of the row names empty.
    if any(_is_node(table, place, cell, clues) for cell in ends):
        return False
    if not is_number[0] and _continues_series(table, place, row[0]):
        return False
    if _heads_numbers(table, place, row) or _differs_in_form(table, place, row):
        return True
    if _header_words(row, clues) or (table.width > 1 and are_paired(row[0], row[1])):
        # A weak word among numbers is a value, such as a relation called `friend`.
        return not any(is_number) or any(map(is_header_word, row))
    return None


def _is_stated(cell: str, clues: Clues) -> bool:
    titles = [title for title in clues.titles if isinstance(title, str) and not title.isdecimal()]
    return bool(stem(cell)) and stem(cell) in map(stem, titles)


def _header_words(row: list[str], clues: Clues) -> int:
    return sum(may_be_header_word(cell) or _is_stated(cell, clues) for cell in set(row))


def _is_node(table: Table, place: int, cell: str, clues: Clues) -> bool:
    """Without known nodes, a cell names one if it comes again below."""
    if clues.nodes is not None:
        return bool((clues.nodes == cell).any())
    below = table.frame.iloc[place + 1 :]
    return any((below[column] == cell).any() for column in below.columns[:3])


def _continues_series(table: Table, place: int, cell: str) -> bool:
    """A cell is data if it differs from one below only in its digits, like `user1` and `user7`."""
    below = table.frame[0].iloc[place + 1 : place + _COMPARED_ROWS]
    form = re.sub(r"\d+", "0", cell.lower())
    return "0" in form and (below.str.lower().str.replace(r"\d+", "0", regex=True) == form).any()


def _differs_in_form(table: Table, place: int, row: list[str]) -> bool:
    """Whether plain words head names like `n17`, or pandas' titles 0 and 1 head words."""
    below = table.frame.iloc[place + 1 : place + _COMPARED_ROWS, :2]
    if len(below) < _TITLE_ROWS:
        return False
    if row[:2] == ["0", "1"]:
        return not any(values.number_like(below[column]).any() for column in below)
    has_digits = any(below[column].str.contains(r"\d").all() for column in below)
    return has_digits and not re.search(r"\d", "".join(row[:2]))


def _numeric_columns(table: Table, place: int) -> list[int]:
    """The columns that hold numbers below a row, but for gaps and a slip or two."""
    below = table.keep(slice(place + 1, place + _COMPARED_ROWS))
    numeric = []
    for column in range(min(table.width, _COMPARED_COLUMNS)):
        cells = values.filled(below.text(column))
        if len(cells) > 1 and values.number_like(cells).mean() > 0.9:
            numeric.append(column)
    return numeric


def _under_comment(table: Table, clues: Clues) -> Table:
    """SNAP and NumPy write the header as the last comment, as in `# FromNodeId ToNodeId`."""
    if clues.stated is False or not table.comments:
        return table
    titles = re.split(r"[\s,;|]+", table.comments[-1].strip("#% \t"))
    is_header = len(titles) == table.width and sum(map(may_be_header_word, titles[:2])) == 2
    return replace(table, header=titles) if is_header else table


def without_empty_last_columns(table: Table) -> Table:
    """Rows that end in a separator leave such a column."""
    width = table.width
    while width > 1 and not table.title(width - 1) and (table.frame[width - 1] == "").all():
        width -= 1
    header = table.header[:width] if table.header else None
    return replace(table, frame=table.frame.iloc[:, :width], header=header)


def _without_totals(table: Table) -> Table:
    """The last row is one of totals if it says so, and has an empty cell or a column's sum."""
    last = list(table.frame.iloc[-1])
    if len(table) < 3 or not re.fullmatch(TOTAL, last[0]):
        return table
    above = table.keep(slice(-1))
    sums = [values.loose_numbers(above.text(column)).sum() for column in range(table.width)]
    stated = values.loose_numbers(pd.Series(last, dtype=TEXT))
    if (above.frame[0] == last[0]).any() or (all(last) and not np.isclose(sums, stated).any()):
        return table
    table.notes.append("a row of totals skipped")
    return above
