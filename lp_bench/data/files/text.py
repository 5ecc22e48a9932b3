"""The rows of a delimited text file, each with its line number."""

import csv
import gzip
import re
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lp_bench.checks import choice
from lp_bench.errors import LPBenchError, require

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "bar": "|", "space": " "}
MAX_LINE = 2**22
MAX_CELLS = 2**29
_SAMPLE_LINES = 500
_CHUNK_CELLS = 2**20
_COMMENT = re.compile(r"[#%]+(\s|$)")
_NUMBERED = r"[#%]+ ?\d+"  # A link that was commented out, unless nodes have such names.


class Rows(NamedTuple):
    """`frame` is indexed by line. `misfits` maps the first lines of another width to that width."""

    frame: pd.DataFrame
    separator: str
    comments: int
    wrapped: int
    misfits: dict[int, int]


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == "space":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=SEPARATORS[separator], skipinitialspace=True, strict=strict)


def _layout(sample: list[str], separators: Iterable[str]) -> tuple[str, int]:
    """The separator under which most lines have the same number of fields, and that number."""
    best = (0.0, "comma", 1)
    lines = [line for line in sample if line.strip() and not _COMMENT.match(line)]
    for separator in separators:
        widths = Counter(len(row) for row in _reader(lines, separator) if any(row))
        wide = {width: n for width, n in widths.items() if width > 1}
        if wide:
            width = max(wide, key=lambda width: (wide[width], width))
            # Spaces also occur within names, and commas within numbers.
            votes = wide[width] * {"space": 0.6, "comma": 0.99}.get(separator, 1)
            if votes > best[0] and wide[width] >= widths[1]:
                best = (votes, separator, width)
    return best[1:]


def read_rows(
    path: Path, separator: str | None, encoding: str, skip: int, one_column: bool
) -> Rows:
    """With `one_column`, spaces belong to names and never separate fields."""
    candidates = [name for name in SEPARATORS if not (one_column and name == "space")]
    if separator is not None:
        names = {mark: name for name, mark in SEPARATORS.items()}
        candidates = [choice("separator", names.get(separator, separator), SEPARATORS)]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    opener = gzip.open if path.suffix.lower() == ".gz" else open

    def read(numbered_names: bool) -> Rows:
        with opener(path, "rt", encoding=str(encoding)) as file:
            lines = islice(_bounded(iter(partial(file.readline, MAX_LINE), ""), path), skip, None)
            sample = list(islice(lines, _SAMPLE_LINES))
            layout = _layout(sample, candidates)
            return _gather(chain(sample, lines), *layout, skip, path, numbered_names)

    try:
        rows = read(False)
        cells = (rows.frame[i].str.fullmatch(_NUMBERED).any() for i in rows.frame.columns[:2])
        return read(True) if rows.comments and any(cells) else rows
    except (UnicodeError, LookupError) as error:
        raise LPBenchError(
            f"{path} is not {str(encoding).removesuffix('-sig').upper()} text: save it as CSV UTF-8, "
            "or name its encoding, as in dataset.encoding=cp1252."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise LPBenchError(f"{path} is cut short or not gzip: fetch or pack it again.") from error


def _bounded(lines: Iterable[str], path: Path) -> Iterator[str]:
    for line in lines:
        if len(line) == MAX_LINE or "\0" in line:
            raise LPBenchError(
                f"{path} holds binary data or a line of over {MAX_LINE:,} characters: "
                "save it as CSV UTF-8 with one record per line."
            )
        yield line


def _is_comment(
    line: str, separator: str, width: int, earlier: list[str], numbered_names: bool
) -> bool:
    """In a full row the mark may begin a name, as in `#python` and `# 1 Crush`, or be a header's."""
    row = next(_reader([line], separator))
    if len(row) != width:
        return True
    if re.fullmatch(_NUMBERED, row[0]):
        return not (numbered_names or any(re.fullmatch(_NUMBERED, cell) for cell in row[1:]))
    if separator == "space" or not earlier:
        return bool(_COMMENT.match(line)) and (separator == "space" or row[0] != "#")
    return False


def _gather(
    lines: Iterable[str], separator: str, width: int, skip: int, path: Path, numbered_names: bool
) -> Rows:
    comments = wrapped = previous = 0
    chunks, numbers = [], array("q")
    cells: list[str] = []
    misfits: dict[int, int] = {}

    def uncommented() -> Iterator[str]:
        nonlocal comments
        for line in lines:
            if (
                line[0] in "#%"
                and reader.line_num == previous
                and _is_comment(line, separator, width, cells, numbered_names)
            ):
                comments += 1
                line = "\n"
            yield line

    reader = _reader(uncommented(), separator, strict=True)
    try:
        for row in reader:
            if len(row) > width and not any(cell.strip() for cell in row[width:]):
                del row[width:]
            if len(row) == width:
                cells += row
                numbers.append(previous + 1 + skip)
                wrapped += reader.line_num > previous + 1
            elif len(misfits) < _SAMPLE_LINES and any(cell.strip() for cell in row):
                misfits[previous + 1 + skip] = len(row)
            if len(cells) >= _CHUNK_CELLS:
                require(
                    len(numbers) * width <= MAX_CELLS,
                    f"{path} has over {MAX_CELLS:,} values, which is the limit: use a part of it.",
                )
                chunks.append(pa.array(cells, pa.large_string()))
                cells = []
            previous = reader.line_num
    except csv.Error as error:
        raise LPBenchError(
            f"{path}, line {previous + 1 + skip}: a quote is not closed where its value ends. "
            "Remove it, or quote the whole value and double the quotes within."
        ) from error
    flat = pc.utf8_trim_whitespace(pa.concat_arrays([*chunks, pa.array(cells, pa.large_string())]))
    columns = {i: pd.array(flat[i::width], dtype="string[pyarrow]") for i in range(width)}
    frame = pd.DataFrame(columns, index=np.array(numbers))
    return Rows(frame[(frame != "").any(axis=1)], separator, comments, wrapped, misfits)
