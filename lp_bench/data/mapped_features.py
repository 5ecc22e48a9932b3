"""A large feature array that is mapped from a file, and read only a block at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.storage.arrays import MAPPED_BYTES
from lp_bench.storage.mapped import by_rows, row_ranges, stacked
from lp_bench.storage.tensors import read_only_tensor

#: With more values other than zero, even the sparse form would take 256 MiB of memory.
MOST_SPARSE_VALUES = 2**25


def is_mapped(matrix: Any) -> bool:
    """Whether this is a map of a file, and too large to copy without need."""
    return isinstance(matrix, np.memmap) and matrix.nbytes >= MAPPED_BYTES


def float_blocks(matrix: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The number of each block's first row, and the block as float32."""
    for rows in row_ranges(*matrix.shape):
        with np.errstate(over="ignore"):
            block = np.asarray(matrix[rows], dtype=np.float32)
        yield rows.start, block


def sparse_form(matrix: np.ndarray) -> Any:
    """The [N, F] array as a SciPy matrix."""
    return scipy.sparse.vstack([scipy.sparse.csr_array(block) for _, block in float_blocks(matrix)])


def dense_form(matrix: np.ndarray) -> Tensor:
    """The [N, F] array as float32 on disk: the user's own file, or else a converted copy."""
    if matrix.dtype == np.float32 and matrix.flags.c_contiguous:
        return read_only_tensor(matrix)
    return stacked((torch.tensor(block) for _, block in float_blocks(matrix)), len(matrix))


def in_node_order(x: Tensor, rows: Tensor) -> Tensor:
    """The [N] `rows` of [R, F] features, where -1 gives zeros. In their own order, they are not copied."""
    if torch.equal(rows, torch.arange(len(x))):
        return x
    return by_rows(lambda some: x[some].masked_fill_(some[:, None] < 0, 0), rows, x.shape[1])
