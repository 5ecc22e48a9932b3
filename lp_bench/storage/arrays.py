"""Arrays in safetensors files, with a format version and a checksum. It needs no torch."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from lp_bench.errors import LPBenchError, require
from lp_bench.storage.writing import atomic

FORMAT = 1
Arrays = dict[str, np.ndarray]


def _checksum(arrays: Arrays, header: str) -> str:
    """safetensors notices a file that is cut short, but not one whose content has changed."""
    value = zlib.crc32(header.encode())
    for name in sorted(arrays):
        value = zlib.crc32(arrays[name].ravel().data, value)
    return f"{value:08x}"


def save_arrays(path: Path, arrays: Arrays, header: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **header})
    metadata = {"lp_bench": text, "crc32": _checksum(arrays, text)}
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, metadata))


def read_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            header = json.loads(metadata["lp_bench"])
            require(
                header["format"] == FORMAT,
                f"{path} has format {header['format']} and this version reads format {FORMAT}: "
                "upgrade lp_bench.",
            )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if "crc32" in metadata and metadata["crc32"] != _checksum(arrays, metadata["lp_bench"]):
            raise ValueError("the checksum differs")
        return arrays, header
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise LPBenchError(f"{path} is missing or damaged: restore it or train again.") from error


def is_whole(path: Path) -> bool:
    try:
        read_arrays(path)
    except LPBenchError:
        return False
    return True
