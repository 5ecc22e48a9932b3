"""Tensors on disk, and hashes of their content."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lp_bench.storage.arrays import read_arrays, save_arrays

Tensors = dict[str, Tensor]


def save_tensors(path: Path, tensors: Tensors, header: dict[str, Any] | None = None) -> None:
    arrays = {name: tensor.contiguous().numpy(force=True) for name, tensor in tensors.items()}
    save_arrays(path, arrays, header or {})


def load_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    arrays, header = read_arrays(path)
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
