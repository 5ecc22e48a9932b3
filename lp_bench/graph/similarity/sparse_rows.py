"""Products of sparse rows that keep only their heaviest entries, so that each row's cost is bounded.

Every function treats each row by itself, so a row's result never depends on the other rows.
"""

import numpy as np
import scipy.sparse
import torch
from scipy.sparse import csr_array

from lp_bench.graph.kernels.indexing import spans

_ENTRIES_AT_ONCE = 2**19
_TIE_BITS = 2**12 - 1  # The lowest bits of a float32, which hold under 0.05% of its value.
_MAGNITUDE_BITS = 2**31 - 1 - _TIE_BITS  # The others, without the sign.


def heaviest(rows: csr_array, count: int, ties: np.ndarray | None = None) -> csr_array:
    """The `count` entries of largest magnitude in each row of a float32 matrix.

    Among nearly equal entries the int32 `ties`, one for each entry, decide. By default they are
    the places in the row. A row keeps a few more entries where that leaves a tie.
    """
    sizes = np.diff(rows.indptr)
    if sizes.max(initial=0) <= count:
        return rows
    starts = rows.indptr[:-1]
    if ties is None:
        ties = np.arange(rows.nnz, dtype=np.int32) - np.repeat(starts, sizes)
    # Magnitudes sort as their bits do. With the row number in the upper half of a key, one
    # sort of all keys sorts each row, many times faster than sorting by two keys.
    keys = np.repeat(np.arange(len(sizes), dtype=np.int64) << 32, sizes)
    keys |= (rows.data.view(np.int32) & _MAGNITUDE_BITS) | (ties & _TIE_BITS)
    lightest_kept = np.maximum(rows.indptr[1:] - count, starts)
    cutoffs = np.sort(keys).take(lightest_kept, mode="clip")
    kept = np.flatnonzero(keys >= np.repeat(cutoffs, sizes))
    indptr = kept.searchsorted(rows.indptr).astype(rows.indptr.dtype)
    return csr_array((rows.data.take(kept), rows.indices.take(kept), indptr), rows.shape)


def heaviest_of_product(left: csr_array, right: csr_array, count: int) -> csr_array:
    """`heaviest(left @ right, count)`, without ever holding the whole product."""
    if not left.shape[0]:
        return left @ right
    row_sizes = np.diff(right.indptr)
    entries_so_far = np.append(0, row_sizes.take(left.indices).cumsum())
    costs = np.diff(entries_so_far[left.indptr]).clip(max=right.shape[1])
    # Each SciPy product first clears an array as long as a row, which larger blocks pay for.
    budget = max(_ENTRIES_AT_ONCE, right.shape[1])
    blocks = [heaviest(left[span] @ right, count) for span in spans(torch.tensor(costs), budget)]
    return scipy.sparse.vstack(blocks, format="csr")
