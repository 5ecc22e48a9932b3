"""Tensors on disk, and hashes of their content."""

import hashlib
import json
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lp_bench.storage.arrays import Header, read_arrays, save_arrays
from lp_bench.storage.formats import Format

Tensors = dict[str, Tensor]


def save_tensors(path: Path, tensors: Tensors, header: Header, file_format: Format) -> None:
    """Write tensors from any device, with a `header` of JSON values."""
    arrays = {name: tensor.contiguous().numpy(force=True) for name, tensor in tensors.items()}
    save_arrays(path, arrays, header, file_format)


def load_tensors(
    path: Path, file_format: Format, mapped: Collection[str] = ()
) -> tuple[Tensors, Header]:
    """Read what `save_tensors` wrote, onto the CPU. Those in `mapped` stay on disk if they are large."""
    arrays, header = read_arrays(path, file_format)
    tensors = {}
    for name in list(arrays):
        array = arrays.pop(name)
        if name in mapped and isinstance(array, np.memmap):
            tensors[name] = read_only_tensor(array)
        else:  # Copied, as the fast kernels want torch's own alignment.
            tensors[name] = torch.tensor(array)
    return tensors, header


def read_only_tensor(array: np.ndarray) -> Tensor:
    """A tensor on the memory of a read-only map. Torch has no such flag, so never write to it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array)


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
