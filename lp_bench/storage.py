"""Tensors on disk, and the cache that processes share."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs
import safetensors
import safetensors.torch
import torch
from filelock import FileLock
from torch import Tensor

from lp_bench.errors import LPBenchError, require
from lp_bench.writing import atomic

FORMAT = 1
Tensors = dict[str, Tensor]


def check_format(path: Path, found: object) -> None:
    require(
        found == FORMAT,
        f"{path} has format {found} and this version reads format {FORMAT}: upgrade lp_bench.",
    )


def _checksum(tensors: Tensors, header: str) -> str:
    """safetensors notices a file that is cut short, but not one whose content has changed."""
    value = zlib.crc32(header.encode())
    for name in sorted(tensors):
        value = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, value)
    return f"{value:08x}"


def save_tensors(path: Path, tensors: Tensors, header: dict[str, Any] | None = None) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    text = json.dumps({"format": FORMAT, **(header or {})})
    metadata = {"lp_bench": text, "crc32": _checksum(packed, text)}
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(packed, metadata))


def load_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            header = json.loads(metadata["lp_bench"])
            check_format(path, header.get("format"))
            # Cloned, since the tensors would otherwise change with the mapped file.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if metadata["crc32"] != _checksum(tensors, metadata["lp_bench"]):
            raise ValueError("the checksum differs")
        return tensors, header
    except (OSError, safetensors.SafetensorError, KeyError, ValueError) as error:
        raise LPBenchError(f"{path} is missing or damaged: restore it or train again.") from error


def digest(*parts: Any) -> str:
    """Hash tensors by content and anything else by its JSON form."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, Tensor):
            state.update(f"{part.dtype}{tuple(part.shape)}".encode())
            state.update(part.cpu().contiguous().numpy().data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:16]


def cache_folder() -> Path:
    folder = os.environ.get("LP_BENCH_DATA") or platformdirs.user_cache_dir("lp_bench")
    return Path(folder).expanduser()


def cached(
    kind: str, key: str, make: Callable[[], tuple[Tensors, dict[str, Any]]]
) -> tuple[Tensors, dict[str, Any]]:
    """Read a cache entry. The first process to ask makes it while the others wait."""
    path = cache_folder() / kind / f"{key}.safetensors"
    try:
        return load_tensors(path)
    except LPBenchError:
        pass
    lock = cache_folder() / "locks" / f"{kind}-{key}.lock"
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        try:
            return load_tensors(path)
        except LPBenchError:  # Missing or damaged: either way it can be made again.
            pass
        tensors, header = make()
        save_tensors(path, tensors, header)
        return tensors, header
