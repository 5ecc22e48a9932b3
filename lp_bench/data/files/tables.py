"""A table from a file or a DataFrame: its header, its columns, and where each row came from."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lp_bench.checks import count, flag
from lp_bench.data.files.text import read_rows
from lp_bench.errors import LPBenchError, require

SIDES = ("source", "target")
SOURCE_WORDS = ("source", "src", "from", "fromnode", "sourcenode", "head")
TARGET_WORDS = ("target", "dst", "dest", "destination", "to", "tonode", "targetnode", "tail")
USER_WORDS = ("user", "customer", "reviewer")
ITEM_WORDS = ("item", "product", "movie", "book", "track", "artist")
NODE_WORDS = ("", "node", "name", "vertex", *USER_WORDS, *ITEM_WORDS)
_HEADER_WORDS = {*SOURCE_WORDS, *TARGET_WORDS, *NODE_WORDS, "weight", "time", "date", "feature"}
_TITLE_ROWS = 10
NUMBER = r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?"


def stem(name: object) -> str:
    """`User ID`, `user_id` and `userId` are all `user`."""
    return re.sub(r"[\W_]", "", str(name).casefold()).removesuffix("id")


def in_order(names: Any) -> pd.Index:
    """Distinct names, ordered so that a graph does not depend on the order of its rows."""
    found = pd.Index(names, dtype="string[pyarrow]").unique().sort_values()
    return found[np.argsort(found.str.len().to_numpy(), kind="stable")]


@dataclass
class Table:
    """`frame` has the columns 0, 1, ... and is indexed by line (in a text file) or by row."""

    label: str
    frame: pd.DataFrame
    header: list[str] | None
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    #: The `decimal` and `dayfirst` that its values have proved.
    spelling: dict[str, Any] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return self.frame.shape[1]

    def name(self, column: int) -> str:
        return (
            self.header[column] if self.header and self.header[column] else f"column {column + 1}"
        )

    def named(self, words: Collection[str]) -> int | None:
        found = [i for i, name in enumerate(self.header or []) if name and stem(name) in words]
        return found[0] if found else None

    def column(self, setting: str, wanted: str | int) -> int:
        """A column by its name, in any letter case, or by its position from 1."""
        header, text = self.header or [], str(wanted).strip()
        for same in (str, str.casefold):
            if found := [i for i, name in enumerate(header) if same(name) == same(text)]:
                require(len(found) == 1, f"{self.label} has two columns '{text}': give a position.")
                return found[0]
        names = ", ".join(header[:30]) + " or " if header else ""
        require(
            text.isdecimal() and 1 <= int(text) <= self.width,
            f"{self.label} has no column '{text}': set {setting} to {names}"
            f"a position from 1 to {self.width}.",
        )
        return int(text) - 1

    def text(self, column: int) -> pd.Series:
        """A column as text, with "" for a missing value."""
        values = self.frame[column]
        floats = values.dtype.kind == "f"  # A missing value turns whole numbers into floats.
        try:
            text = (values.convert_dtypes() if floats else values).astype("string[pyarrow]")
        except (UnicodeError, pa.ArrowException) as error:
            raise LPBenchError(
                f"{self.label}: {self.name(column)} holds neither text nor numbers: save it again."
            ) from error
        text = text.fillna("")
        if floats:
            text = text.str.removesuffix(".0")
        elif self.unit != "line":
            text = text.str.strip()
        if pc.all(pc.string_is_ascii(pa.array(text))).as_py():
            return text
        # Spellings that look the same are the same name.
        return text.str.normalize("NFC").str.replace("[\u00a0\u202f]", " ", regex=True)

    def nodes(self, column: int) -> pd.Series:
        names = self.text(column)
        self.refuse(names == "", column, "is empty: name a node, or remove the row")
        if self.frame[column].dtype.kind == "f":
            self.refuse(names.str.endswith("inf"), column, "is no node: remove the row")
        self.refuse(
            names.str.contains("\n", regex=False), column, "runs over the line: close its quote"
        )
        return names

    def refuse(self, bad: Any, column: int, problem: str) -> None:
        """Stop at the first row where `bad` holds."""
        if (rows := np.flatnonzero(np.asarray(bad, dtype=bool))).size:
            self.fail(int(rows[0]), column, problem)

    def fail(self, row: int, column: int, problem: str) -> NoReturn:
        value = str(self.text(column).iloc[row])
        raise LPBenchError(
            f"{self.label}, {self.unit} {self.frame.index[row]}: "
            f"{self.name(column)} {f'{value[:60]!r} ' if value else ''}{problem}."
        )


def existing(source: str | Path) -> Path:
    path = Path(source).expanduser()
    require(path.is_file(), f"There is no file {path}: check the path.")
    return path


def read_array(path: Path) -> Any:
    try:
        return np.load(path, allow_pickle=False)
    except Exception as error:  # A damaged header raises nearly anything.
        raise LPBenchError(
            f"{path} is not a NumPy file of numbers or text: save it again."
        ) from error


def read_table(
    source: Any,
    *,
    header: bool | None = None,
    setting: str = "dataset.header",
    names: Iterable[Any] = (),
    known: Collection[str] | None = None,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
    skip: int = 0,
    one_column: bool = False,
    with_index: bool = False,
) -> Table:
    """Column `names` and `known` nodes help to tell a header from a first row of data."""
    if isinstance(source, pd.DataFrame):
        return _from_frame("the DataFrame", source, with_index)
    path = existing(source)
    if path.suffix.lower() in (".parquet", ".pq"):
        try:
            (found := pq.read_table(path)).validate(full=True)
            frame = found.to_pandas()
        except Exception as error:  # As above.
            raise LPBenchError(f"{path} is not a whole Parquet file: save it again.") from error
        return _from_frame(str(path), frame, with_index)
    if path.suffix.lower() == ".npy":
        return _from_array(str(path), read_array(path))
    rows = read_rows(path, separator, encoding, count("dataset.skip", skip, least=0), one_column)
    table = Table(str(path), rows.frame, None, "line", [f"{rows.separator}-separated"])
    require(len(table.frame), f"{path} has no rows.")
    words = {stem(name) for name in names if isinstance(name, str) and not name.isdecimal()}
    place = None if header is False else _header_row(table, words, known, header, setting)
    titles = 0
    if place is not None:
        line, table.header = int(table.frame.index[place]), list(table.frame.iloc[place])
        titles, table.frame = (
            place + sum(n < line for n in rows.misfits),
            table.frame.iloc[place + 1 :],
        )
        rows = rows._replace(misfits={n: width for n, width in rows.misfits.items() if n > line})
        require(len(table.frame), f"{path} has a header and no rows.")
        repeated = np.logical_and.reduce(
            [table.frame[i] == h for i, h in enumerate(table.header[:9])]
        )
        table.refuse(repeated, 0, "repeats the header: remove that line")
    for line, width in rows.misfits.items():
        remedy = f"; if it is a title, set dataset.skip={line}" * int(line < table.frame.index[0])
        raise LPBenchError(
            f"{path}, line {line}: {width} field{'s' * (width != 1)} where the other rows have "
            f"{table.width}. Mend or remove the line{remedy}."
        )
    table.notes.append(
        "no header" if place is None else f"header {', '.join((table.header or [])[:12])}"
    )
    skipped = {"comment": rows.comments, "title": titles}
    table.notes += [f"{rows.wrapped:,} rows span several lines"] * bool(rows.wrapped)
    table.notes += [f"{n:,} {kind} line{'s' * (n > 1)} skipped" for kind, n in skipped.items() if n]
    return table


def _from_array(label: str, values: Any) -> Table:
    require(
        getattr(values, "ndim", 0) in (1, 2) and values.size and values.dtype.kind in "iufUS",
        f"{label} must hold numbers or names, in the shape [E, 2] or [2, E].",
    )
    require(
        values.ndim == 1 or not 2 < len(values) == values.shape[1],
        f"{label} is square, like an adjacency matrix: save np.argwhere(matrix) instead.",
    )
    values = values.T if values.ndim == 2 and len(values) == 2 < values.shape[1] else values
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return Table(label, pd.DataFrame(values, index=np.arange(len(values)) + 1), None)


def _from_frame(label: str, frame: pd.DataFrame, with_index: bool) -> Table:
    """The index becomes the last column, and a column of vectors becomes one column per place.

    An index of several levels, as `groupby` leaves it, becomes the first columns.
    """
    require(len(frame), f"{label} has no rows.")
    if frame.index.nlevels > 1:
        frame = frame.reset_index(allow_duplicates=True)
    headed, columns = not isinstance(frame.columns, pd.RangeIndex), []
    for name, values in frame.items():
        if isinstance(values.iloc[0], list | tuple | np.ndarray):
            vectors = pd.DataFrame([np.ravel(value) for value in values])
            columns += [(f"{name}_{i}", part) for i, part in vectors.items()]
        else:
            columns.append((str(name), values))
    if with_index or frame.index.name is not None:
        columns.append((str(frame.index.name or ""), frame.index.to_flat_index()))
    found = pd.DataFrame(
        {i: part.array for i, (_, part) in enumerate(columns)}, np.arange(len(frame)) + 1
    )
    names = [name if headed else f"column {i + 1}" for i, (name, _) in enumerate(columns)]
    require(columns, f"{label} has no columns.")
    return Table(
        label, found, [*names[:-1], columns[-1][0]] if with_index else names if headed else None
    )


def _header_row(
    table: Table, words: set[str], known: Collection[str] | None, stated: bool | None, setting: str
) -> int | None:
    """The header's place among the rows. Rows above it are titles."""
    frame = table.frame
    top = frame.iloc[:_TITLE_ROWS].to_numpy(dtype=object).tolist()

    def is_node(cell: str, place: int) -> bool:
        if known is not None:
            return cell in known
        return any(((frame[i] == cell).iloc[place + 1 :]).any() for i in frame.columns[:2])

    def usual(cell: str, numbered: bool = False) -> bool:
        word = stem(re.sub(r"[12]$", "", cell) if numbered else cell)
        return bool(re.search(r"[^\W\d_]", cell)) and (stem(cell) in words or word in _HEADER_WORDS)

    for place, row in enumerate(top):
        filled = [cell for cell in row if cell]
        if (
            len(filled) < min(2, table.width)
            and place + 1 < len(top)
            and not is_node(filled[0], place)
        ):
            continue  # A title that a spreadsheet padded with empty cells.
        if stated is not None and flag(setting, stated):
            return place
        # Feature columns may be called 0, 1, ..., so there the second cell proves nothing.
        ends = [c for c in (row[:1] if known is not None and row[1:2] == ["0"] else row[:2]) if c]
        numbers = [bool(re.fullmatch(NUMBER, cell)) for cell in row]
        if sum(map(usual, row)) >= min(2, table.width) and not any(numbers):
            return None if known is not None and all(cell in known for cell in ends) else place
        below = frame.iloc[place + 1 : place + 200]
        numeric = [
            i
            for i in range(min(table.width, 50))
            if len(below) > 1 and below[i].str.fullmatch(NUMBER).all()
        ]
        # `user1` is a name if `user7` stands below it.
        series = re.escape(row[0].rstrip("0123456789")) + r"\d+"
        if any(is_node(cell, place) for cell in ends) or (
            row[0][-1:].isdigit() and not numbers[0] and below[0].str.fullmatch(series).any()
        ):
            return None
        if any(not numbers[i] for i in numeric) or any(usual(cell, numbered=True) for cell in row):
            return place
        if place + 1 < len(top) and sum(usual(cell, numbered=True) for cell in top[place + 1]) >= 2:
            continue  # A title that happens to hold the separator.
        if numeric or (known is not None and table.width <= 2):
            return None
        raise LPBenchError(
            f"{table.label}, line {frame.index[place]}: {', '.join(row[:4])} may be a header or "
            f"data. Say which with {setting}=true or {setting}=false."
        )
    return None
