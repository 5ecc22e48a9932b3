"""A table that knows where each of its rows came from, so that errors can name the place."""

import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lp_bench.data.files.naming import TEXT, Coded, factorized
from lp_bench.data.files.questions import Question, Reading
from lp_bench.data.files.settings import SIDES, ColumnName
from lp_bench.data.files.words import stem
from lp_bench.errors import LPBenchError, require

__all__ = ["SIDES", "SQL_NULL", "Table", "counted", "listed"]

SQL_NULL = r"\N"
_SAMPLE_RUNS = 20
_RUN_LENGTH = 50
_SHOWN_ROWS = 3
_SHOWN_COLUMNS = 10


@dataclass
class Table:
    """`frame` has the columns 0, 1, ... and is indexed by `unit`: the line or row, from 1."""

    label: str
    frame: pd.DataFrame
    header: list[str] | None
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    #: What goes before a setting's name in a message. `predict` has nothing there.
    prefix: str = "dataset."
    #: The name of a text file's separator.
    separator: str = ""
    #: The comment lines above the first row of a text file.
    comments: list[str] = field(default_factory=list)
    #: The lines that have another number of fields than the rows, with that number.
    misfits: dict[int, int] = field(default_factory=dict)
    #: The `decimal` and `dayfirst` that its values have proved.
    spelling: dict[str, Any] = field(default_factory=dict)
    _samples: dict[int, pd.Series] = field(default_factory=dict, init=False, repr=False)
    _coded: dict[int, Coded] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def width(self) -> int:
        return self.frame.shape[1]

    def keep(self, rows: Any) -> "Table":
        """The table of some rows, given by a mask or a slice."""
        is_every_row = not isinstance(rows, slice) and rows.all()  # A mask would copy them all.
        return replace(self, frame=self.frame if is_every_row else self.frame.iloc[rows])

    def title(self, column: int) -> str:
        """A column's name in the header, or "" if it has none."""
        return self.header[column] if self.header else ""

    def name(self, column: int) -> str:
        """A column as messages call it."""
        return self.title(column) or f"column {column + 1}"

    def key(self, column: int) -> ColumnName:
        """A column as a setting can name it: by its title if that is plain, else by position."""
        title = self.title(column)
        is_plain = re.fullmatch(r"[^\W\d][\w ]*", title) and title.lower() not in ("false", "null")
        return title if is_plain and (self.header or []).count(title) == 1 else column + 1

    def named(self, words: Collection[str]) -> int | None:
        """The first column whose title is one of `words`."""
        for column, title in enumerate(self.header or []):
            if title and stem(title) in words:
                return column
        return None

    def column(self, setting: str, wanted: ColumnName) -> int:
        """A column by its name, in any letter case, or by its position from 1."""
        header = self.header or []
        text = str(wanted).strip()
        for spelling in (str, str.casefold):
            found = [i for i, title in enumerate(header) if spelling(title) == spelling(text)]
            require(len(found) < 2, f"{self.label} has two columns '{text}': give a position.")
            if found:
                return found[0]
        titles = f"{listed(header, 30)} or " if header else ""
        require(
            re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= self.width,
            f"{self.label} has no column '{text}': in {setting}, use {titles}"
            f"a position from 1 to {self.width}.",
        )
        return int(text) - 1

    def text(self, column: int) -> pd.Series:
        """A column as text, with "" for a missing value."""
        return self._as_text(self.frame[column], column)

    def sample(self, column: int) -> pd.Series:
        """Cells from all over a column, as text. They are enough to tell what it holds."""
        if column not in self._samples:
            cells = self.frame[column]
            if len(self) > 2 * _SAMPLE_RUNS * _RUN_LENGTH:  # Runs of rows are cheap to take.
                starts = np.linspace(0, len(self) - _RUN_LENGTH, _SAMPLE_RUNS, dtype=int)
                cells = pd.concat([cells.iloc[start : start + _RUN_LENGTH] for start in starts])
            self._samples[column] = self._as_text(cells, column)
        return self._samples[column]

    def coded(self, column: int) -> Coded:
        """A column's distinct texts and each row's place among them."""
        if column not in self._coded:
            self._coded[column] = self._code(self.frame[column], column)
        return self._coded[column]

    def code_at_once(self, columns: Collection[int]) -> None:
        """Prepare `coded` for several columns, each in a thread. Hashing is most of a large read."""
        waiting = {column: self.frame[column] for column in columns if column not in self._coded}
        with ThreadPoolExecutor(len(columns)) as pool:
            self._coded |= zip(
                waiting, pool.map(self._code, waiting.values(), waiting), strict=True
            )

    def _code(self, values: pd.Series, column: int) -> Coded:
        """Only the distinct values are spelled out and tidied, which may merge some."""
        is_plain = (values.dtype == TEXT or values.dtype.kind in "iu") and not values.hasnans
        codes, distinct = factorized(values if is_plain else self._as_text(values, column))
        return Coded(codes, pd.Index(distinct)).renamed(self._as_text(distinct, column))

    def distinct(self, column: int) -> pd.Index:
        return self.coded(column).names

    def is_key(self, column: int) -> bool:
        """Whether each row has a value of its own in a column."""
        return len(self.distinct(column)) == len(self)

    def nodes(self, column: int) -> Coded:
        """A column in which every cell must name a node."""
        codes, names = coded = self.coded(column)
        problems = {
            "is empty: name a node, or remove the row": names.isin(["", SQL_NULL]),
            "runs over the line: close its quote": names.str.contains("\n", regex=False),
        }
        if self.frame[column].dtype.kind == "f":
            problems["is no node: remove the row"] = names.str.endswith("inf")
        for problem, is_bad in problems.items():
            if is_bad.any():
                self.refuse(np.asarray(is_bad, dtype=bool)[codes], column, problem)
        return coded

    def _as_text(self, values: pd.Series, column: int) -> pd.Series:
        try:
            text = values.astype(TEXT).fillna("")
            if values.dtype.kind == "f":  # A missing value turns whole numbers into floats.
                return text.str.removesuffix(".0")
            text = text.str.strip()
        except (UnicodeError, pa.ArrowException) as error:
            raise LPBenchError(
                f"{self.label}: {self.name(column)} holds neither text nor numbers: save it again."
            ) from error
        if pc.all(pc.string_is_ascii(pa.array(text))).as_py():
            return text
        # Spellings that look the same are the same name.
        return text.str.normalize("NFC").str.replace("[\u00a0\u202f]", " ", regex=True)

    def place(self, row: int, column: int) -> str:
        """One cell as messages describe it: the file, the line, the column and the value."""
        value = self._as_text(self.frame[column].iloc[row : row + 1], column).iloc[0]
        shown = f" {value[:60]!r}" if value else ""
        return f"{self.label}, {self.unit} {self.frame.index[row]}: {self.name(column)}{shown}"

    def refuse(self, is_bad: Any, column: int, problem: str) -> None:
        """Stop at the first row where `is_bad` holds."""
        rows = np.flatnonzero(np.asarray(is_bad, dtype=bool))
        if rows.size:
            raise LPBenchError(f"{self.place(int(rows[0]), column)} {problem}.")

    def ask(self, doubt: str, readings: list[Reading]) -> NoReturn:
        """Stop, show the first rows, and give the settings for each reading."""
        rows = self.frame.iloc[:_SHOWN_ROWS, :_SHOWN_COLUMNS].to_numpy(dtype=object).tolist()
        if self.header:
            rows.insert(0, self.header[:_SHOWN_COLUMNS])
        shown = ["  " + " | ".join(_printable(cell) for cell in row) for row in rows]
        message = "\n".join([f"{doubt}. Its first rows are:", *shown])
        raise Question(message, readings, self.prefix, len(self))


def _printable(cell: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(cell)[:24])


def listed(names: Any, most: int = 8) -> str:
    """The first few names, for a message."""
    shown = ", ".join(str(name)[:40] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
