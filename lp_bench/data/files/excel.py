"""One sheet of an Excel workbook, as a table of text."""

import zipfile
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from lp_bench.checks import unknown
from lp_bench.data.files.frames import damage_explained
from lp_bench.data.files.markup import check_xml
from lp_bench.data.files.naming import TEXT
from lp_bench.data.files.opening import MAX_DOCUMENT_BYTES, check_size
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.tables import Table
from lp_bench.errors import LPBenchError, require

MAX_SHEET_CELLS = 2**25


def read_sheet(path: Path, wanted: str | int | None, setting: str, skip: int, prefix: str) -> Table:
    """Every row of the sheet, its header included. `setting` is the one that names a sheet."""
    try:
        import openpyxl
    except ImportError as error:
        raise LPBenchError(
            f"Reading {path} needs openpyxl: pip install 'lp-bench[excel]', or save it as CSV."
        ) from error
    with damage_explained(path, "an Excel workbook"), path.open("rb") as file:
        _check_archive(path)
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in workbook.worksheets}
        if wanted is not None:
            require(str(wanted) in sheets, f"{path}: {unknown(prefix + setting, wanted, sheets)}")
            sheets = {str(wanted): sheets[str(wanted)]}
        frames = {title: _cells(path, sheet, skip) for title, sheet in sheets.items()}
    titles = [title for title, frame in frames.items() if len(frame)]
    require(titles, f"{path} has no rows.")
    table = Table(str(path), frames[titles[0]], None, "row", [f"sheet {titles[0]}"], prefix)
    if len(titles) > 1:
        require(prefix, f"{path} has several sheets: save the right one as a file of its own.")
        readings = [Reading(f"the sheet {title}", {setting: title}) for title in titles]
        table.ask(f"{path} has {len(titles)} sheets", readings)
    return table


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        check_size(path, path.stat().st_size, unpacked, MAX_DOCUMENT_BYTES)
        for member in members:
            content = archive.read(member)
            if member.filename.endswith((".xml", ".rels")) or content.startswith(b"<?xml"):
                check_xml(path, content)


def _cells(path: Path, sheet: Any, skip: int) -> pd.DataFrame:
    """The rows and columns that hold anything, indexed by the sheet's row numbers."""
    sheet.reset_dimensions()  # The size that a sheet declares is often wrong.
    rows = {}
    width = 1
    for number, row in enumerate(sheet.iter_rows(min_row=skip + 1, values_only=True), skip + 1):
        width = max(width, len(row))
        require(
            number * width <= MAX_SHEET_CELLS,
            f"{path} spans over {MAX_SHEET_CELLS:,} cells, which is the limit: save it as CSV.",
        )
        cells = [_as_text(value) for value in row]
        if any(cells):
            rows[number] = cells
    frame = pd.DataFrame(list(rows.values()), index=list(rows), dtype=TEXT).fillna("")
    frame = frame.loc[:, (frame != "").any().to_numpy(bool)]
    return frame.set_axis(range(frame.shape[1]), axis=1)


def _as_text(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()
