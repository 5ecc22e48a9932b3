"""Arrays in safetensors files, with a format version and a checksum. It needs no torch."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from lp_bench.errors import LPBenchError, require
from lp_bench.storage.formats import Format
from lp_bench.storage.writing import atomic

Arrays = dict[str, np.ndarray]
Header = dict[str, Any]
#: An array of this size stays on disk, where it is read through a memory map.
MAPPED_BYTES = 2**26
_LENGTH_BYTES = 8  # A safetensors file begins with the length of its index.
_ALIGNMENT = 64
#: safetensors' names for NumPy's types.
_DTYPES = {
    "BOOL": np.dtype(bool),
    "C64": np.dtype(np.complex64),
    **{f"F{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"I{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def save_arrays(path: Path, arrays: Arrays, header: Header, file_format: Format) -> None:
    """Write the arrays, with a `header` of JSON values."""
    text = json.dumps({"kind": file_format.kind, "format": file_format.version, **header})
    metadata = {"lp_bench": text, "crc32": _checksum(arrays, text)}
    with atomic(path) as scratch:
        _write_safetensors(scratch, arrays, metadata)


def _write_safetensors(path: Path, arrays: Arrays, metadata: dict[str, str]) -> None:
    """The library's own writer would first copy all arrays into memory.

    The widest types come first, so that each array starts at a multiple of its type's size.
    """
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))
    index: dict[str, Any] = {"__metadata__": metadata}
    start = 0
    for name in names:
        array = arrays[name]
        stop = start + array.nbytes
        dtype = _DTYPE_NAMES[array.dtype]
        index[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [start, stop]}
        start = stop
    text = json.dumps(index, separators=(",", ":")).encode()
    text += b" " * (-(_LENGTH_BYTES + len(text)) % _ALIGNMENT)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
        for name in names:
            file.write(arrays[name].ravel().data)


def read_arrays(path: Path, file_format: Format) -> tuple[Arrays, Header]:
    """Read what `save_arrays` wrote, unless it is damaged, of another kind, or too new.

    Large arrays come as read-only maps of the file.
    """
    with _opened(path) as file:
        metadata = file.metadata()
        header = json.loads(metadata["lp_bench"])
        kind = header.get("kind", file_format.kind)  # Release 0.1.0 did not state it.
        require(
            kind == file_format.kind,
            f"{path} holds a {kind}, not a {file_format.kind}: restore it or train again.",
        )
        file_format.check(path, header["format"])
        arrays = _arrays_of(path, file)
        if metadata["crc32"] != _checksum(arrays, metadata["lp_bench"]):
            raise ValueError("the checksum differs")
        return arrays, header


def _arrays_of(path: Path, file: Any) -> Arrays:
    """The library has checked the `file`'s index, but it does not tell where an array lies."""
    with path.open("rb") as raw:
        length = int.from_bytes(raw.read(_LENGTH_BYTES), "little")
        index = json.loads(raw.read(length))
    arrays = {}
    for name in file.keys():  # noqa: SIM118
        start, stop = index[name]["data_offsets"]
        if stop - start < MAPPED_BYTES:
            arrays[name] = file.get_tensor(name)
            continue
        dtype = _DTYPES[index[name]["dtype"]]
        offset = _LENGTH_BYTES + length + start
        arrays[name] = np.memmap(path, dtype, "r", offset, tuple(index[name]["shape"]))
    return arrays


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
