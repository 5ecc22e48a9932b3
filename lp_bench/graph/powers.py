"""Chosen entries of powers of a sparse matrix, in bounded memory.

Small graphs multiply dense blocks of columns, which costs N x E and runs near the memory
bandwidth. Large graphs keep rows sparse, which costs only what the rows hold.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.indexing import spans
from lp_bench.graph.pairs import Pairs
from lp_bench.graph.propagation import propagate
from lp_bench.graph.sparse import Csr

DENSE_WORK = 3e10  # Multiply-adds per sweep over the graph up to which dense blocks are used.
BLOCK_CELLS = 2**21
SPARSE_CELLS = 2**23


def is_small(graph: Graph) -> bool:
    return graph.num_nodes * (2 * graph.num_edges + 8 * graph.num_nodes) <= DENSE_WORK


def block_width(num_nodes: int) -> int:
    """Columns per dense block: few enough to stay in cache, enough to fill a vector register."""
    return min(max(BLOCK_CELLS // num_nodes // 16, 1) * 16, 256)


def one_hot(nodes: Tensor, num_nodes: int) -> Tensor:
    """[B] nodes -> [N, B] indicator columns."""
    block = torch.zeros(num_nodes, len(nodes), device=nodes.device)
    return block.scatter_(0, nodes.long().unsqueeze(0), 1.0)


def from_columns(columns: Callable[[Tensor], Tensor], pairs: Pairs) -> Tensor:
    """Score pairs with a function from [B] nodes to their [N, B] scores against all nodes."""
    sources, place = pairs.u.unique(return_inverse=True)
    order, width = place.argsort(), block_width(pairs.num_nodes)
    sizes = torch.bincount(place // width).tolist()
    scores = torch.empty(len(pairs), device=sources.device)
    for block, chosen in zip(sources.split(width), order.split(sizes), strict=True):
        scores[chosen] = columns(block)[pairs.v[chosen], place[chosen] % width]
    return scores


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
    features = x.to_scipy()
    if x.shape[1] * (matrix.nnz + 8 * graph.num_nodes) <= DENSE_WORK:
        columns, width = features.tocsc(), block_width(graph.num_nodes)
        scores = torch.zeros(len(pairs), device=graph.device)
        for start in range(0, x.shape[1], width):
            block = torch.from_numpy(columns[:, start : start + width].toarray(order="C"))
            scores += pairs.dot(propagate(matrix, block.to(graph.device), steps))
        return scores
    step = matrix.to_scipy()

    def rows(nodes: np.ndarray) -> scipy.sparse.csr_array:
        if not steps:
            return features[nodes]
        walked = step[nodes]
        for _ in range(steps - 1):
            walked = walked @ step
        return walked if graph.features is None else walked @ features

    costs = reach(graph, steps, x.pattern.sizes)[pairs.index].sum(0)
    return sparse_dots(rows, rows, costs, pairs.index)
