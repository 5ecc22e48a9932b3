"""Arrays in safetensors files, with a format version and a checksum. It needs no torch."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from lp_bench.errors import LPBenchError, require
from lp_bench.storage.formats import Format
from lp_bench.storage.writing import atomic

Arrays = dict[str, np.ndarray]
Header = dict[str, Any]


def save_arrays(path: Path, arrays: Arrays, header: Header, file_format: Format) -> None:
    """Write the arrays, with a `header` of JSON values."""
    text = json.dumps({"kind": file_format.kind, "format": file_format.version, **header})
    metadata = {"lp_bench": text, "crc32": _checksum(arrays, text)}
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, metadata))


def read_arrays(path: Path, file_format: Format) -> tuple[Arrays, Header]:
    """Read what `save_arrays` wrote, unless it is damaged, of another kind, or too new."""
    with _opened(path) as file:
        metadata = file.metadata()
        header = json.loads(metadata["lp_bench"])
        kind = header.get("kind", file_format.kind)  # Release 0.1.0 did not state it.
        require(
            kind == file_format.kind,
            f"{path} holds a {kind}, not a {file_format.kind}: restore it or train again.",
        )
        file_format.check(path, header["format"])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata["crc32"] != _checksum(arrays, metadata["lp_bench"]):
            raise ValueError("the checksum differs")
        return arrays, header


def stated_checksum(path: Path) -> str:
    """The checksum in a file's header, which identifies its content. `read_arrays` verifies it."""
    with _opened(path) as file:
        return file.metadata()["crc32"]


def is_whole(path: Path, file_format: Format) -> bool:
    """Whether `read_arrays` accepts the file."""
    try:
        read_arrays(path, file_format)
    except LPBenchError:
        return False
    return True


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "np") as file:
            yield file
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise LPBenchError(f"{path} is missing or damaged: restore it or train again.") from error


def _checksum(arrays: Arrays, header: str) -> str:
    """safetensors notices a file that is cut short, but not one whose content has changed."""
    value = zlib.crc32(header.encode())
    for name in sorted(arrays):
        value = zlib.crc32(arrays[name].ravel().data, value)
    return f"{value:08x}"
