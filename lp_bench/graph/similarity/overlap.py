"""Where the neighbourhoods of two nodes overlap."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lp_bench.graph.graph import Direction, Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import group_starts, offsets, places_of, ranges, spans
from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.similarity.powers import adjacency_of

# A CPU works in passes of these sizes, so that the index arrays stay in cache.
_PAIRS_PER_PASS = 2**17
_LOOKUPS_PER_PASS = 2**19
_NEIGHBOURS_AT_ONCE = 2**22
_NEIGHBOUR_BYTES = 64
_PAIR_BYTES = 64
_LOOKUP_BYTES = 32
_SIGNATURE_BITS = 64
_BELOW_ONE = 0.999  # A shift of 1, which rounding could give, would step past the last neighbour.


def _runs(pairs: Tensor) -> tuple[Tensor, ...]:
    return pairs.split(items_at_once(pairs.device, _PAIRS_PER_PASS, _PAIR_BYTES), dim=1)


def _passes(lookups: Tensor) -> Iterator[slice]:
    """Cut pairs that need these [P] numbers of `lookups` into passes."""
    return spans(lookups, items_at_once(lookups.device, _LOOKUPS_PER_PASS, _LOOKUP_BYTES))


def may_overlap(
    graph: Graph, pairs: Tensor, of_source: Direction = "both", of_target: Direction = "both"
) -> Tensor:
    """[2, P] pairs -> the places of those whose neighbours in these directions may overlap.

    On a sparse graph few remain, and the test costs far less than looking neighbours up.
    """
    sources = graph.memo(("signatures", of_source), lambda: _signatures(graph, of_source))
    targets = graph.memo(("signatures", of_target), lambda: _signatures(graph, of_target))
    share_a_bit = []
    for u, v in _runs(pairs):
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


def bounded_runs(graph: Graph, pairs: Tensor) -> Iterator[Tensor]:
    """[2, P] pairs in runs whose `common_neighbours` take little memory."""
    budget = items_at_once(graph.device, _NEIGHBOURS_AT_ONCE, _NEIGHBOUR_BYTES)
    for span in spans(graph.degrees.take(pairs).amin(0), budget):
        yield pairs[:, span]


def sampled_common_neighbours(graph: Graph, pairs: Tensor, most: int) -> Csr:
    """A random [P, N] matrix whose mean is `common_neighbours`, at `most` lookups for each pair.

    It is exact for a pair of which an end has no more than `most` neighbours.
    """
    low_degree_ends, other_ends, degrees = _low_degree_end_first(graph, pairs)
    counts = [degrees[:0]]
    found = [degrees[:0]]
    for span in _passes(degrees.clamp(max=most)):
        pair, neighbours = _spaced_neighbours(graph, low_degree_ends[span], most, shuffle=True)
        pass_counts, common = _those_linked(graph, other_ends[span], pair, neighbours)
        counts.append(pass_counts)
        found.append(common)
    indicator = _indicator(graph, torch.cat(counts), torch.cat(found))
    return indicator.scale_rows(_strides(degrees, most).float())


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
    for span in _passes(adjacency.pattern.sizes[starts]):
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
    for run in _runs(pairs):
        low_degree_ends, other_ends, degrees = _low_degree_end_first(graph, run)
        for span in _passes(degrees):
            pair, entry = pattern.entries(low_degree_ends[span])
            yield _those_linked(graph, other_ends[span], pair, pattern.col.index_select(0, entry))


def _low_degree_end_first(graph: Graph, pairs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """[2, P] pairs -> the [P] ends with the smaller degree, the other ends, and that degree."""
    u, v = pairs
    u_degrees = graph.degrees.index_select(0, u)
    v_degrees = graph.degrees.index_select(0, v)
    low_degree_ends = torch.where(u_degrees > v_degrees, v, u)
    return low_degree_ends, u + v - low_degree_ends, torch.minimum(u_degrees, v_degrees)


def _those_linked(graph: Graph, ends: Tensor, pair: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Of the [Q] `nodes`, those linked to `ends[pair]`: how many for each end, and all in order."""
    linked = places_of(_are_linked(graph, ends, pair, nodes))
    counts = group_starts(pair.index_select(0, linked), len(ends)).diff()
    return counts, nodes.index_select(0, linked)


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
    pair, neighbours = _spaced_neighbours(graph, u, most, shuffle)
    one_sided = places_of(~_are_linked(graph, v, pair, neighbours))
    pair = pair.index_select(0, one_sided)
    stands_for = _strides(graph.degrees.index_select(0, u), most).float()
    return pair, neighbours.index_select(0, one_sided), stands_for.index_select(0, pair)


def _strides(degrees: Tensor, most: int) -> Tensor:
    """For how many neighbours each of a node's `most` evenly spaced ones stands."""
    return (degrees.double() / most).clamp_(min=1)


def _spaced_neighbours(
    graph: Graph, nodes: Tensor, most: int, shuffle: bool
) -> tuple[Tensor, Tensor]:
    """Up to `most` neighbours of each of [P] nodes: their [Q] places in `nodes`, and themselves."""
    pattern = graph.adjacency.pattern
    degrees = graph.degrees.index_select(0, nodes)
    taken = degrees.clamp(max=most)
    stride = _strides(degrees, most)
    shift = torch.rand_like(stride) * _BELOW_ONE if shuffle else torch.full_like(stride, 0.5)

    owner, slot = ranges(torch.zeros_like(taken), taken)
    place_in_row = shift.index_select(0, owner).add_(slot).mul_(stride.index_select(0, owner))
    row_starts = pattern.ptr.index_select(0, nodes).index_select(0, owner)
    return owner, pattern.col.index_select(0, row_starts + place_in_row.int())
