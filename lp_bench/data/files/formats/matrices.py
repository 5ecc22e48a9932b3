"""Adjacency matrices: as arrays, as SciPy matrices and in Matrix Market's format."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from lp_bench.data.files import frames
from lp_bench.data.files.formats.listing import Listing, check_declared_nodes
from lp_bench.data.files.naming import numbered
from lp_bench.data.files.opening import MAX_BYTES, read_bytes
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table
from lp_bench.errors import require

#: A list of links has a source, a target, a weight and a time. Wider tables may be matrices.
LIST_WIDTH = 4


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
        is_matrix = 2 < len(array) == array.shape[1] or (
            len(array) > LIST_WIDTH and is_sparse(array)
        )
    else:
        is_matrix = settings.format == "matrix"
    if is_matrix:
        return _from_numbered(label, array, first=0)
    if array.ndim == 2 and len(array) <= LIST_WIDTH < array.shape[1]:
        array = array.T
    return Listing(frames.from_array(label, array))


def is_square(rows: list[Any]) -> bool:
    """Whether a list of rows is square, and too wide to list links."""
    return len(rows) > LIST_WIDTH and all(
        isinstance(row, list | tuple | np.ndarray) and len(row) == len(rows) for row in rows
    )


def is_sparse(entries: np.ndarray) -> bool:
    """Whether a wide table begins with two columns that cannot name nodes, being full of zeros."""
    if entries.shape[1] <= LIST_WIDTH:
        return False
    is_zero = np.nan_to_num(entries[:, :2]) == 0
    return bool(is_zero.all(axis=1).mean() > 0.1 or np.isin(entries[:, :2], (0, 1)).all())
