"""Chosen entries of powers of a sparse matrix, in bounded memory.

Small graphs multiply dense blocks of columns, which costs N x E and runs near the memory
bandwidth. Large graphs keep rows sparse, which costs only what the rows hold.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.graph.graph import Features, Graph
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.propagation import propagate

DENSE_WORK = 3e10  # Multiply-adds per sweep over the graph up to which dense blocks are used.
BLOCK_CELLS = 2**21
SPARSE_CELLS = 2**23


def sweep_work(graph: Graph) -> int:
    """The multiply-adds that one step from every node costs in dense blocks."""
    return graph.num_nodes * (2 * graph.num_edges + 8 * graph.num_nodes)


def is_small(graph: Graph) -> bool:
    return sweep_work(graph) <= DENSE_WORK


def pruned(mass: scipy.sparse.csr_array, floors: np.ndarray) -> scipy.sparse.csr_array:
    """A copy without the entries that are below their column's floor."""
    mass = mass.copy()
    mass.data[mass.data < floors[mass.indices]] = 0
    mass.eliminate_zeros()
    return mass


def cosines(graph: Graph, nodes: Tensor) -> Tensor:
    """[B] nodes -> the [N, B] cosines between all features and theirs."""
    x = graph.inputs("l2")
    return x @ x[nodes].to_dense().T


def block_width(num_nodes: int) -> int:
    """Columns per dense block: few enough to stay in cache, enough to fill a vector register."""
    return min(max(BLOCK_CELLS // num_nodes // 16, 1) * 16, 256)


def one_hot(nodes: Tensor, num_nodes: int) -> Tensor:
    """[B] nodes -> [N, B] indicator columns."""
    block = torch.zeros(num_nodes, len(nodes), device=nodes.device)
    return block.scatter_(0, nodes.long().unsqueeze(0), 1.0)


def by_source(pairs: Pairs) -> Iterator[tuple[Tensor, Tensor, tuple[Tensor, Tensor]]]:
    """Blocks of first nodes, each with its pairs and their places in an [N, B] block of columns."""
    sources, place = pairs.u.unique(return_inverse=True)
    width = block_width(pairs.num_nodes)
    blocks = sources.split(width)
    pattern, order = Pattern.of(place // width, place, (len(blocks), len(sources)))
    for block, chosen in zip(blocks, order.split(pattern.sizes.tolist()), strict=True):
        yield block, chosen, (pairs.v[chosen], place[chosen] % width)


def from_columns(columns: Callable[[Tensor], Tensor], pairs: Pairs) -> Tensor:
    """Score pairs with a function from [B] nodes to their [N, B] scores against all nodes."""
    scores = torch.empty(len(pairs), device=pairs.u.device)
    for block, chosen, cells in by_source(pairs):
        scores[chosen] = columns(block)[cells]
    return scores


def column_blocks(x: Features) -> Iterator[Tensor]:
    """A matrix as dense blocks of columns."""
    width = block_width(x.shape[0])
    if isinstance(x, Tensor):
        yield from x.split(width, dim=1)
        return
    columns = Csr.of(x.pattern.col, x.pattern.row, x.values, x.shape[::-1])
    for chosen in torch.arange(x.shape[1], device=x.values.device).split(width):
        part, block = columns[chosen], x.values.new_zeros(x.shape[0], len(chosen))
        yield block.index_put_((part.pattern.col, part.pattern.row), part.values)


def reach(graph: Graph, steps: int, sizes: Tensor | None = None) -> Tensor:
    """[N] upper bounds on the entries in each row of Ãˡ M, where M's rows have `sizes`."""
    bound = torch.ones(graph.num_nodes, device=graph.device) if sizes is None else sizes.float()
    bound = bound.unsqueeze(1)
    for _ in range(steps):
        bound = (bound + graph.adjacency @ bound).clamp_(
            max=max(graph.num_nodes, bound.max().item())
        )
    return bound.squeeze(1)


def sparse_dots(
    left: Callable[[np.ndarray], scipy.sparse.csr_array],
    right: Callable[[np.ndarray], scipy.sparse.csr_array],
    costs: Tensor,
    pairs: Tensor,
) -> Tensor:
    """<left(u), right(v)> for functions from nodes to sparse rows, which hold `costs` per pair."""
    scores = []
    for span in spans(costs, SPARSE_CELLS):
        (u, u_place), (v, v_place) = (
            np.unique(end, return_inverse=True) for end in pairs[:, span].cpu().numpy()
        )
        scores.append(left(u)[u_place].multiply(right(v)[v_place]).sum(axis=1))
    return torch.from_numpy(np.concatenate(scores)).float().to(pairs.device)


def propagated_dots(graph: Graph, matrix: Csr, x: Csr, steps: int, pairs: Pairs) -> Tensor:
    """<z_u, z_v> for Z = Sˡ X, exactly, without ever holding Z."""
    if x.shape[1] * (matrix.nnz + 8 * graph.num_nodes) <= DENSE_WORK:
        return reduce(add, (pairs.dot(propagate(matrix, b, steps)) for b in column_blocks(x)))
    step, features = matrix.to_scipy(), x.to_scipy()

    def rows(nodes: np.ndarray) -> scipy.sparse.csr_array:
        if not steps:
            return features[nodes]
        walked = step[nodes]
        for _ in range(steps - 1):
            walked = walked @ step
        return walked if graph.features is None else walked @ features

    costs = reach(graph, steps, x.pattern.sizes)[pairs.index].sum(0)
    return sparse_dots(rows, rows, costs, pairs.index)
