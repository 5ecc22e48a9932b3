"""Operations between sparse matrices, on the device that holds them.

On the CPU, SciPy's loops are several times as fast as the sorting that a GPU does well. So each
function here hands CPU matrices to SciPy, without a copy, and their callers need not know.
No matrix may repeat an entry.
"""

import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import group_starts, spans
from lp_bench.graph.kernels.sparse import Csr, Pattern, stacked

_FEWEST_TERMS_AT_ONCE = 2**20
_TERM_BYTES = 96


def product(left: Csr, right: Csr) -> Csr:
    """[R, K] times [K, C]. Each row lists its columns from the last that it reached to the first.

    That order is SciPy's. It is the same on every device, because it breaks ties in `heaviest`.
    """
    if left.values.is_cpu:
        return _shared(left.to_scipy() @ right.to_scipy())
    if not left.shape[0]:
        return _from_keys(_keys(left), left.values, (0, right.shape[1]))
    budget = items_at_once(left.device, _FEWEST_TERMS_AT_ONCE, _TERM_BYTES)
    blocks = spans(terms_of_product(left, right), budget)
    return stacked([_product_by_sorting(left.rows(block), right) for block in blocks])


def terms_of_product(left: Csr, right: Csr) -> Tensor:
    """[R] how many multiplications each row of the product takes."""
    per_entry = right.pattern.sizes.index_select(0, left.pattern.col)
    so_far = torch.cat([per_entry.new_zeros(1, dtype=torch.int64), per_entry.cumsum(0)])
    return so_far.index_select(0, left.pattern.ptr).diff()


def _product_by_sorting(left: Csr, right: Csr) -> Csr:
    """List every term, and add up those of each cell."""
    shape = (left.shape[0], right.shape[1])
    left_entry, right_entry = right.pattern.entries(left.pattern.col)
    keys = left.pattern.row[left_entry].long() * shape[1] + right.pattern.col[right_entry]
    terms = left.values[left_entry] * right.values[right_entry]
    cells, sums, first_terms = _merged(keys, terms)
    order = (cells // shape[1] * len(terms) - first_terms).argsort()
    matrix = _from_keys(cells[order], sums[order], shape)
    return matrix.only(matrix.values != 0)


def added(first: Csr, second: Csr) -> Csr:
    """The sum of two [R, C] matrices, without the entries that are 0. Sorted rows stay sorted."""
    if first.values.is_cpu:
        return _shared(first.to_scipy() + second.to_scipy())
    keys = torch.cat([_keys(first), _keys(second)])
    cells, sums, _ = _merged(keys, torch.cat([first.values, second.values]))
    return _from_keys(cells, sums, first.shape).only(sums != 0)


def sorted_rows(matrix: Csr) -> Csr:
    """The same matrix with the columns of each row in ascending order."""
    if matrix.values.is_cpu:
        return _shared(matrix.to_scipy().sorted_indices())
    keys, order = _keys(matrix).sort()
    return _from_keys(keys, matrix.values[order], matrix.shape)


def entries_at(matrix: Csr, rows: Tensor, columns: Tensor) -> Tensor:
    """The [P] values at these [P] rows and columns, and 0 where the matrix has none."""
    if not matrix.nnz or not len(rows):
        return matrix.values.new_zeros(len(rows))
    if matrix.values.is_cpu:
        # SciPy cannot index with arrays whose memory belongs to torch.
        return torch.from_numpy(matrix.to_scipy()[rows.numpy().copy(), columns.numpy().copy()])
    keys, order = _keys(matrix).sort()
    wanted = rows.long() * matrix.shape[1] + columns
    places = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
    return torch.where(keys[places] == wanted, matrix.values[order[places]], 0)


def row_dots(left: Csr, left_rows: Tensor, right: Csr, right_rows: Tensor) -> Tensor:
    """The [P] inner products of the rows `left[left_rows]` with `right[right_rows]`."""
    if left.values.is_cpu:
        first = left.to_scipy()[left_rows.numpy()]
        second = right.to_scipy()[right_rows.numpy()]
        return torch.from_numpy(first.multiply(second).sum(axis=1))
    chosen = left[left_rows]
    partners = entries_at(right[right_rows], chosen.pattern.row, chosen.pattern.col)
    return chosen.with_values(chosen.values * partners).row_sums()


def component_labels(adjacency: Csr) -> Tensor:
    """[N] numbers below N, equal for the nodes that a symmetric [N, N] matrix connects."""
    if adjacency.values.is_cpu:
        # Asking for strong components spares SciPy the transpose.
        _, found = connected_components(adjacency.to_scipy(), connection="strong")
        return torch.from_numpy(found).long()
    # Each node points to a lower one of its component, until all point to the lowest
    # (Shiloach and Vishkin, 1982).
    labels = torch.arange(adjacency.shape[0], device=adjacency.device)
    while True:
        own = labels[adjacency.pattern.row]
        neighbours = labels[adjacency.pattern.col]
        hooked = labels.scatter_reduce(0, own, neighbours, "amin")
        shortened = hooked[hooked]
        if torch.equal(shortened, labels):
            return labels
        labels = shortened


def _shared(matrix: csr_array) -> Csr:
    """A `Csr` on the memory of a SciPy matrix."""
    ptr = torch.from_numpy(matrix.indptr).int()
    col = torch.from_numpy(matrix.indices).int()
    return Csr(Pattern(ptr, col, matrix.shape), torch.from_numpy(matrix.data))


def _keys(matrix: Csr) -> Tensor:
    """The number row x C + column of each entry."""
    return matrix.pattern.row.long() * matrix.shape[1] + matrix.pattern.col


def _from_keys(keys: Tensor, values: Tensor, shape: tuple[int, int]) -> Csr:
    """The matrix with these [n] entries, which come row by row."""
    ptr = group_starts(keys // shape[1], shape[0])
    return Csr(Pattern(ptr, (keys % shape[1]).int(), shape), values)


def _merged(keys: Tensor, terms: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct keys in ascending order, the sum of each one's terms, and its first place."""
    ordered, order = keys.sort(stable=True)
    distinct = ordered.unique_consecutive()
    starts = torch.searchsorted(ordered, distinct, out_int32=True)
    ptr = torch.cat([starts, starts.new_full((1,), len(keys))])
    # Unlike `index_add_` on a GPU, this adds in a fixed order, so equal rows get equal sums.
    by_key = Csr(Pattern(ptr, torch.zeros_like(order).int(), (len(distinct), 1)), terms[order])
    return distinct, by_key.row_sums(), order[starts]
