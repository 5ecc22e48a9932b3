"""Each node's most similar nodes, judged by the neighbours that they share."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.growth import growth_of
from lp_bench.graph.kernels.sparse import Pattern
from lp_bench.graph.similarity.sparse_rows import heaviest, heaviest_of_product

#: A walk leaves a hub only towards this many of its neighbours, those of the lowest degree.
HUB_LIMIT = 1024
_NODES_AT_ONCE = 2**14
_WORD_BITS = 64


def degree_scaled(graph: Graph, row_power: float, column_power: float) -> csr_array:
    """A without weights, on the host, with entry (u, v) divided by dᵤ^row_power dᵥ^column_power."""
    matrix = graph.adjacency.to_scipy()
    sizes = np.diff(matrix.indptr)
    degrees = sizes.clip(min=1).astype(np.float32)
    values = np.repeat(degrees**-row_power, sizes) * (degrees**-column_power).take(matrix.indices)
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


class SimilarNodes(NamedTuple):
    """For each linked node, up to K `nodes` and their `similarities`, most similar first.

    Both are [linked nodes + 1, K], padded with a similarity of 0. `row_of` is [N], and gives the
    last row, which is empty, for a node without edges.
    """

    row_of: Tensor
    nodes: Tensor
    similarities: Tensor


def most_similar(graph: Graph, count: int, discount: float) -> SimilarNodes:
    """The `count` nodes w with the highest Σ_z d_z^-discount / √(dᵤ d_w), over z in N(u) ∩ N(w).

    Without a discount that is the cosine between rows of A. The cost is O(E x HUB_LIMIT) at most.
    """
    return _most_similar_of(graph, graph.degrees.nonzero().squeeze(1), count, discount)


def shared_similar(graph: Graph, count: int, discount: float) -> SimilarNodes:
    """`most_similar`, computed once. A graph that grew a little renews the changed nodes' rows."""

    def make() -> SimilarNodes:
        growth = growth_of(graph)
        if growth is None:
            return most_similar(graph, count, discount)
        earlier = shared_similar(growth.earlier, count, discount)
        renewed = _most_similar_of(graph, growth.changed, count, discount)
        # The renewed rows come first, so that the empty row stays the last.
        added = len(growth.changed)
        row_of = growth.spread(earlier.row_of, fill=len(earlier.nodes) - 1) + added
        row_of[growth.changed] = torch.arange(added)
        renumbered = growth.numbers.int().index_select(0, earlier.nodes.flatten())
        nodes = torch.cat([renewed.nodes[:added], renumbered.view_as(earlier.nodes)])
        similarities = torch.cat([renewed.similarities[:added], earlier.similarities])
        return SimilarNodes(row_of, nodes, similarities)

    return graph.memo(("similar", count, discount), make)


def _most_similar_of(graph: Graph, chosen: Tensor, count: int, discount: float) -> SimilarNodes:
    """The table with rows for the `chosen` nodes only."""
    outward = degree_scaled(graph, 0.5, discount)
    onward = heaviest(degree_scaled(graph, 0, 0.5), HUB_LIMIT)
    linked = chosen.cpu().numpy()
    nodes = torch.zeros(len(linked) + 1, count, dtype=torch.int32)
    similarities = torch.zeros(len(linked) + 1, count, dtype=torch.float32)
    for start in range(0, len(linked), _NODES_AT_ONCE):
        block = linked[start : start + _NODES_AT_ONCE]
        rows = heaviest_of_product(outward[block], onward, count + 1)
        rows.data[rows.indices == np.repeat(block, np.diff(rows.indptr))] = 0  # The node itself.
        span = slice(start, start + len(block))
        similarities[span], nodes[span] = sorted_table(rows, count)
    row_of = torch.full((graph.num_nodes,), len(linked))
    row_of[linked] = torch.arange(len(linked))
    return SimilarNodes(*(part.to(graph.device) for part in (row_of, nodes, similarities)))


def sorted_table(rows: csr_array, width: int) -> tuple[Tensor, Tensor]:
    """The [B, width] largest values of short sparse rows and their columns, padded with zeros."""
    sizes = np.diff(rows.indptr)
    filled = np.arange(max(width, sizes.max(initial=0))) < sizes[:, None]
    values = np.zeros(filled.shape, np.float32)
    columns = np.zeros(filled.shape, np.int32)
    values[filled] = rows.data
    columns[filled] = rows.indices
    ordered, order = torch.from_numpy(values).sort(descending=True, stable=True)
    return ordered[:, :width], torch.from_numpy(columns).gather(1, order[:, :width])


def are_neighbours(pattern: Pattern, nodes: Tensor, others: Tensor) -> Tensor:
    """[P] sorted nodes and [P, K] int32 others -> [P, K] whether each is in its node's row.

    Up to 64 different nodes at a time mark their neighbours in a table of one word per node, each
    with a bit of its own. A lookup then costs the same for a hub as for a leaf.
    """
    distinct, place = nodes.unique_consecutive(return_inverse=True)
    bits = 1 << (torch.arange(len(distinct), device=nodes.device) % _WORD_BITS)
    owner, entry = pattern.entries(distinct)
    neighbours = pattern.col.index_select(0, entry).long()
    neighbour_bits = bits.index_select(0, owner)
    pair_bits = bits.take(place)[:, None]

    firsts = torch.arange(0, len(distinct) + _WORD_BITS, _WORD_BITS, device=nodes.device)
    entry_bounds = torch.searchsorted(owner, firsts).tolist()
    pair_bounds = torch.searchsorted(place, firsts).tolist()
    words = bits.new_zeros(pattern.shape[1])
    found = torch.empty_like(others, dtype=torch.bool)
    for group in range(len(firsts) - 1):
        entries = slice(entry_bounds[group], entry_bounds[group + 1])
        pairs = slice(pair_bounds[group], pair_bounds[group + 1])
        words.index_add_(0, neighbours[entries], neighbour_bits[entries])
        looked_up = words.index_select(0, others[pairs].flatten()).view(-1, others.shape[1])
        found[pairs] = looked_up.bitwise_and_(pair_bits[pairs])
        words.index_fill_(0, neighbours[entries], 0)
    return found
