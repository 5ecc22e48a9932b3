"""Tensors on disk, and hashes of their content."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lp_bench.storage.arrays import Header, read_arrays, save_arrays
from lp_bench.storage.formats import Format

Tensors = dict[str, Tensor]


def save_tensors(path: Path, tensors: Tensors, header: Header, file_format: Format) -> None:
    """Write tensors from any device, with a `header` of JSON values."""
    arrays = {name: tensor.contiguous().numpy(force=True) for name, tensor in tensors.items()}
    save_arrays(path, arrays, header, file_format)


def load_tensors(path: Path, file_format: Format) -> tuple[Tensors, Header]:
    """Read what `save_tensors` wrote, onto the CPU."""
    arrays, header = read_arrays(path, file_format)
    # Copied, as the fast kernels want torch's own alignment. One at a time, to spare memory.
    return {name: torch.tensor(arrays.pop(name)) for name in list(arrays)}, header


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
