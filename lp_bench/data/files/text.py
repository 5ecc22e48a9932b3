"""Delimited text to a table. pyarrow cuts it into cells; this finds the separator and comments."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lp_bench.checks import choice
from lp_bench.data.files.naming import TEXT
from lp_bench.data.files.opening import text_blocks
from lp_bench.data.files.tables import Table, counted
from lp_bench.errors import LPBenchError, require

#: In order of preference, where two fit equally well.
SEPARATORS = {"tab": "\t", "semicolon": ";", "colons": "::", "bar": "|", "comma": ",", "space": " "}
#: Spaces and `::` also occur within names, commas within numbers and bars between tags.
_TRUST = {"space": 0.6, "colons": 0.5, "comma": 0.99, "bar": 0.99}
MAX_CELLS = 2**29
MAX_COLUMNS = 2**16
COMMENT = re.compile(r"[#%]+( (?! *[,;|])|$)|```")
_COMMENTED_LINK = r"[#%]+ ?\d+"
_SAMPLE_LINES = 500
_SAMPLE_SIZE = 2**20
_PARSED_BYTES = 2**26
_ONE_CHARACTER_COLONS = "\x1f"


def first_lines(path: Path, encoding: str | None, skip: int, prefix: str = "dataset.") -> list[str]:
    block = next(text_blocks(path, encoding, skip, prefix=prefix, size=_SAMPLE_SIZE), "")
    return block.split("\n", _SAMPLE_LINES)[:-1]


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of a single line."""
    line = _regular(line + "\n", separator)
    if '"' in line and len(line) < csv.field_size_limit():
        return [cell.strip() for cell in next(csv.reader([line], delimiter=_delimiter(separator)))]
    return [cell.strip() for cell in line.split(_delimiter(separator))]


def read_text(
    path: Path, separator: str | None, encoding: str | None, skip: int, prefix: str, spaces: bool
) -> Table:
    """Every row of the file, its header included. Without `spaces`, they never separate cells."""
    lines = first_lines(path, encoding, skip, prefix)
    comments = []
    while lines and (COMMENT.match(lines[0]) or not lines[0].strip()):
        comments.append(lines.pop(0))
    skip += len(comments)
    separator, width = _layout(lines, candidates(separator, spaces, prefix))
    require(
        width <= MAX_COLUMNS,
        f"{path} has over {MAX_COLUMNS:,} columns, which is the limit: save it as .npy or .npz.",
    )
    blocks = text_blocks(path, encoding, skip, prefix=prefix)
    frame, other_lines = _parse(path, blocks, separator, width, skip)
    table = Table(str(path), frame, None, "line", [f"{separator}-separated"], prefix, separator)
    table.comments = [line for line in comments if line.strip()]
    return _tidied(table, other_lines)


def candidates(stated: str | None, spaces: bool, prefix: str) -> list[str]:
    if stated is None:
        return [name for name in SEPARATORS if spaces or name != "space"]
    names = {mark: name for name, mark in SEPARATORS.items()}
    return [choice(f"{prefix}separator", names.get(stated, stated), SEPARATORS)]


def _layout(lines: list[str], separators: list[str]) -> tuple[str, int]:
    """The separator under which most lines have the same number of cells, and that number."""
    lines = [line for line in lines if line.strip() and not COMMENT.match(line)]
    trust = dict(_TRUST)
    if all(re.match(r"\d+::(?![\da-f]*[,\t])", line) for line in lines):  # As MovieLens has it.
        trust["colons"] = 1
    best = ("comma", 1)
    most_votes = 0.0
    for separator in separators:
        rows = [cells_of(line, separator) for line in lines]
        widths = Counter(len(row) for row in rows if any(row))
        unsplit = widths.pop(1, 0)
        fitting, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
        votes = fitting * trust.get(separator, 1)
        if votes > most_votes and fitting >= unsplit:
            best = (separator, width)
            most_votes = votes
    return best


def _delimiter(separator: str) -> str:
    return _ONE_CHARACTER_COLONS if separator == "colons" else SEPARATORS[separator]


def _regular(text: str, separator: str) -> str:
    """Whole lines, rewritten so that one character separates cells and a quote opens its cell."""
    if separator == "colons":
        return text.replace("::", _ONE_CHARACTER_COLONS)
    if separator == "space":
        text = re.sub("  +", " ", text.replace("\t", " "))
        return text.replace(" \n", "\n").replace("\n ", "\n").lstrip(" ")
    if '"' in text and ' "' in text:
        return re.sub(rf'({re.escape(SEPARATORS[separator])}) +"(?!"\w)', r'\1"', text)
    return text


def _parse(
    path: Path, blocks: Iterator[str], separator: str, width: int, skip: int
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows of `width` cells, indexed by line, and the text of every other line.

    The text is parsed a block at a time, so that it is never in memory beside all its cells.
    """
    parts = []
    row_lines = []
    other_lines: dict[int, str] = {}
    lines_before = skip
    for block in blocks:
        line_count = _checked_line_count(path, block, lines_before, width)
        cells, others = _tokenised(block, separator, width)
        lines = np.arange(line_count, dtype=np.int32) + lines_before + 1
        if len(cells) + len(others) != line_count:
            # A quoted value runs over the line, and so may run over the end of a block.
            block = "".join([block, *blocks])
            _checked_line_count(path, block, lines_before, width)
            lines = _starting_lines(path, block, separator, lines_before)
            cells, others = _tokenised(block, separator, width)
        parts.append(cells)
        row_lines.append(np.delete(lines, list(others)))
        other_lines |= {int(lines[row]): text for row, text in others.items()}
        lines_before += line_count
    require(parts, f"{path} has no rows.")
    columns = [pd.array(column, dtype=TEXT) for column in pa.concat_tables(parts).columns]
    frame = pd.DataFrame(dict(enumerate(columns)), np.concatenate(row_lines), copy=False)
    return frame, other_lines


def _checked_line_count(path: Path, block: str, lines_before: int, width: int) -> int:
    line_count = block.count("\n")
    require(
        (lines_before + line_count) * width <= MAX_CELLS,
        f"{path} has over {MAX_CELLS:,} values, which is the limit: use a part of it.",
    )
    return line_count


def _tokenised(block: str, separator: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """The rows of `width` cells, and the text of the others by their place among all rows."""
    others = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others[row.number - 1] = row.text
        return "skip"

    # A quote that is never closed swallows the empty last line, and so a row goes missing.
    content = _regular(block, separator).encode(errors="replace") + b"\n"
    names = [str(column) for column in range(width)]
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # Only a single thread knows the number of each row.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_PARSED_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=_delimiter(separator),
            quote_char=False if separator == "colons" else '"',
            newlines_in_values='"' in block,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    trimmed = [pc.utf8_trim_whitespace(column[:-1]) for column in cells.columns]
    return pa.table(trimmed, names), others


def _starting_lines(path: Path, text: str, separator: str, lines_before: int) -> np.ndarray:
    """The line on which each row starts.

    pyarrow lets a stray quote swallow the rows below it, which Python's strict reader refuses.
    """
    lines = map(bytes.decode, io.BytesIO(_regular(text, separator).encode(errors="replace")))
    rows = csv.reader(lines, delimiter=_delimiter(separator), strict=True)
    starts = [lines_before + 1]
    try:
        for _ in rows:
            starts.append(lines_before + rows.line_num + 1)
    except csv.Error as error:
        raise LPBenchError(
            f"{path}, line {starts[-1]}: a quote is not closed where its value ends. "
            "Remove it, or quote the whole value and double the quotes within."
        ) from error
    return np.array(starts[:-1])


def _tidied(table: Table, other_lines: dict[int, str]) -> Table:
    """Drop comments and empty rows, and take back the rows that only end in spare separators."""
    comment_count = len(table.comments)
    first_line = min([*other_lines, *table.frame.index[:1]], default=0)
    padded = {}
    for line, text in other_lines.items():
        cells = cells_of(text, table.separator)
        if text.startswith(("#", "%", "```")):
            comment_count += 1
        elif len(cells) > table.width and not any(cells[table.width :]):
            padded[line] = cells[: table.width]
        elif line == first_line and text.startswith('"') and len(cells) == table.width - 1:
            padded[line] = ["", *cells]  # R writes no title above its row names.
        elif any(cells):
            table.misfits[line] = len(cells)
    if padded:
        taken_back = pd.DataFrame.from_dict(padded, orient="index", dtype=TEXT)
        table.frame = pd.concat([table.frame, taken_back]).sort_index()
    is_comment = _is_comment(table.frame, table.separator)
    comment_count += int(is_comment.sum())
    if comment_count:
        table.notes.append(f"{counted(comment_count, 'comment line')} skipped")
    is_filled = (table.frame != "").to_numpy(dtype=bool).any(axis=1)
    return table.keep(is_filled & ~is_comment)


def _is_comment(frame: pd.DataFrame, separator: str) -> np.ndarray:
    """In a full row the mark may begin a name, as in `#python`, so few such rows are comments."""
    is_comment = (frame[0].str.startswith("#") | frame[0].str.startswith("%")).to_numpy(
        bool, copy=True
    )
    marked = frame[0][is_comment]
    found = marked.str.fullmatch(r"[#%]+") & (separator == "space")
    # `#3 4` is a link that was commented out, unless nodes have such names.
    are_few = 0 < len(marked) < len(frame) / 2
    if are_few and frame.shape[1] > 1 and not frame[1].str.fullmatch(_COMMENTED_LINK).any():
        found |= marked.str.fullmatch(_COMMENTED_LINK)
    is_comment[is_comment] = found.to_numpy(bool)
    return is_comment
