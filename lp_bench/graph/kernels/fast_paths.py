"""Faster equals of plain torch operations. Each says what it replaces and what it saves.

A figure is how much longer a job takes with the plain operation, in CPU time on one thread of an
AMD EPYC. `benchmarks/fast_paths.py` measures them. The tricks for dense layers are in
`lp_bench.nn.fast_paths`.
"""

import math
import warnings

import numpy as np
import torch
from scipy.sparse._sparsetools import coo_tocsr
from torch import Tensor

_CACHED_ROWS = 1024  # Rows of a dense operand that stay in a core's cache.
_ENTRIES_PER_COLUMN = 16  # With fewer in each block, adding up the blocks costs more than it saves.
_SMALLEST_GROUP = 4  # With smaller groups, two selections cost more than one.


def numpy_sort(values: Tensor) -> Tensor:
    """Replaces `values.sort().values` on the CPU, as NumPy's sort is vectorised.

    Without it: +11% for `sgcn` on PubMed.
    """
    return torch.from_numpy(np.sort(values.numpy()))


def numpy_order(values: Tensor) -> Tensor:
    """Replaces `values.argsort()` on the CPU, for the reason of `numpy_sort`."""
    return torch.from_numpy(np.argsort(values.numpy()))


def numpy_search(sorted_values: Tensor, queries: Tensor) -> Tensor:
    """Replaces `torch.searchsorted(..., right=True)` on the CPU. NumPy's gains from sorted queries.

    Without it: +5% for `sgcn` on Photo.
    """
    return torch.from_numpy(np.searchsorted(sorted_values.numpy(), queries.numpy(), side="right"))


def numpy_places(mask: Tensor) -> Tensor:
    """Replaces `mask.nonzero()` on the CPU, as NumPy's is vectorised.

    Without it: +13% for `most_similar` alone, on 200,000 edges.
    """
    return torch.from_numpy(np.flatnonzero(mask.numpy()))


def counting_sort(
    keys: Tensor, groups: int, items: Tensor, values: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Replaces `indexing.grouped_by_sorting` on the CPU with SciPy's counting sort.

    That function is private to SciPy. Its public form would merge repeated entries, and builds and
    checks two matrix objects for each call.

    Without it: +12% for `sgcn` on PubMed.
    """
    rows = keys.int().numpy()
    if len(rows) and not 0 <= rows.min() <= rows.max() < groups:  # SciPy checks no bounds here.
        raise IndexError(f"An index is outside [0, {groups}).")
    starts = torch.empty(groups + 1, dtype=torch.int32)
    sorted_items = torch.empty(len(rows), dtype=torch.int32)
    sorted_values = values.new_empty(len(rows))
    inputs = (rows, items.int().numpy(), values.numpy())
    outputs = (starts.numpy(), sorted_items.numpy(), sorted_values.numpy())
    unused_column_count = 0
    coo_tocsr(groups, unused_column_count, len(rows), *inputs, *outputs)
    return starts, sorted_items, sorted_values


def two_level_top_k(table: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Replaces `table.topk(k)` for a [B, N] table with long rows.

    Deal each row's columns into groups. The k best values lie in the k groups with the best maxima,
    and maxima are vectorised where a selection is not.

    Without it: +54% for `sgcn` with Recall@20 on PubMed.
    """
    rows, length = table.shape
    group_size = int(math.sqrt(length / k))
    if group_size < _SMALLEST_GROUP:
        return table.topk(k)
    groups = length // group_size
    dealt = groups * group_size
    cube = table[:, :dealt].unflatten(1, (group_size, groups))
    # A reduction is vectorised only in the table's own memory order.
    maxima = cube.amax(1) if table.is_contiguous() else cube.permute(1, 2, 0).amax(0).T
    best_groups = maxima.topk(k, sorted=False).indices
    members = best_groups[:, :, None] + groups * torch.arange(group_size, device=table.device)
    left_over = torch.arange(dealt, length, device=table.device).expand(rows, -1)
    columns = torch.cat([members.flatten(1), left_over], dim=1)
    values, places = table.gather(1, columns).topk(k)
    return values, columns.gather(1, places)


def bag_product(ptr: Tensor, col: Tensor, values: Tensor, dense: Tensor) -> Tensor:
    """Replaces `torch.sparse.mm` of an [R, C] CSR matrix and a [C, D] dense one.

    A row of the product is a weighted sum of rows of `dense`, which is what `embedding_bag` computes.

    Without it: +156% for `sgcn` on PubMed.
    """
    return torch.nn.functional.embedding_bag(
        col, dense, ptr, mode="sum", per_sample_weights=values, include_last_offset=True
    )


def transpose_blocks(rows: int, columns: int, entries: int) -> int:
    """Into how many blocks of rows to cut a sparse matrix A before computing Aᵀ G, in place of one.

    A tall matrix's plain transpose would sweep all of G once for each column. The number of blocks
    also fixes the order of the sums, so changing it changes seeded results.

    Without it: no longer, for `sgcn` on Physics. It stays only so that seeded results stay.
    """
    return max(1, min(rows // _CACHED_ROWS, entries // (_ENTRIES_PER_COLUMN * columns)))


def sampled_products(ptr: Tensor, col: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Replaces `(first[u] * second[v]).sum(1)` for the entries (u, v) of an [N, N] CSR pattern.

    It makes no [P, D] copies of the rows. It is for the CPU alone: cuSPARSE does not promise a right
    result when a pair is repeated.

    Without it: +288% for `sgcn` on PubMed.
    """
    shape = (len(first), len(second))
    products = torch.sparse_csr_tensor(
        ptr, col, first.new_zeros(len(col)), shape, check_invariants=False
    )
    torch.sparse.sampled_addmm(products, first, second.T, beta=0.0, out=products)
    return products.values()


def _skip_sparse_notices() -> None:
    """Torch warns once in a process that sparse tensors are in beta. Let that happen unheard."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        cell = torch.ones(1, 1, device="cpu")
        ptr = torch.tensor([0, 1], device="cpu")
        sampled_products(ptr, ptr[:1], cell, cell)


_skip_sparse_notices()


class KeySet:
    """Replaces a binary search for membership in distinct, sorted keys from [0, universe).

    Its memory is linear in the set. A small universe gets a bit for each key. A large one is hashed
    into a table of flags, and a binary search confirms the few queries that pass. A GPU searches
    for all queries, as it would have to wait for the host to count those few.

    Without it: +42% for `cn` on Computers.
    """

    _SLOTS_PER_KEY = 16
    _GOLDEN_RATIO = -0x61C8864680B583EB  # 2**64 / φ as a signed integer, for Fibonacci hashing.

    def __init__(self, sorted_keys: Tensor, universe: int) -> None:
        self.keys = sorted_keys
        wanted_slots = max(self._SLOTS_PER_KEY * len(sorted_keys), 2**16)
        self.hash_bits = min(wanted_slots.bit_length(), 29)
        slots = 2**self.hash_bits
        bitmap_bytes = universe // 8 + 1
        self.is_bitmap = bitmap_bytes <= max(2 * slots, 2**21)
        if self.is_bitmap:
            self.table = sorted_keys.new_zeros(bitmap_bytes, dtype=torch.uint8)
            self.table.index_add_(0, sorted_keys >> 3, (1 << (sorted_keys & 7)).byte())
        elif sorted_keys.is_cpu:
            self.table = sorted_keys.new_zeros(slots, dtype=torch.bool)
            self.table[self._slots(sorted_keys)] = True

    def _slots(self, keys: Tensor) -> Tensor:
        """The highest `hash_bits` bits of each key times the golden ratio."""
        hashes = keys * self._GOLDEN_RATIO
        hashes >>= 64 - self.hash_bits
        hashes &= 2**self.hash_bits - 1
        return hashes

    def contains(self, keys: Tensor) -> Tensor:
        """[P] int64 keys -> [P] booleans."""
        if self.is_bitmap:
            bits = self.table.take(keys >> 3)  # Key k is bit k % 8 of byte k // 8.
            bits >>= keys.byte() & 7
            bits &= 1
            return bits.view(torch.bool)
        if not keys.is_cpu:
            return self._search(keys)
        found = self.table.take(self._slots(keys))
        likely = found.nonzero().squeeze(1)
        found[likely] = self._search(keys.take(likely))
        return found

    def _search(self, keys: Tensor) -> Tensor:
        if not len(self.keys):
            return torch.zeros_like(keys, dtype=torch.bool)
        places = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        return self.keys.take(places) == keys
