"""Adjacency matrices: as arrays, as frames, as text and in Matrix Market's format."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from lp_bench.data.files import frames, values, words
from lp_bench.data.files.formats.listing import Listing, check_declared_nodes
from lp_bench.data.files.headers import refuse_misfits
from lp_bench.data.files.naming import TEXT, numbered
from lp_bench.data.files.opening import MAX_BYTES, read_bytes
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table
from lp_bench.errors import require

#: A list of links has a source, a target, a weight and a time. Wider tables may be matrices.
_LIST_WIDTH = 4
_INSPECTED = 200


def from_matrix(
    label: str, matrix: Any, rows: pd.Index, columns: pd.Index, bipartite: bool
) -> Listing:
    """Each entry other than zero links its row to its column, with the entry as its weight."""
    require(matrix.dtype.kind in "biuf", f"{label} must hold real numbers, not {matrix.dtype}.")
    entries = scipy.sparse.coo_array(matrix.astype(float))
    entries.sum_duplicates()
    entries.eliminate_zeros()
    require(entries.nnz, f"{label} has no links: every entry is zero.")
    cells = {0: rows.take(entries.row).array, 1: columns.take(entries.col).array, 2: entries.data}
    frame = pd.DataFrame(cells, index=pd.RangeIndex(1, entries.nnz + 1))
    note = f"a matrix of {len(rows):,} × {len(columns):,}"
    table = Table(label, frame, ["source", "target", "weight"], "entry", [note])
    return Listing(table, ends=(0, 1), bipartite=bipartite, nodes=(rows, columns))


def _from_numbered(label: str, matrix: Any, first: int) -> Listing:
    """A square matrix links nodes of one kind, and any other links two kinds."""
    require(matrix.ndim == 2, f"{label} must have two dimensions to be a matrix.")
    height, width = matrix.shape
    check_declared_nodes(label, max(height, width), matrix.size)
    return from_matrix(
        label, matrix, numbered(height, first), numbered(width, first), height != width
    )


def read_matrix_market(path: Path, settings: Settings) -> Listing:
    """Nodes are called by their numbers in the file, which start from 1."""
    content = read_bytes(path, MAX_BYTES).removeprefix(b"\xef\xbb\xbf")
    content = re.sub(rb"(?i)\A%+MatrixMarket", b"%%MatrixMarket", content)  # Many files have one %.
    content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip() + b"\n"
    remedy = "export it again or, if it is a plain list of links, set dataset.format=edges"
    with frames.damage_explained(path, "Matrix Market", remedy):
        height, width, entry_count, *_, symmetry = scipy.io.mminfo(io.BytesIO(content))
        require(
            entry_count <= len(content) and b"\0" not in content,
            f"{path} declares {entry_count:,} entries and does not hold them: export it again.",
        )
        check_declared_nodes(str(path), max(height, width), entry_count)
        matrix = scipy.io.mmread(io.BytesIO(content), spmatrix=False)
    listing = _from_numbered(str(path), matrix, first=1)
    listing.table.notes.insert(0, f"Matrix Market, {symmetry}")
    return listing


def from_array(label: str, array: Any, settings: Settings) -> Listing:
    """A sparse or dense matrix, or an array of links."""
    if scipy.sparse.issparse(array):
        return _from_numbered(label, array, first=0)
    array = np.asarray(array)
    if settings.format is None and array.ndim == 2 and array.dtype.kind in "biuf":
        is_matrix = 2 < len(array) == array.shape[1] or (len(array) > 2 and _is_sparse(array))
    else:
        is_matrix = settings.format == "matrix"
    if is_matrix:
        return _from_numbered(label, array, first=0)
    if array.ndim == 2 and len(array) <= _LIST_WIDTH < array.shape[1]:
        array = array.T
    return Listing(frames.from_array(label, array))


def is_square(rows: list[Any]) -> bool:
    """Whether a list of rows is square, and too wide to list links."""
    return len(rows) > _LIST_WIDTH and all(
        isinstance(row, list | tuple | np.ndarray) and len(row) == len(rows) for row in rows
    )


def _is_sparse(entries: np.ndarray) -> bool:
    """Whether a wide table begins with two columns that cannot name nodes, being full of zeros."""
    if entries.shape[1] <= _LIST_WIDTH:
        return False
    is_zero = np.nan_to_num(entries[:, :2]) == 0
    return bool(is_zero.all(axis=1).mean() > 0.1 or np.isin(entries[:, :2], (0, 1)).all())


def from_frame(label: str, frame: pd.DataFrame, settings: Settings) -> Listing:
    """A matrix whose index names its rows, or a frame of links."""
    if not _is_matrix_frame(frame, settings):
        return Listing(frames.from_frame(label, frame))
    table = frames.from_frame(label, frame, with_index=True)
    titles = pd.Index(frame.columns.astype(str), dtype=TEXT)
    return _from_labelled(table, range(table.width - 1), table.width - 1, titles, settings)


def _is_matrix_frame(frame: pd.DataFrame, settings: Settings) -> bool:
    if not _may_be_matrix(settings) or frame.shape[1] <= _LIST_WIDTH:
        return settings.format == "matrix"
    if not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return False
    if len(frame) == frame.shape[1] and set(frame.index) == set(frame.columns):
        return True
    return _is_sparse(frame.iloc[:, : _LIST_WIDTH + 1].to_numpy(dtype=float, na_value=np.nan))


def _may_be_matrix(settings: Settings) -> bool:
    return settings.format is None and settings.source is None and settings.target is None


def holds_matrix(cells: Table, settings: Settings) -> bool:
    """Whether the cells of a text file or a sheet are a matrix, and not a list of links."""
    if not _may_be_matrix(settings) or cells.width < 3 or len(cells) < 3:
        return settings.format == "matrix"
    corner = cells.keep(slice(1, _INSPECTED))
    body = [corner.text(column) for column in range(1, min(cells.width, _LIST_WIDTH + 2))]
    if not all(values.number_like(values.filled(text)).all() for text in body):
        return False
    top = cells.frame.iloc[0].tolist()
    if len(cells) == cells.width and set(top[1:]) == set(cells.frame[0].iloc[1:]):
        return cells.width > _LIST_WIDTH or not _is_number(top[0]) or set(top) <= {"0", "1"}
    if cells.width <= _LIST_WIDTH or sum(map(words.may_be_header_word, top[1:])) >= 2:
        return False
    entries = np.stack([values.loose_numbers(text) for text in body], axis=1)
    first_is_sparse = not corner.text(0).is_unique and (corner.text(0) == "0").mean() > 0.3
    has_names_or_zeros = corner.text(0).is_unique or first_is_sparse or _is_number(top[0])
    if has_names_or_zeros and len(cells) - cells.width in (-1, 0, 1):
        return True
    if not _is_number(top[0]) and cells.frame[0].is_unique and cells.width > 2 * _LIST_WIDTH:
        if _is_sparse(entries):
            return True
        cells.ask(
            f"{cells.label} may be a matrix or a list of links",
            [
                Reading("each entry links its row to its column", {"format": "matrix"}),
                Reading("each row is one link", {"format": "edges"}),
            ],
        )
    return _is_sparse(np.column_stack([values.loose_numbers(corner.text(0)), entries]))


def _is_number(cell: str) -> bool:
    return bool(values.number_like(pd.Series([cell], dtype=TEXT)).all())


def from_cells(cells: Table, settings: Settings) -> Listing:
    """A matrix in text. Its first row and its first column may each hold names."""
    require(len(cells) > 1, f"{cells.label} has too few rows for a matrix.")
    refuse_misfits(cells)
    top = pd.Index(cells.frame.iloc[0], dtype=TEXT)
    first_column = cells.frame[0].iloc[1:]
    has_column_names = settings.header
    if has_column_names is None:
        is_one_row_over = len(cells) == cells.width + 1
        all_numbers = values.number_like(pd.Series(top[1:])).all()
        is_corner_empty = not _is_number(top[0]) and len(cells) + 1 != cells.width
        has_column_names = top[1:].is_unique and (
            is_one_row_over or is_corner_empty or not all_numbers
        )
    has_row_names = not values.number_like(values.filled(first_column)).all() or (
        has_column_names
        and first_column.is_unique
        and not _is_number(top[0])
        and len(cells) != cells.width + 1
    )
    columns = range(1, cells.width) if has_row_names else range(cells.width)
    body = cells.keep(slice(1, None)) if has_column_names else cells
    titles = top[columns.start :] if has_column_names else None
    return _from_labelled(body, columns, 0 if has_row_names else None, titles, settings)


def _from_labelled(
    table: Table,
    columns: range,
    name_column: int | None,
    titles: pd.Index | None,
    settings: Settings,
) -> Listing:
    """In a square matrix, rows without names take those of the columns, and the other way round."""
    entries = [values.numbers(table, column, settings.decimal, gaps=True) for column in columns]
    require(entries, f"{table.label} has too few columns for a matrix.")
    matrix = np.nan_to_num(np.stack(entries, axis=1))
    rows = numbered(len(table))
    if name_column is not None:
        codes, names = table.nodes(name_column)
        rows = names.take(codes)
        table.refuse(rows.duplicated(), name_column, "has a second row: keep one")
    is_square = len(table) == len(columns)
    if titles is None:
        titles = rows if is_square else numbered(len(columns))
    elif is_square and (name_column is None or rows.equals(numbered(len(rows)))):
        rows = rows if set(rows) == set(titles) else titles
    require(
        titles.is_unique and "" not in titles,
        f"{table.label} has an empty or repeated name in its header: give each column its own.",
    )
    return from_matrix(table.label, matrix, rows, titles, bipartite=set(rows) != set(titles))
