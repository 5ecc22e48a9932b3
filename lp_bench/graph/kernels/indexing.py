"""Sorting, selection and ragged ranges on tensors."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lp_bench.graph.kernels import fast_paths


def ascending(values: Tensor) -> Tensor:
    """[n] values, sorted."""
    if values.is_cpu:
        return fast_paths.numpy_sort(values)
    return values.sort().values


def descending_order(values: Tensor) -> Tensor:
    """The places of [n] values, from that of the highest to that of the lowest."""
    if values.is_cpu:
        return fast_paths.numpy_order(-values)
    return values.argsort(descending=True)


def count_at_most(sorted_values: Tensor, queries: Tensor) -> Tensor:
    """For each of the [P] `queries`, how many of the [n] `sorted_values` are no higher."""
    if queries.is_cpu:
        return fast_paths.numpy_search(sorted_values, queries)
    return torch.searchsorted(sorted_values, queries, right=True)


def places_of(mask: Tensor) -> Tensor:
    """The places at which an [n] mask is true."""
    if mask.is_cpu:
        return fast_paths.numpy_places(mask)
    return mask.nonzero().squeeze(1)


def top_k(table: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """[B, N] table -> the [B, k] highest values of each row, best first, and their columns."""
    return fast_paths.two_level_top_k(table, k)


def grouped(
    keys: Tensor, groups: int, items: Tensor, values: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Sort [n] `items` and `values` stably by their [n] `keys`, which must lie in [0, groups).

    Returns the [groups + 1] int32 starts of the groups, the int32 items and the values.
    """
    if keys.is_cpu:
        return fast_paths.counting_sort(keys, groups, items, values)
    return grouped_by_sorting(keys, groups, items, values)


def grouped_by_sorting(
    keys: Tensor, groups: int, items: Tensor, values: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """`grouped` on any device."""
    keys, order = keys.int().sort(stable=True)
    starts = group_starts(keys, groups)
    return starts, items.int().index_select(0, order), values.index_select(0, order)


def offsets(sizes: Tensor) -> Tensor:
    """[n] sizes -> [n + 1] int32 starts."""
    starts = sizes.new_zeros(len(sizes) + 1, dtype=torch.int32)
    torch.cumsum(sizes, 0, dtype=torch.int32, out=starts[1:])
    return starts


def group_starts(sorted_keys: Tensor, groups: int) -> Tensor:
    """[n] ascending keys from [0, groups) -> the [groups + 1] int32 places where each key starts."""
    bounds = torch.arange(groups + 1, dtype=sorted_keys.dtype, device=sorted_keys.device)
    return torch.searchsorted(sorted_keys, bounds, out_int32=True)


def ranges(starts: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Concatenate the [n] ranges [start, start + size). Returns each item's range and its value.

    For example, starts [5, 2] and sizes [2, 1] give the ranges [0, 0, 1] and the values [5, 6, 2].
    """
    owner = torch.repeat_interleave(sizes)
    shifts = starts - offsets(sizes)[:-1]
    values = shifts.index_select(0, owner)
    values += torch.arange(len(owner), dtype=values.dtype, device=values.device)
    return owner, values


def spans(costs: Tensor, budget: float) -> Iterator[slice]:
    """Cut items with [n] `costs` into runs that cost at most `budget`, plus the cost of one item."""
    totals = costs.cumsum(0, dtype=torch.float64)
    start = 0
    while start < len(totals):
        stop = int(torch.searchsorted(totals, totals[start] + budget, right=True))
        yield slice(start, stop)
        start = stop
