"""One table from any file or frame that holds a table."""

from pathlib import Path
from typing import Any

from lp_bench.checks import flag
from lp_bench.data.files import frames
from lp_bench.data.files.excel import read_sheet
from lp_bench.data.files.headers import Clues, with_header
from lp_bench.data.files.opening import ending, existing
from lp_bench.data.files.tables import Table
from lp_bench.data.files.text import read_text
from lp_bench.errors import LPBenchError

PARQUET = (".parquet", ".pq")
NUMPY = (".npy", ".npz")
EXCEL = (".xlsx", ".xlsm")
_IN_PYTHON = "load it in Python and pass the graph or table to lp_bench.train"
_NOT_READ = {
    "an archive: unpack it, and name the file within": (".zip", ".tar", ".tgz", ".7z", ".zst"),
    "a kind of workbook that is not read: save it as .xlsx or CSV": (".xls", ".xlsb", ".ods"),
    f"a pickle, which could run code: {_IN_PYTHON}": (".pkl", ".pickle", ".gpickle", ".pt", ".pth"),
    f"in a format that is not read: {_IN_PYTHON}": (
        ".json",
        ".jsonl",
        ".mat",
        ".dot",
        ".gv",
        ".feather",
    ),
}


def refuse_other_formats(path: Path) -> None:
    for problem, endings in _NOT_READ.items():
        if ending(path) in endings:
            raise LPBenchError(f"{path} is {problem}.")


def read_cells(
    path: Path,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    sheet: str | int | None = None,
    sheet_setting: str = "sheet",
    prefix: str = "dataset.",
    spaces: bool = True,
) -> Table:
    """All rows of a text file or a sheet, as text. Without `spaces`, they never separate cells."""
    refuse_other_formats(path)
    if ending(path) in EXCEL:
        return read_sheet(path, sheet, sheet_setting, skip or 0, prefix)
    return read_text(path, separator, encoding, skip or 0, prefix, spaces)


def has_index(source: Any) -> bool:
    """Whether a source arrives as a DataFrame, whose index may name the nodes."""
    return frames.is_frame(source) or ending(Path(source)) in PARQUET


def read_table(
    source: Any, clues: Clues, *, with_index: bool = False, prefix: str = "dataset.", **reading: Any
) -> Table:
    """The rows of data in a file or a frame. `reading` goes to `read_cells`."""
    if clues.stated is not None:
        flag(prefix + clues.setting, clues.stated)
    if frames.is_frame(source):
        table = frames.from_frame("the DataFrame", frames.as_pandas(source), with_index)
    elif ending(path := existing(source)) in PARQUET:
        table = frames.from_frame(str(path), frames.read_parquet(path), with_index)
    elif ending(path) in NUMPY:
        table = frames.from_array(str(path), frames.read_matrix(path, "edge_index"))
    else:
        table = with_header(read_cells(path, prefix=prefix, **reading), clues)
    table.prefix = prefix
    return table
