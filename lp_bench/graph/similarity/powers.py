"""Chosen entries of powers of a sparse matrix, in bounded memory.

Small graphs multiply dense blocks of columns, which costs N x E and runs near the memory
bandwidth. Large graphs keep rows sparse, which costs only what the rows hold.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import torch
from torch import Tensor

from lp_bench.graph.graph import Direction, Features, Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.kernels.sparse_algebra import product, row_dots
from lp_bench.graph.propagation import propagate
from lp_bench.graph.similarity.sparse_rows import ENTRY_BYTES

#: A graph is small if one step from every node costs at most this many multiply-adds.
DENSE_WORK = 3e10
#: The entries of the sparse rows that a CPU holds at one time.
SPARSE_CELLS = 2**23

_ROW_WORK = 8  # A row of a dense product costs as much as this many entries, even when it is empty.
_BLOCK_CELLS = 2**21  # A dense block of this size stays in cache.
_REGISTER_WIDTH = 16  # Floats in a vector register.
_WIDEST_BLOCK = 256
_CELL_BYTES = 32  # Several blocks are alive at once.
_CPU = torch.device("cpu")

#: A function from [B] nodes to their sparse [B, D] rows.
SparseRows = Callable[[Tensor], Csr]


def step_work(graph: Graph) -> int:
    """The multiply-adds that one step costs for one column of a dense block."""
    return 2 * graph.num_edges + _ROW_WORK * graph.num_nodes


def sweep_work(graph: Graph) -> int:
    """The multiply-adds that one step from every node costs in dense blocks."""
    return graph.num_nodes * step_work(graph)


def is_small(graph: Graph) -> bool:
    """Whether many steps from every node are affordable."""
    return sweep_work(graph) <= DENSE_WORK


# Dense blocks of columns.


def block_width(num_nodes: int, device: torch.device = _CPU) -> int:
    """Columns per dense block. On a CPU they stay in cache, and fill a whole number of registers."""
    registers = max(_BLOCK_CELLS // num_nodes // _REGISTER_WIDTH, 1)
    on_cpu = min(registers * _REGISTER_WIDTH, _WIDEST_BLOCK)
    return items_at_once(device, on_cpu, _CELL_BYTES * num_nodes)


def one_hot(nodes: Tensor, num_nodes: int) -> Tensor:
    """[B] nodes -> [N, B] indicator columns."""
    block = torch.zeros(num_nodes, len(nodes), device=nodes.device)
    return block.scatter_(0, nodes.long().unsqueeze(0), 1.0)


def cosines(graph: Graph, nodes: Tensor) -> Tensor:
    """[B] nodes -> the [N, B] cosines between all features and theirs."""
    x = graph.inputs("l2")
    return x @ x[nodes].to_dense().T


def by_source(
    pairs: Pairs, width: int | None = None
) -> Iterator[tuple[Tensor, Tensor, tuple[Tensor, Tensor]]]:
    """Group pairs by their first nodes, which come in blocks of `width`.

    Yields a block's [B] nodes, the [Q] places of its pairs in `pairs`, and the [Q] rows and [Q]
    columns that these pairs have in an [N, B] table.
    """
    width = width or block_width(pairs.num_nodes, pairs.index.device)
    sources, source_number = pairs.u.unique(return_inverse=True)
    blocks = sources.split(width)
    grouping, order = Pattern.of(source_number // width, source_number, (len(blocks), len(sources)))
    for block, places in zip(blocks, order.split(grouping.sizes.tolist()), strict=True):
        yield block, places, (pairs.v[places], source_number[places] % width)


def from_columns(columns: Callable[[Tensor], Tensor], pairs: Pairs) -> Tensor:
    """[P] scores, from a function that takes [B] nodes to their [N, B] scores against all nodes."""
    scores = torch.empty(len(pairs), device=pairs.u.device)
    for block, places, cells in by_source(pairs):
        scores[places] = columns(block)[cells]
    return scores


def column_blocks(x: Features) -> Iterator[Tensor]:
    """A dense or sparse [N, F] matrix as dense [N, B] blocks."""
    num_rows, num_columns = x.shape
    width = block_width(num_rows, x.device)
    if isinstance(x, Tensor):
        yield from x.split(width, dim=1)
        return
    transposed = x.transposed()
    for columns in torch.arange(num_columns, device=x.values.device).split(width):
        part = transposed[columns]
        block = x.values.new_zeros(num_rows, len(columns))
        yield block.index_put_((part.pattern.col, part.pattern.row), part.values)


# Sparse rows.


def sparse_cells(device: torch.device) -> int:
    """The entries of the sparse rows that are held at one time."""
    return items_at_once(device, SPARSE_CELLS, ENTRY_BYTES)


def one_hot_rows(nodes: Tensor, num_nodes: int, value: float = 1.0) -> Csr:
    """[B] nodes -> [B, N] sparse rows, each with `value` at its node."""
    starts = torch.arange(len(nodes) + 1, dtype=torch.int32, device=nodes.device)
    values = torch.full((len(nodes),), value, dtype=torch.float32, device=nodes.device)
    return Csr(Pattern(starts, nodes.int(), (len(nodes), num_nodes)), values)


def adjacency_of(graph: Graph, direction: Direction) -> Csr:
    """The unweighted matrix whose row u holds the nodes one step from u in this direction."""
    if direction == "both":
        return graph.adjacency
    return graph.out_adjacency if direction == "out" else graph.in_adjacency


def reach(
    graph: Graph, steps: int, sizes: Tensor | None = None, direction: Direction = "both"
) -> Tensor:
    """[N] upper bounds on the nodes within `steps` of each node.

    With the [N] row `sizes` of a sparse matrix M, they bound the rows of (A + I)ˡ M instead.
    """
    bound = torch.ones(graph.num_nodes, device=graph.device) if sizes is None else sizes.float()
    ceiling = max(graph.num_nodes, float(bound.max()))
    column = bound.unsqueeze(1)
    adjacency = adjacency_of(graph, direction)
    for _ in range(steps):
        column = (column + adjacency @ column).clamp_(max=ceiling)
    return column.squeeze(1)


def sparse_dots(
    left: SparseRows | Csr, right: SparseRows | Csr, costs: Tensor, pairs: Tensor
) -> Tensor:
    """[2, P] pairs -> [P] inner products <left(u), right(v)>. The rows hold [P] `costs` entries."""
    scores = torch.empty(pairs.shape[1], device=pairs.device)
    for span in spans(costs, sparse_cells(pairs.device)):
        u, v = pairs[:, span]
        scores[span] = row_dots(*_rows_of(left, u), *_rows_of(right, v))
    return scores


def _rows_of(rows: SparseRows | Csr, nodes: Tensor) -> tuple[Csr, Tensor]:
    """A matrix that holds each node's row once, and the [B] places of the `nodes` in it."""
    if isinstance(rows, Csr):
        return rows, nodes
    distinct, places = nodes.unique(return_inverse=True)
    return rows(distinct), places


def propagated_dots(graph: Graph, matrix: Csr, x: Csr, steps: int, pairs: Pairs) -> Tensor:
    """[P] inner products <z_u, z_v> for Z = Sˡ X, exactly, without ever holding Z."""
    if _blocks_are_cheap(graph, matrix, x):
        scores = torch.zeros(len(pairs), device=pairs.u.device)
        for block in column_blocks(x):
            scores = scores + pairs.dot(propagate(matrix, block, steps))
        return scores

    rows = _propagated_rows(graph, [matrix] * steps, x)
    row_sizes = reach(graph, steps, x.pattern.sizes)
    return sparse_dots(rows, rows, row_sizes[pairs.u] + row_sizes[pairs.v], pairs.index)


def directed_dots(
    graph: Graph, shared: Csr, last: Sequence[Csr], x: Csr, steps: int, pairs: Pairs
) -> Tensor:
    """[P] inner products <(L₁ Z)_u, (L₂ Z)_v> for Z = Sˡ X, without ever holding Z.

    S is `shared`, and L₁ and L₂ are the two matrices in `last`.
    """
    source_step, target_step = last
    if _blocks_are_cheap(graph, shared, x):
        scores = torch.zeros(len(pairs), device=pairs.u.device)
        for block in column_blocks(x):
            z = propagate(shared, block, steps)
            scores = scores + pairs.cross(source_step @ z, target_step @ z)
        return scores

    source_rows = _propagated_rows(graph, [source_step] + [shared] * steps, x)
    target_rows = _propagated_rows(graph, [target_step] + [shared] * steps, x)
    shared_sizes = reach(graph, steps, x.pattern.sizes)
    source_sizes = reach(graph, 1, shared_sizes, "out")
    target_sizes = reach(graph, 1, shared_sizes, "in")
    costs = source_sizes[pairs.u] + target_sizes[pairs.v]
    return sparse_dots(source_rows, target_rows, costs, pairs.index)


def _blocks_are_cheap(graph: Graph, matrix: Csr, x: Csr) -> bool:
    return x.shape[1] * (matrix.nnz + _ROW_WORK * graph.num_nodes) <= DENSE_WORK


def _propagated_rows(graph: Graph, matrices: list[Csr], x: Csr) -> SparseRows:
    """The rows of the product of the `matrices` and X."""
    factors = list(matrices)
    if graph.features is not None or not factors:  # Without features, X is the identity.
        factors.append(x)

    def rows(nodes: Tensor) -> Csr:
        return reduce(product, factors[1:], factors[0][nodes])

    return rows
