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

from lp_bench.errors import LPBenchError, choice, require

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "bar": "|", "space": " "}
MAX_LINE = 2**22
MAX_CELLS = 2**29
_SAMPLE_LINES = 500
_CHUNK_CELLS = 2**20
_COMMENT = re.compile(r"[#%]+(\s|$)")


class Rows(NamedTuple):
    """`frame` is indexed by line. `misfits` maps the first lines of another width to that width."""

    frame: pd.DataFrame
    separator: str
    comments: int
    misfits: dict[int, int]


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == "space":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=SEPARATORS[separator], skipinitialspace=True)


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
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            lines = islice(_bounded(iter(partial(file.readline, MAX_LINE), ""), path), skip, None)
            sample = list(islice(lines, _SAMPLE_LINES))
            return _gather(chain(sample, lines), *_layout(sample, candidates), skip, path)
    except (UnicodeError, LookupError) as error:
        raise LPBenchError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text: save it as CSV UTF-8, "
            "or name its encoding, as in dataset.encoding=cp1252."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise LPBenchError(f"{path} is cut short or not gzip: fetch or pack it again.") from error
    except csv.Error as error:
        raise LPBenchError(
            f"{path} is not valid CSV ({error}): look for an unclosed quote."
        ) from error


def _bounded(lines: Iterable[str], path: Path) -> Iterator[str]:
    for line in lines:
        if len(line) == MAX_LINE or "\0" in line:
            raise LPBenchError(
                f"{path} holds binary data or a line of over {MAX_LINE:,} characters: "
                "save it as CSV UTF-8 with one record per line."
            )
        yield line


def _gather(lines: Iterable[str], separator: str, width: int, skip: int, path: Path) -> Rows:
    comments = 0

    def uncommented() -> Iterator[str]:
        nonlocal comments
        for line in lines:
            if line[0] in "#%" and _COMMENT.match(line) and reader.line_num == previous:
                comments += 1
                line = "\n"
            yield line

    reader, previous = _reader(uncommented(), separator), 0
    chunks, cells, numbers = [], [], array("q")
    misfits: dict[int, int] = {}
    for row in reader:
        if len(row) != width and any(cell.strip() for cell in row):
            if row[0].startswith(("#", "%")):  # With the table's width, "#tag" is a name.
                comments += 1
            elif len(row) > width and not any(cell.strip() for cell in row[width:]):
                del row[width:]
            elif len(misfits) < _SAMPLE_LINES:
                misfits[previous + 1 + skip] = len(row)
        if len(row) == width:
            cells += row
            numbers.append(previous + 1 + skip)
            if len(cells) >= _CHUNK_CELLS:
                require(
                    len(numbers) * width <= MAX_CELLS,
                    f"{path} has over {MAX_CELLS:,} values, which is the limit: use a part of it.",
                )
                chunks.append(pa.array(cells, pa.large_string()))
                cells = []
        previous = reader.line_num
    flat = pc.utf8_trim_whitespace(pa.concat_arrays([*chunks, pa.array(cells, pa.large_string())]))
    columns = {i: pd.array(flat[i::width], dtype="string[pyarrow]") for i in range(width)}
    frame = pd.DataFrame(columns, index=np.array(numbers))
    return Rows(frame[(frame != "").any(axis=1)], separator, comments, misfits)
