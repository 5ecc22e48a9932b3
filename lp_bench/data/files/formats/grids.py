"""Adjacency matrices in text, sheets and frames, where rows and columns may have names."""

import re

import numpy as np
import pandas as pd

from lp_bench.data.files import frames, values, words
from lp_bench.data.files.formats.listing import Listing
from lp_bench.data.files.formats.matrices import LIST_WIDTH, from_matrix, is_sparse
from lp_bench.data.files.headers import TOTAL, refuse_misfits, without_empty_last_columns
from lp_bench.data.files.naming import TEXT, are_whole_numbers, numbered, positions, shared
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table
from lp_bench.errors import require

_INSPECTED_ROWS = 200
_TITLE_ROWS = 10


def from_frame(label: str, frame: pd.DataFrame, settings: Settings) -> Listing:
    """A matrix whose index or first column names its rows, or else a frame of links."""
    if frame.shape[1] > LIST_WIDTH and frame.dtypes.iloc[0].kind == "O":
        labelled = frame.set_index(frame.columns[0])
        if labelled.index.is_unique and _is_matrix_frame(labelled, settings):
            frame = labelled
    if not _is_matrix_frame(frame, settings):
        return Listing(frames.from_frame(label, frame))
    table = frames.from_frame(label, frame, with_index=True)
    titles = pd.Index(frame.columns.astype(str), dtype=TEXT)
    return _from_table(table, range(table.width - 1), table.width - 1, titles, settings)


def _is_left_open(settings: Settings) -> bool:
    return settings.format is None and settings.source is None and settings.target is None


def _names_roles(titles: list[str]) -> bool:
    """Whether a header is that of a list of links. `user1` to `user9` is that of a matrix."""
    roles = {words.stem(title) for title in titles if words.may_be_header_word(title)}
    is_series = len({re.sub(r"\d+", "", title) for title in titles[1:]}) == 1
    return len(roles) >= 2 and not is_series


def _is_matrix_frame(frame: pd.DataFrame, settings: Settings) -> bool:
    if not _is_left_open(settings) or frame.shape[1] <= LIST_WIDTH:
        return settings.format == "matrix"
    titles = list(map(str, frame.columns))
    if not all(dtype.kind in "biuf" for dtype in frame.dtypes) or _names_roles(titles):
        return False
    if len(frame) == frame.shape[1]:
        return True
    return is_sparse(frame.iloc[:, : LIST_WIDTH + 1].to_numpy(dtype=float, na_value=np.nan))


def read_grid(cells: Table, settings: Settings) -> Listing | None:
    """The matrix in the cells of a text file or a sheet. None if they hold a list of links."""
    if settings.format != "matrix" and not (_is_left_open(settings) and cells.width > 2):
        return None
    require(len(cells), f"{cells.label} has no rows.")
    cells = _without_margins(cells)
    if settings.format != "matrix" and not _holds_matrix(cells):
        return None
    require(len(cells) > 1, f"{cells.label} has too few rows for a matrix.")
    refuse_misfits(cells)
    has_column_names = _has_column_names(cells) if settings.header is None else settings.header
    body = cells.keep(slice(1, None)) if has_column_names else cells
    name_column = 0 if _has_row_names(cells, has_column_names) else None
    columns = range(cells.width) if name_column is None else range(1, cells.width)
    titles = pd.Index(cells.frame.iloc[0, columns.start :], dtype=TEXT)
    return _from_table(body, columns, name_column, titles if has_column_names else None, settings)


def _without_margins(cells: Table) -> Table:
    """Without titles above a row of names, empty columns, and the totals of a pivot table."""
    cells = without_empty_last_columns(cells)
    is_full = (cells.frame.iloc[:_TITLE_ROWS, 1:] != "").all(axis=1).to_numpy(bool)
    cells = cells.keep(slice(int(is_full.argmax()), None))
    top = cells.frame.iloc[0].tolist()
    if not _are_numbers(top):
        cells.misfits = {
            line: n for line, n in cells.misfits.items() if line > cells.frame.index[0]
        }
    if len(cells) > 1 and re.fullmatch(TOTAL, cells.frame.iloc[-1, 0]):
        cells = cells.keep(slice(-1))
    if cells.width > 1 and re.fullmatch(TOTAL, top[-1]):
        cells.frame = cells.frame.iloc[:, :-1]
    return cells


def _are_numbers(cells: list[str]) -> bool:
    return bool(values.number_like(pd.Series(cells, dtype=TEXT)).all())


def _holds_matrix(cells: Table) -> bool:
    if cells.width < 3 or len(cells) < 3:
        return False
    top = cells.frame.iloc[0].tolist()
    part = cells.keep(slice(1, _INSPECTED_ROWS))
    first, *others = [part.text(column) for column in range(min(cells.width, LIST_WIDTH + 2))]
    body = values.filled(pd.concat(others))
    if values.number_like(body).sum() < 0.9 * len(body):
        return False
    if len(cells) == cells.width and set(top[1:]) == set(first):  # The same names on both axes.
        return cells.width > LIST_WIDTH or not _are_numbers(top[:1]) or set(top) <= {"0", "1"}
    if cells.width <= LIST_WIDTH or _names_roles(top):
        return False
    if abs(len(cells) - cells.width) <= 1 and (first.is_unique or _are_numbers(list(first))):
        return True
    entries = np.column_stack([values.loose_numbers(text) for text in (first, *others)])
    if not first.is_unique:
        return _are_numbers(list(first)) and is_sparse(entries)
    if not _are_numbers(top[:1]) and is_sparse(entries[:, 1:]):
        return True
    if cells.width <= 2 * LIST_WIDTH:
        return False
    cells.ask(
        f"{cells.label} may be a matrix or a list of links",
        [
            Reading("each entry links its row to its column", {"format": "matrix"}),
            Reading("each row is one link", {"format": "edges"}),
        ],
    )


def _has_column_names(cells: Table) -> bool:
    """Names may be numbers, and then the matrix's shape or its corner gives them away."""
    corner, *top = cells.frame.iloc[0].tolist()
    if len(set(top)) < len(top):
        return False
    has_a_row_to_spare = len(cells) == cells.width + 1
    has_a_column_to_spare = cells.width == len(cells) + 1
    is_corner_a_title = not _are_numbers([corner]) and not (corner and has_a_column_to_spare)
    return not _are_numbers(top) or has_a_row_to_spare or is_corner_a_title


def _has_row_names(cells: Table, has_column_names: bool) -> bool:
    corner, *left = cells.frame[0].tolist()
    if not _are_numbers([cell for cell in left if cell]):
        return True
    is_square_without = len(cells) == cells.width + 1 and corner != ""
    is_corner_a_title = has_column_names and not _are_numbers([corner])
    return is_corner_a_title and len(set(left)) == len(left) and not is_square_without


def _from_table(
    table: Table,
    columns: range,
    name_column: int | None,
    titles: pd.Index | None,
    settings: Settings,
) -> Listing:
    """In a square matrix, rows without names take those of the columns, and the other way round."""
    entries = [values.numbers(table, column, settings.decimal, gaps=True) for column in columns]
    require(entries, f"{table.label} has too few columns for a matrix.")
    rows = numbered(len(table))
    if name_column is not None:
        codes, names = table.nodes(name_column)
        rows = names.take(codes)
        table.refuse(rows.duplicated(), name_column, "has a second row: keep one")
    is_square = len(table) == len(columns)
    if titles is None:
        titles = rows if is_square else numbered(len(columns))
    require(
        titles.is_unique and "" not in titles,
        f"{table.label} has an empty or repeated name in its header: give each column its own.",
    )
    if is_square and set(rows) != set(titles):
        places = positions(titles.str.lower(), rows.str.lower())
        if len(set(places) - {-1}) == len(rows):  # They differ only in letter case.
            titles = rows.take(places)
        elif rows.equals(numbered(len(rows))):
            rows = titles
    # Words on both axes name the same nodes. Numbers do so only if both axes have the same ones.
    is_one_kind = set(rows) == set(titles) or not are_whole_numbers(shared(rows, titles))
    matrix = np.nan_to_num(np.stack(entries, axis=1))
    return from_matrix(table.label, matrix, rows, titles, bipartite=not is_one_kind)
