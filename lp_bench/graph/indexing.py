"""Sorting, ragged ranges and set membership on integer tensors."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

# On the CPU, torch radix-sorts integers from this length on; shorter ones are 10x faster in NumPy.
_RADIX_LENGTH = 32_768
_GOLDEN = -0x61C8864680B583EB  # 2**64 / phi, as a signed integer


def ascending(values: Tensor) -> Tensor:
    """Sorted values. NumPy's vectorised sort is up to 30x faster than torch's on the CPU."""
    return torch.from_numpy(np.sort(values.numpy())) if values.is_cpu else values.sort().values


def stable_order(keys: Tensor) -> Tensor:
    """The stable sorting permutation of keys in [0, 2**31)."""
    if keys.is_cpu and len(keys) < _RADIX_LENGTH:
        packed = (keys.numpy().astype(np.int64) << 32) | np.arange(len(keys))
        packed.sort()
        return torch.from_numpy(packed & 0xFFFFFFFF)
    return keys.int().sort(stable=True).indices


def offsets(sizes: Tensor) -> Tensor:
    """[n] sizes -> [n + 1] int32 starts."""
    starts = sizes.new_zeros(len(sizes) + 1, dtype=torch.int32)
    torch.cumsum(sizes, 0, dtype=torch.int32, out=starts[1:])
    return starts


def ranges(starts: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Concatenate the ranges [start, start + size). Returns each item's range and its value."""
    owner = torch.repeat_interleave(sizes)
    shift = starts - offsets(sizes)[:-1]
    return owner, shift.index_select(0, owner).add_(
        torch.arange(len(owner), dtype=shift.dtype, device=shift.device)
    )


def spans(costs: Tensor, budget: float) -> Iterator[slice]:
    """Cut items into runs that cost at most `budget`, plus the cost of one item."""
    bins = (costs.cumsum(0, dtype=torch.float64) / budget).long()
    start = 0
    for size in bins.unique_consecutive(return_counts=True)[1].tolist():
        yield slice(start, start + size)
        start += size


def top_k(table: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Like `table.topk(k)`, several times faster on long rows.

    The k best values lie in the k groups with the best maxima, and maxima vectorise.
    """
    rows, length = table.shape
    size = int((length / k) ** 0.5)
    if size < 4:
        return table.topk(k)
    groups = length // size
    grouped = table[:, : groups * size].unflatten(1, (size, groups))
    # Reducing in the table's own memory order is what vectorises.
    maxima = grouped.amax(1) if table.is_contiguous() else grouped.permute(1, 2, 0).amax(0).T
    chosen = maxima.topk(k, sorted=False).indices
    members = chosen[:, :, None] + groups * torch.arange(size, device=table.device)
    rest = torch.arange(groups * size, length, device=table.device).expand(rows, -1)
    columns = torch.cat([members.flatten(1), rest], dim=1)
    values, place = table.gather(1, columns).topk(k)
    return values, columns.gather(1, place)


class KeySet:
    """Exact membership in a set of keys from [0, universe), in memory linear in the set.

    A table of flags answers most queries with one lookup. Where the universe does not fit in the
    table it is hashed, and a binary search confirms the few queries that pass.
    """

    def __init__(self, sorted_keys: Tensor, universe: int) -> None:
        self.keys = sorted_keys
        self.bits = min(max(16 * len(sorted_keys), 2**16).bit_length(), 29)
        self.exact = universe <= 2**self.bits
        self.table = sorted_keys.new_zeros(min(universe, 2**self.bits), dtype=torch.bool)
        self.table[self._slots(sorted_keys)] = True

    def _slots(self, keys: Tensor) -> Tensor:
        if self.exact:
            return keys
        return (keys * _GOLDEN).bitwise_right_shift_(64 - self.bits).bitwise_and_(2**self.bits - 1)

    def contains(self, keys: Tensor) -> Tensor:
        found = self.table.take(self._slots(keys))
        if not self.exact:
            likely = found.nonzero().squeeze(1)
            wanted = keys.take(likely)
            place = torch.searchsorted(self.keys, wanted).clamp_(max=len(self.keys) - 1)
            found[likely] = self.keys.take(place) == wanted
        return found
