"""Products of sparse rows that keep only their heaviest entries, so that each row's cost is bounded.

Every function treats each row by itself, so a row's result never depends on the other rows.
"""

import torch
from torch import Tensor

from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import ascending, spans
from lp_bench.graph.kernels.sparse import Csr, stacked
from lp_bench.graph.kernels.sparse_algebra import product, terms_of_product

#: The working memory for an entry of a sparse row, while it is multiplied, sorted or selected.
ENTRY_BYTES = 96
_ENTRIES_AT_ONCE = 2**19
_TIE_BITS = 2**12 - 1  # The lowest bits of a float32, which hold under 0.05% of its value.
_MAGNITUDE_BITS = 2**31 - 1 - _TIE_BITS  # The others, without the sign.


def heaviest(rows: Csr, count: int, ties: Tensor | None = None) -> Csr:
    """The `count` entries of largest magnitude in each row of a float32 matrix.

    Among nearly equal entries the int32 `ties`, one for each entry, decide. By default they are
    the places in the row. A row keeps a few more entries where that leaves a tie.
    """
    pattern = rows.pattern
    if _longest_row(rows) <= count:
        return rows
    if ties is None:
        ties = _places_in_row(rows)
    # Magnitudes sort as their bits do. With the row number in the upper half of a key, one
    # sort of all keys sorts each row, many times faster than sorting by two keys.
    row_numbers = torch.arange(rows.shape[0], device=rows.device)
    ranks = (rows.values.view(torch.int32) & _MAGNITUDE_BITS).bitwise_or_(ties & _TIE_BITS)
    keys = pattern.per_entry(row_numbers << 32).bitwise_or_(ranks)
    lightest_kept = torch.maximum(pattern.ptr[1:] - count, pattern.ptr[:-1])
    cutoffs = ascending(keys).index_select(0, lightest_kept.clamp_(max=rows.nnz - 1))
    lowest_ranks = (cutoffs % 2**32).int()
    return rows.only(ranks >= pattern.per_entry(lowest_ranks))


def heaviest_of_product(left: Csr, right: Csr, count: int) -> Csr:
    """`heaviest(product(left, right), count)`, without ever holding the whole product."""
    if not left.shape[0]:
        return product(left, right)
    costs = terms_of_product(left, right).clamp_(max=right.shape[1])
    blocks = spans(costs, product_budget(right))
    return stacked([heaviest(product(left.rows(block), right), count) for block in blocks])


def product_budget(right: Csr) -> int:
    """How many entries of a product with this matrix to hold at once."""
    # Each SciPy product first clears an array as long as a row, which larger blocks pay for.
    return items_at_once(right.device, max(_ENTRIES_AT_ONCE, right.shape[1]), ENTRY_BYTES)


def sorted_table(rows: Csr, width: int) -> tuple[Tensor, Tensor]:
    """The [B, width] largest values of short sparse rows and their columns, padded with zeros."""
    shape = (rows.shape[0], max(width, _longest_row(rows)))
    row_starts = torch.arange(shape[0], device=rows.device) * shape[1]
    cells = rows.pattern.per_entry(row_starts).add_(_places_in_row(rows))
    values = rows.values.new_zeros(shape).put_(cells, rows.values)
    columns = rows.pattern.col.new_zeros(shape).put_(cells, rows.pattern.col)
    ordered, order = values.sort(descending=True, stable=True)
    return ordered[:, :width], columns.gather(1, order[:, :width])


def zero_at_own_node(rows: Csr, nodes: Tensor) -> Csr:
    """The [B, N] rows of [B] `nodes`, with 0 as each node's value for itself."""
    is_own = rows.pattern.col == rows.pattern.per_entry(nodes.int())
    return rows.with_values(rows.values.masked_fill(is_own, 0))


def _longest_row(rows: Csr) -> int:
    return int(rows.pattern.sizes.max()) if rows.nnz else 0


def _places_in_row(rows: Csr) -> Tensor:
    """[nnz] 0 for the first entry of each row, 1 for the second, and so on."""
    places = torch.arange(rows.nnz, dtype=torch.int32, device=rows.device)
    return places.sub_(rows.pattern.per_entry(rows.pattern.ptr[:-1]))
