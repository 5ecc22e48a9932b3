"""Each node's most similar nodes, judged by the neighbours that they share."""

from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.growth import growth_of
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.similarity.sparse_rows import (
    ENTRY_BYTES,
    heaviest,
    heaviest_of_product,
    sorted_table,
    zero_at_own_node,
)

#: A walk leaves a hub only towards this many of its neighbours, those of the lowest degree.
HUB_LIMIT = 1024
_NODES_AT_ONCE = 2**14
_WORD_BITS = 64


def degree_scaled(graph: Graph, row_power: float, column_power: float) -> Csr:
    """A without weights, with entry (u, v) divided by dᵤ^row_power dᵥ^column_power."""
    degrees = graph.degrees.clamp(min=1).float()
    column_factors = (degrees**-column_power).index_select(0, graph.adjacency.pattern.col)
    return graph.adjacency.with_values(column_factors).scale_rows(degrees**-row_power)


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
        row_of[growth.changed] = torch.arange(added, device=graph.device)
        renumbered = growth.numbers.int().index_select(0, earlier.nodes.flatten())
        nodes = torch.cat([renewed.nodes[:added], renumbered.view_as(earlier.nodes)])
        similarities = torch.cat([renewed.similarities[:added], earlier.similarities])
        return SimilarNodes(row_of, nodes, similarities)

    return graph.memo(("similar", count, discount), make)


def _most_similar_of(graph: Graph, chosen: Tensor, count: int, discount: float) -> SimilarNodes:
    """The table with rows for the `chosen` nodes only."""
    outward = degree_scaled(graph, 0.5, discount)
    onward = heaviest(degree_scaled(graph, 0, 0.5), HUB_LIMIT)
    nodes = chosen.new_zeros(len(chosen) + 1, count, dtype=torch.int32)
    similarities = torch.zeros_like(nodes, dtype=torch.float32)
    size = items_at_once(graph.device, _NODES_AT_ONCE, ENTRY_BYTES * count)
    for start in range(0, len(chosen), size):
        block = chosen[start : start + size]
        rows = heaviest_of_product(outward[block], onward, count + 1)
        span = slice(start, start + len(block))
        similarities[span], nodes[span] = sorted_table(zero_at_own_node(rows, block), count)
    row_of = torch.full((graph.num_nodes,), len(chosen), device=graph.device)
    row_of[chosen] = torch.arange(len(chosen), device=graph.device)
    return SimilarNodes(row_of, nodes, similarities)


def are_neighbours(graph: Graph, nodes: Tensor, others: Tensor) -> Tensor:
    """[P] sorted nodes and [P, K] int32 others -> [P, K] whether each is its node's neighbour."""
    if nodes.is_cpu:
        return _are_marked(graph.adjacency.pattern, nodes, others)
    keys = nodes.long()[:, None] * graph.num_nodes + others
    return graph.arcs.contains(keys.flatten()).view_as(others)


def _are_marked(pattern: Pattern, nodes: Tensor, others: Tensor) -> Tensor:
    """`are_neighbours` within a CPU's cache, in more steps than would suit a GPU.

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
