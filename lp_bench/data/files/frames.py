"""Tables from what is not text: DataFrames, arrays, lists, Parquet and NumPy files."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet
import scipy.sparse

from lp_bench.data.files.opening import MAX_BYTES
from lp_bench.data.files.tables import Table
from lp_bench.data.files.text import MAX_CELLS
from lp_bench.data.mapped_features import is_mapped
from lp_bench.errors import LPBenchError, require

_SEQUENCE = list | tuple | np.ndarray


@contextmanager
def damage_explained(path: Path, kind: str, remedy: str = "save it again") -> Iterator[None]:
    """Around a library's reader, which raises nearly anything for a damaged file."""
    try:
        yield
    except (LPBenchError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:150].rstrip(".") or type(error).__name__
        raise LPBenchError(f"{path} cannot be read as {kind} ({cause}): {remedy}.") from error


def is_frame(source: Any) -> bool:
    """Whether this is a table of pandas, Polars or pyarrow."""
    return isinstance(source, pd.DataFrame) or hasattr(type(source), "schema")


def as_pandas(frame: Any) -> pd.DataFrame:
    if isinstance(frame, pd.DataFrame):
        return frame
    if hasattr(frame, "collect"):  # A lazy frame of Polars.
        frame = frame.collect()
    return frame.to_pandas()


def read_parquet(path: Path) -> pd.DataFrame:
    with damage_explained(path, "Parquet"), pyarrow.parquet.ParquetFile(path) as file:
        require(
            file.metadata.num_rows * file.metadata.num_columns <= MAX_CELLS,
            f"{path} has over {MAX_CELLS:,} values, which is the limit: use a part of it.",
        )
        content = file.read()
        content.validate(full=True)
        return content.to_pandas()


def read_matrix(path: Path, preferred: str) -> Any:
    """The array or sparse matrix in a .npy or .npz file. Of several, the one called `preferred`.

    A large .npy file is mapped, and not read.
    """
    with damage_explained(path, "a NumPy or SciPy matrix"):
        if not zipfile.is_zipfile(path):
            # Mapping checks the declared shape against the file's size before taking any memory.
            array = np.lib.format.open_memmap(path, "r")
            return array if is_mapped(array) else np.array(array)
        with zipfile.ZipFile(path) as archive:
            require(
                sum(member.file_size for member in archive.infolist()) <= MAX_BYTES,
                f"{path} holds over {MAX_BYTES // 2**30} GiB, which is the limit: use a part of it.",
            )
        with np.load(path, allow_pickle=False) as arrays:
            if "format" in arrays:
                matrix = scipy.sparse.load_npz(path)
                if hasattr(matrix, "check_format"):
                    matrix.check_format()
                return matrix
            names = [preferred] if preferred in arrays else arrays.files
            require(
                len(names) == 1, f"{path} holds several arrays: call the right one {preferred}."
            )
            return arrays[names[0]]


def from_array(label: str, array: Any) -> Table:
    """An array of the shape [E, 2] or [2, E]. Further columns may hold weights and times."""
    require(
        getattr(array, "ndim", 0) in (1, 2) and array.size and array.dtype.kind in "iufUSO",
        f"{label} must hold numbers or names, in the shape [E, 2] or [2, E].",
    )
    if array.ndim == 2 and len(array) == 2 and array.shape[1] > 2:
        array = array.T
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return Table(label, pd.DataFrame(array, index=pd.RangeIndex(1, len(array) + 1)), None)


def from_rows(label: str, rows: list[Any]) -> Table:
    """A list of pairs. A pair may be followed by values, or by a dict of them as in networkx."""
    require(rows, f"{label} has no links.")
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, _SEQUENCE) or len(row) != len(rows[0]):
            raise LPBenchError(
                f"{label}, item {number}: {row!r:.60} is not a pair like the first: "
                "write each link as (source, target)."
            )
    if len(rows[0]) == 3 and all(isinstance(row[2], dict) for row in rows):
        return from_attributes(label, rows)
    if len(rows) == 2 and len(rows[0]) > 4:  # The sources, and then the targets.
        rows = list(zip(*rows, strict=True))
    frame = pd.DataFrame(map(tuple, rows), index=pd.RangeIndex(1, len(rows) + 1), dtype=object)
    return Table(label, frame.infer_objects(), None, "item")


def from_attributes(label: str, links: list[Any]) -> Table:
    """(source, target, attributes) triples. A link without a weight has the weight 1."""
    require(links, f"{label} has no links.")
    ends = pd.DataFrame([link[:2] for link in links], columns=["source", "target"], dtype=object)
    attributes = pd.DataFrame([link[2] for link in links], index=ends.index)
    attributes = attributes.drop(columns=["source", "target"], errors="ignore")
    for name in attributes:
        if str(name).lower() == "weight":
            attributes[name] = attributes[name].where(attributes[name].notna(), 1)
    table = from_frame(label, pd.concat([ends, attributes], axis=1))
    table.unit = "link"
    return table


def from_frame(label: str, frame: pd.DataFrame, with_index: bool = False) -> Table:
    """A named index becomes the last column, and so does any index under `with_index`.

    An index of several levels, as `groupby` leaves it, becomes the first columns.
    """
    require(len(frame), f"{label} has no rows.")
    if frame.index.nlevels > 1:
        frame = frame.reset_index(allow_duplicates=True)
    has_titles = list(frame.columns) != list(range(frame.shape[1]))
    columns = [column for title, cells in frame.items() for column in _flat(str(title), cells)]
    if not has_titles:
        columns = [(f"column {i + 1}", cells) for i, (_, cells) in enumerate(columns)]
    if with_index or frame.index.name is not None:
        columns.append((str(frame.index.name or ""), frame.index.to_flat_index()))
    require(columns, f"{label} has no columns.")
    arrays = {i: cells.array for i, (_, cells) in enumerate(columns)}
    header = [title for title, _ in columns] if has_titles or with_index else None
    return Table(label, pd.DataFrame(arrays, pd.RangeIndex(1, len(frame) + 1)), header)


def _flat(title: str, cells: pd.Series) -> list[tuple[str, Any]]:
    """A column of vectors as one column for each place, and one of lists of words as tags."""
    present = cells.dropna() if cells.dtype.kind == "O" else cells
    if present.empty or not isinstance(present.iloc[0], _SEQUENCE):
        return [(title, cells)]
    rows = [list(cell) if isinstance(cell, _SEQUENCE) else [] for cell in cells]
    if any(isinstance(item, str) for row in rows for item in row[:1]):
        return [(title, pd.Series(["|".join(map(str, row)) for row in rows]))]
    vectors = pd.DataFrame([np.ravel(row) for row in rows])
    return [(f"{title}_{i}", part) for i, part in vectors.items()]
