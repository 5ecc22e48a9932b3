"""Sorting, ragged ranges and set membership on integer tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy.sparse._sparsetools import coo_tocsr
from torch import Tensor

_GOLDEN = -0x61C8864680B583EB  # 2**64 / phi, as a signed integer


def as_array(tensor: Tensor) -> Any:
    """A CPU tensor as a NumPy view, whose integer arithmetic is several times faster."""
    return tensor.numpy() if tensor.is_cpu else tensor


def ascending(values: Tensor) -> Tensor:
    """Sorted values. NumPy's vectorised sort is up to 30x faster than torch's on the CPU."""
    return torch.from_numpy(np.sort(values.numpy())) if values.is_cpu else values.sort().values


def grouped(keys: Tensor, groups: int, items: Tensor, values: Tensor) -> tuple[Tensor, ...]:
    """Sort stably by `keys`, which must lie in [0, groups).

    Returns the [groups + 1] int32 starts, then the int32 `items` and the `values` in that order.
    """
    if not keys.is_cpu:
        keys, order = keys.int().sort(stable=True)
        bounds = torch.arange(groups + 1, dtype=torch.int32, device=keys.device)
        starts = torch.searchsorted(keys, bounds, out_int32=True)
        return starts, items.int().index_select(0, order), values.index_select(0, order)
    # SciPy's counting sort is 5x faster than torch's sort. Its public form would merge repeats.
    given = (keys.int().numpy(), items.int().numpy(), values.numpy())
    if len(given[0]) and given[0].view(np.uint32).max() >= groups:  # It checks no bounds itself.
        raise IndexError(f"An index is outside [0, {groups}).")
    found = (np.empty(groups + 1, np.int32), *(np.empty(len(a), a.dtype) for a in given[1:]))
    coo_tocsr(groups, 0, len(given[0]), *given, *found)
    return tuple(map(torch.from_numpy, found))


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
    totals = costs.cpu().numpy().cumsum(dtype=np.float64 if costs.is_floating_point() else np.int64)
    start = 0
    while start < len(totals):
        stop = int(totals.searchsorted(totals[start] + totals.dtype.type(budget), "right"))
        yield slice(start, stop)
        start = stop


def top_k(table: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Like `table.topk(k)`, several times faster on long rows.

    The k best values lie in the k groups with the best maxima, and maxima vectorise.
    """
    rows, length = table.shape
    size = int((length / k) ** 0.5)
    if size < 4:
        return table.topk(k)
    groups = length // size
    cube = table[:, : groups * size].unflatten(1, (size, groups))
    # Reducing in the table's own memory order is what vectorises.
    maxima = cube.amax(1) if table.is_contiguous() else cube.permute(1, 2, 0).amax(0).T
    chosen = maxima.topk(k, sorted=False).indices
    members = chosen[:, :, None] + groups * torch.arange(size, device=table.device)
    rest = torch.arange(groups * size, length, device=table.device).expand(rows, -1)
    columns = torch.cat([members.flatten(1), rest], dim=1)
    values, place = table.gather(1, columns).topk(k)
    return values, columns.gather(1, place)


class KeySet:
    """Exact membership in a set of distinct keys from [0, universe), in memory linear in the set.

    A small universe gets a bit for each key. A large one is hashed into a table of flags, and a
    binary search confirms the few queries that pass.
    """

    def __init__(self, sorted_keys: Tensor, universe: int) -> None:
        self.keys = sorted_keys
        self.bits = min(max(16 * len(sorted_keys), 2**16).bit_length(), 29)
        self.exact = universe <= 2 ** max(self.bits + 4, 24)
        if self.exact:
            self.table = sorted_keys.new_zeros(universe // 8 + 1, dtype=torch.uint8)
            self.table.index_add_(0, sorted_keys >> 3, (1 << (sorted_keys & 7)).byte())
        else:
            self.table = sorted_keys.new_zeros(2**self.bits, dtype=torch.bool)
            self.table[self._slots(sorted_keys)] = True

    def _slots(self, keys: Tensor) -> Tensor:
        return (keys * _GOLDEN).bitwise_right_shift_(64 - self.bits).bitwise_and_(2**self.bits - 1)

    def contains(self, keys: Tensor) -> Tensor:
        if self.exact:
            flags = self.table.take(keys >> 3).bitwise_right_shift_(keys.byte().bitwise_and_(7))
            return flags.bitwise_and_(1).view(torch.bool)
        found = self.table.take(self._slots(keys))
        likely = found.nonzero().squeeze(1)
        wanted = keys.take(likely)
        place = torch.searchsorted(self.keys, wanted).clamp_(max=len(self.keys) - 1)
        found[likely] = self.keys.take(place) == wanted
        return found
