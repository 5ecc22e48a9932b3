"""Tables that lie on disk and are read through a memory map.

The system keeps as much of such a table in memory as it has room for, and can always take that
room back. So the table takes none of the process's private memory.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from lp_bench.storage.arrays import MAPPED_BYTES
from lp_bench.storage.cache import cache_folder, writing_to_cache

_BLOCK_CELLS = 2**22


def row_ranges(num_rows: int, width: int) -> Iterator[slice]:
    """Consecutive blocks of rows, each small enough to copy."""
    step = max(_BLOCK_CELLS // width, 1)
    for start in range(0, num_rows, step):
        yield slice(start, min(start + step, num_rows))


def by_rows(make_rows: Callable[[Tensor], Tensor], rows: Tensor, width: int) -> Tensor:
    """`make_rows(rows)` for [R] row numbers, a block at a time, and on disk if it is large.

    `width` is the most values that `make_rows` holds for one row.
    """
    blocks = (make_rows(rows[part]) for part in row_ranges(len(rows), width))
    return stacked(blocks, len(rows)) if len(rows) else make_rows(rows)


def stacked(blocks: Iterable[Tensor], num_rows: int) -> Tensor:
    """[R, D] blocks with `num_rows` rows in all, as one table. A large one on the CPU is on disk."""
    blocks = iter(blocks)
    first = next(blocks)
    shape = (num_rows, first.shape[1])
    is_large = num_rows * first.shape[1] * first.element_size() >= MAPPED_BYTES
    if is_large and first.is_cpu:
        return _written(chain([first], blocks), first.dtype).view(shape)
    table = first.new_empty(shape)
    start = 0
    for block in chain([first], blocks):
        table[start : start + len(block)] = block
        start += len(block)
    return table


def on_disk(tensor: Tensor) -> Tensor:
    """The same values in a file. A tensor on a GPU stays where it is."""
    if not tensor.is_cpu:
        return tensor
    return _written([tensor], tensor.dtype).view(tensor.shape)


def _written(blocks: Iterable[Tensor], dtype: torch.dtype) -> Tensor:
    """The blocks' values in one row, mapped from a file in the cache that goes when they do.

    The file is written and only then mapped. Writing through the map would end the process with
    SIGBUS if the disk filled up, where this raises an error.
    """
    folder = cache_folder()
    with writing_to_cache():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            for block in blocks:
                file.write(block.contiguous().flatten().view(torch.uint8).numpy().data)
            file.flush()
            return torch.from_numpy(np.memmap(file, np.uint8, "r+")).view(dtype)
