"""Where the neighbourhoods of two nodes overlap."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lp_bench.graph.graph import Direction, Graph
from lp_bench.graph.kernels.indexing import offsets, ranges, spans
from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.similarity.powers import adjacency_of

# The work is done in passes of these sizes, so that the index arrays stay in cache.
_PAIRS_PER_PASS = 2**17
_LOOKUPS_PER_PASS = 2**19
_SIGNATURE_BITS = 64
_BELOW_ONE = 0.999  # A shift of 1, which rounding could give, would step past the last neighbour.


def may_overlap(
    graph: Graph, pairs: Tensor, of_source: Direction = "both", of_target: Direction = "both"
) -> Tensor:
    """[2, P] pairs -> the places of those whose neighbours in these directions may overlap.

    On a sparse graph few remain, and the test costs far less than looking neighbours up.
    """
    sources = graph.memo(("signatures", of_source), lambda: _signatures(graph, of_source))
    targets = graph.memo(("signatures", of_target), lambda: _signatures(graph, of_target))
    share_a_bit = []
    for u, v in pairs.split(_PAIRS_PER_PASS, dim=1):
        share_a_bit.append(sources.take(u).bitwise_and_(targets.take(v)).bool())
    return torch.cat(share_a_bit).nonzero().squeeze(1)


def _signatures(graph: Graph, direction: Direction) -> Tensor:
    """[N] words of 64 bits, in which each neighbour sets the bit that its number chooses."""
    pattern = adjacency_of(graph, direction).pattern
    flags = torch.zeros(graph.num_nodes, _SIGNATURE_BITS, dtype=torch.uint8, device=graph.device)
    flags[pattern.row, pattern.col & (_SIGNATURE_BITS - 1)] = 1
    # Read as int64, a row is 8 words with a flag in the lowest bit of each byte. Shifting word i
    # by i bits gives every flag a bit of its own, so the sum packs them.
    words = flags.view(torch.int64)
    return (words << torch.arange(words.shape[1], device=graph.device)).sum(1)


def common_neighbours(graph: Graph, pairs: Tensor) -> Csr:
    """[2, P] pairs -> a [P, N] indicator matrix. A pair costs its smaller degree: hubs are cheap."""
    nothing = torch.empty(0, dtype=torch.int32, device=graph.device)
    counts = [nothing]
    neighbours = [nothing]
    for pass_counts, pass_neighbours in _common_by_pass(graph, pairs):
        counts.append(pass_counts)
        neighbours.append(pass_neighbours)
    return _indicator(graph, torch.cat(counts), torch.cat(neighbours))


def common_neighbour_sums(graph: Graph, pairs: Tensor, weights: Tensor) -> Tensor:
    """[2, P] pairs -> [P] sums of their common neighbours' [N] `weights`, in bounded memory."""
    sums = [weights.new_empty(0, 1)]
    for counts, neighbours in _common_by_pass(graph, pairs):
        sums.append(_indicator(graph, counts, neighbours) @ weights.unsqueeze(1))
    return torch.cat(sums).squeeze(1)


def two_step_sums(graph: Graph, pairs: Tensor, weights: Tensor) -> Tensor:
    """`common_neighbour_sums` over only those w that lie on a walk u → w → v."""
    if not graph.space.directed:
        return common_neighbour_sums(graph, pairs, weights)
    is_cheaper = graph.out_degrees[pairs[0]] <= graph.in_degrees[pairs[1]]
    sums = weights.new_empty(pairs.shape[1])
    sums[is_cheaper] = _two_steps_from(graph, "out", pairs[:, is_cheaper], weights)
    sums[~is_cheaper] = _two_steps_from(graph, "in", pairs[:, ~is_cheaper].flip(0), weights)
    return sums


def _two_steps_from(graph: Graph, direction: Direction, pairs: Tensor, weights: Tensor) -> Tensor:
    """[P] sums over the walks that reach each pair's second node from its first, in `direction`."""
    adjacency = adjacency_of(graph, direction)
    starts, ends = pairs
    sums = [weights.new_empty(0, 1)]
    for span in spans(adjacency.pattern.sizes[starts], _LOOKUPS_PER_PASS):
        first_steps = adjacency[starts[span]]
        second_steps = torch.stack([first_steps.pattern.col, ends[span][first_steps.pattern.row]])
        if direction == "in":
            second_steps = second_steps.flip(0)
        on_walks = first_steps.with_values(graph.has_edges(second_steps).float())
        sums.append(on_walks @ weights.unsqueeze(1))
    return torch.cat(sums).squeeze(1)


def _indicator(graph: Graph, counts: Tensor, neighbours: Tensor) -> Csr:
    pattern = Pattern(offsets(counts), neighbours, (len(counts), graph.num_nodes))
    return Csr(pattern, torch.ones(len(neighbours), device=graph.device))


def _common_by_pass(graph: Graph, pairs: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """For each run of pairs: how many common neighbours each has, and all of these in order."""
    pattern = graph.adjacency.pattern
    for low_degree_ends, other_ends in _passes(graph, pairs):
        pair, entry = pattern.entries(low_degree_ends)
        neighbours = pattern.col.index_select(0, entry)
        common = _are_linked(graph, other_ends, pair, neighbours).nonzero().squeeze(1)
        counts = torch.bincount(pair.index_select(0, common), minlength=len(other_ends))
        yield counts, neighbours.index_select(0, common)


def _passes(graph: Graph, pairs: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Runs of pairs, as the ends with the smaller degree and the other ends."""
    for u, v in pairs.split(_PAIRS_PER_PASS, dim=1):
        u_degrees = graph.degrees.index_select(0, u)
        v_degrees = graph.degrees.index_select(0, v)
        swap = u_degrees > v_degrees
        low_degree_ends = torch.where(swap, v, u)
        other_ends = u + v - low_degree_ends
        for span in spans(torch.minimum(u_degrees, v_degrees), _LOOKUPS_PER_PASS):
            yield low_degree_ends[span], other_ends[span]


def _are_linked(graph: Graph, ends: Tensor, pair: Tensor, nodes: Tensor) -> Tensor:
    """[Q] booleans: whether each of the [Q] `nodes` is a neighbour of `ends[pair]`."""
    keys = (ends.long() * graph.num_nodes).index_select(0, pair).add_(nodes)
    return graph.arcs.contains(keys)


def one_sided_neighbours(
    graph: Graph, u: Tensor, v: Tensor, most: int, shuffle: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """The neighbours of the [P] nodes `u` that are not neighbours of their partners `v`.

    Where u has more than `most` neighbours, `most` evenly spaced ones stand for all, and `shuffle`
    shifts them at random. Returns three [Q] tensors: each neighbour's pair, the neighbour, and
    the number of nodes that it stands for.
    """
    pattern = graph.adjacency.pattern
    degrees = graph.degrees.index_select(0, u)
    taken = degrees.clamp(max=most)
    stride = degrees.double() / taken
    shift = torch.rand_like(stride) * _BELOW_ONE if shuffle else torch.full_like(stride, 0.5)

    pair, slot = ranges(torch.zeros_like(taken), taken)
    place_in_row = ((slot + shift[pair]) * stride[pair]).int()
    neighbours = pattern.col.index_select(0, pattern.ptr[u][pair] + place_in_row)

    one_sided = ~_are_linked(graph, v, pair, neighbours)
    pair = pair[one_sided]
    return pair, neighbours[one_sided], stride[pair].float()
