"""Files as bytes or as text: unpacked, decoded, and refused early if they are past a limit."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lp_bench.errors import LPBenchError, require

MAX_BYTES = 2**33
#: For formats that are read into Python objects, which take some 30 times the file's size.
MAX_DOCUMENT_BYTES = 2**28
MAX_LINE = 2**22
#: A packed file may grow to this many times its size, or to `_ALWAYS_UNPACKED` bytes.
MAX_GROWTH = 200
_ALWAYS_UNPACKED = 2**26
_BLOCK = 2**22
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: str | os.PathLike) -> Path:
    path = Path(source).expanduser()
    require(path.is_file(), f"There is no file {path}: check the path.")
    return path


def ending(path: Path) -> str:
    """The ending that names the format: `.csv` for `edges.CSV.gz`."""
    if path.suffix.lower() in _OPENERS:
        path = path.with_suffix("")
    return path.suffix.lower()


def check_size(path: Path, packed: int, unpacked: int, limit: int) -> None:
    """Refuse a file past `limit`, or one whose `packed` bytes so far grew out of proportion."""
    require(
        max(path.stat().st_size, unpacked) <= limit,
        f"{path} holds over {limit // 2**20:,} MiB, which is the limit for its format: "
        "use a part of it, or save its links as Parquet.",
    )
    require(
        unpacked <= max(_ALWAYS_UNPACKED, MAX_GROWTH * packed),
        f"{path} unpacks to over {MAX_GROWTH} times its size, which is the limit: "
        "if you trust it, save it without compression.",
    )


@contextmanager
def opened(path: Path, mode: str, encoding: str | None = None) -> Iterator[Any]:
    opener = _OPENERS.get(path.suffix.lower(), open)
    with opener(path, mode, encoding=encoding) as file:
        try:
            yield file
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise LPBenchError(
                f"{path} is cut short or is not packed as its ending says: fetch or pack it again."
            ) from error


def _bytes_taken(file: Any) -> int:
    """How much of the file on disk has been read, whether or not it is packed."""
    return os.lseek(file.fileno(), 0, os.SEEK_CUR)


def read_bytes(path: Path, limit: int) -> bytes:
    blocks = []
    with opened(path, "rb") as file:
        while block := file.read(_BLOCK):
            blocks.append(block)
            check_size(path, _bytes_taken(file), file.tell(), limit)
    return b"".join(blocks)


def text_blocks(
    path: Path,
    encoding: str | None,
    skip: int = 0,
    limit: int = MAX_BYTES,
    prefix: str = "dataset.",
    size: int = _BLOCK,
) -> Iterator[str]:
    """The text after `skip` lines, in blocks of whole lines that each end in "\\n"."""
    total = 0
    try:
        with opened(path, "rt", str(encoding or "utf-8-sig")) as file:
            while skip and file.readline(MAX_LINE):
                skip -= 1
            while block := file.read(size):
                rest_of_line = file.readline(MAX_LINE)
                block += rest_of_line
                require(
                    len(rest_of_line) < MAX_LINE and "\0" not in block,
                    f"{path} holds binary data or a line of over {MAX_LINE:,} characters: "
                    "save it as CSV UTF-8 with one record per line.",
                )
                total += len(block)
                check_size(path, _bytes_taken(file), total, limit)
                yield block if block.endswith("\n") else block + "\n"
    except (UnicodeError, LookupError) as error:
        raise LPBenchError(
            f"{path} is not {str(encoding or 'UTF-8').upper()} text: save it as CSV UTF-8, or name "
            f"its encoding, as in {prefix}encoding=cp1252 or {prefix}encoding=utf-16."
        ) from error


def numbered_lines(path: Path, encoding: str | None, skip: int = 0) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number from 1."""
    number = skip
    for block in text_blocks(path, encoding, skip, MAX_DOCUMENT_BYTES):
        for line in block.split("\n")[:-1]:
            number += 1
            if line.strip():
                yield number, line.strip()
