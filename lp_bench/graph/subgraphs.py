"""The subgraphs that enclose many pairs of nodes, extracted together.

A node of the subgraph of pair i has the key i * N + node. Sorted keys therefore list one subgraph
after the other, and set operations on keys act on all subgraphs at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.fast_paths import KeySet
from lp_bench.graph.kernels.indexing import ascending, count_at_most, group_starts, offsets, ranges
from lp_bench.graph.kernels.sparse import Csr, Pattern

_LOOKUPS_AT_ONCE = 2**24
_BYTES_PER_LOOKUP = 64
_UNREACHED = -1
_BLOCKED = -2


@dataclass(frozen=True, eq=False)
class Subgraphs:
    """The subgraphs of P pairs, as one graph of M nodes in which each is a run of nodes.

    Attributes:
        sizes: [P] the number of nodes in each subgraph.
        nodes: [M] the number that each node has in the whole graph.
        labels: [M] each node's `double_radius_labels`.
        operator: The [M, M] matrix D^-½ (A + I) D^-½, without the edge between a pair's own nodes.
    """

    sizes: Tensor
    nodes: Tensor
    labels: Tensor
    operator: Csr

    def to(self, device: torch.device) -> Subgraphs:
        parts = (self.sizes, self.nodes, self.labels)
        sizes, nodes, labels = (part.to(device) for part in parts)
        return Subgraphs(sizes, nodes, labels, self.operator.to(device))

    def split(self, counts: Sequence[int]) -> Iterator[Subgraphs]:
        """Consecutive parts with these numbers of subgraphs."""
        pattern = self.operator.pattern
        pair_bounds = [0, *accumulate(counts)]
        node_bounds = offsets(self.sizes)[pair_bounds]
        entry_bounds = pattern.ptr[node_bounds]
        all_bounds = (pair_bounds, node_bounds.tolist(), entry_bounds.tolist())
        for pairs, nodes, entries in zip(*map(_slices, all_bounds), strict=True):
            ptr = pattern.ptr[nodes.start : nodes.stop + 1] - entries.start
            col = pattern.col[entries] - nodes.start
            size = nodes.stop - nodes.start
            values = self.operator.values[entries]
            operator = Csr(Pattern(ptr, col, (size, size)), values, symmetric=True)
            yield Subgraphs(self.sizes[pairs], self.nodes[nodes], self.labels[nodes], operator)


def _slices(bounds: list[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(bounds)]


@dataclass(frozen=True)
class Extractor:
    """Finds the nodes within `hops` of either node of a pair, and the edges among them.

    A hop adds at most `max_nodes_per_hop` nodes. Where there are more, it takes them evenly spaced
    in the order of their numbers, so that a pair gets the same subgraph every time. Weights and
    direction are ignored.
    """

    hops: int
    max_nodes_per_hop: int

    def __call__(self, graph: Graph, pairs: Tensor) -> Subgraphs:
        """The subgraphs of [2, P] pairs. Memory is bounded if P is at most `pairs_at_once`."""
        num_pairs = pairs.shape[1]
        end_keys = torch.arange(num_pairs, device=pairs.device) * graph.num_nodes + pairs
        keys = self._enclosed(graph, end_keys)
        owners = keys // graph.num_nodes
        nodes = keys - owners * graph.num_nodes
        ends = torch.searchsorted(keys, end_keys.contiguous())
        edges = _induced_edges(graph, keys, nodes, ends)
        operator = _normalized_with_loops(edges, len(keys))
        labels = double_radius_labels(operator.pattern, ends)
        return Subgraphs(group_starts(owners, num_pairs).diff().long(), nodes, labels, operator)

    @property
    def most_nodes(self) -> int:
        """The size that no subgraph exceeds."""
        return 2 + self.hops * self.max_nodes_per_hop

    def pairs_at_once(self, graph: Graph) -> int:
        """How many pairs can be extracted together, even if all lie at the graph's hubs."""
        upward = _upward_edges(graph)
        longest_row = graph.memo("longest_upward_row", lambda: int(upward.sizes.max()))
        to_find_nodes = self.hops * (self.max_nodes_per_hop + 1) ** 2
        to_find_edges = self.most_nodes * longest_row
        lookups = min(max(to_find_nodes, to_find_edges), 2 * graph.num_edges + 2)
        budget = items_at_once(graph.device, _LOOKUPS_AT_ONCE, _BYTES_PER_LOOKUP)
        return max(budget // lookups, 1)

    def _enclosed(self, graph: Graph, end_keys: Tensor) -> Tensor:
        """[2, P] keys of the pairs' own nodes -> the sorted keys of all nodes of the subgraphs."""
        num_pairs = end_keys.shape[1]
        found = _distinct(end_keys.flatten())
        frontier = found
        for _ in range(self.hops):
            # One neighbour more than the cap, as the pair's other node may be among them.
            reached = _distinct(_neighbour_keys(graph, frontier, self.max_nodes_per_hop + 1))
            new = reached[~KeySet(found, num_pairs * graph.num_nodes).contains(reached)]
            starts = group_starts(new // graph.num_nodes, num_pairs)
            _, places = _evenly_spaced(starts[:-1], starts.diff(), self.max_nodes_per_hop)
            frontier = new.take(places)
            found = ascending(torch.cat([found, frontier]))
        return found


def _distinct(keys: Tensor) -> Tensor:
    return ascending(keys).unique_consecutive()


def _evenly_spaced(starts: Tensor, sizes: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Like `ranges`, but a range of more than `most` values gives that many evenly spaced ones."""
    sizes = sizes.long()
    taken = sizes.clamp(max=most)
    owners, slots = ranges(torch.zeros_like(taken), taken)
    shifts = slots * sizes.take(owners) // taken.take(owners)
    return owners, starts.take(owners) + shifts


def _neighbour_keys(graph: Graph, keys: Tensor, most: int) -> Tensor:
    """The keys of up to `most` neighbours of each key's node, in the same subgraph."""
    pattern = graph.adjacency.pattern
    nodes = keys % graph.num_nodes
    owners, entries = _evenly_spaced(pattern.ptr.take(nodes), pattern.sizes.take(nodes), most)
    return (keys - nodes).take(owners) + pattern.col.take(entries)


def _upward_edges(graph: Graph) -> Pattern:
    """Each edge once, in the row of its end with the lower degree. No row is longer than √(2E)."""

    def make() -> Pattern:
        edges = graph.undirected.edges
        degrees = graph.degrees[edges]
        lower, higher = torch.where(degrees[0] <= degrees[1], edges, edges.flip(0))
        pattern, _ = Pattern.of(lower, higher, (graph.num_nodes, graph.num_nodes))
        return pattern

    return graph.memo("upward_edges", make)


def _induced_edges(graph: Graph, keys: Tensor, nodes: Tensor, ends: Tensor) -> Tensor:
    """[2, Q] places in `keys` of the edges within each subgraph, but none between the [2, P] ends."""
    upward = _upward_edges(graph)
    first, entries = upward.entries(nodes)
    wanted = (keys - nodes).index_select(0, first) + upward.col.index_select(0, entries)
    inside = KeySet(keys, ends.shape[1] * graph.num_nodes).contains(wanted).nonzero().squeeze(1)
    second = count_at_most(keys, wanted.take(inside)) - 1
    edges = torch.stack([first.take(inside).long(), second])
    is_end = torch.zeros_like(keys, dtype=torch.bool).index_fill_(0, ends.flatten(), True)
    is_target = is_end.take(edges[0]) & is_end.take(edges[1])
    return edges[:, ~is_target]


def _normalized_with_loops(edges: Tensor, size: int) -> Csr:
    """D^-½ (A + I) D^-½ for [2, Q] undirected edges."""
    edges = edges.int()
    loops = torch.arange(size, dtype=torch.int32, device=edges.device)
    rows = torch.cat([edges[0], edges[1], loops])
    columns = torch.cat([edges[1], edges[0], loops])
    degrees = torch.zeros(size, device=edges.device)
    degrees.index_add_(0, rows, torch.ones(len(rows), device=edges.device))
    roots = degrees.rsqrt()
    edge_values = roots.index_select(0, edges[0]) * roots.index_select(0, edges[1])
    values = torch.cat([edge_values, edge_values, roots * roots])
    matrix = Csr.of(rows, columns, values, (size, size))
    return matrix.with_values(matrix.values, symmetric=True)


def double_radius_labels(pattern: Pattern, ends: Tensor) -> Tensor:
    """[M] labels that tell how far each node is from the two [2, P] `ends` of its subgraph.

    With d the sum of the two distances, a label is 1 + min(d_u, d_v) + ⌊d/2⌋ (⌈d/2⌉ - 1), as in
    Equation 10 of Zhang and Chen (2018). A path to one end may not pass through the other. The ends
    get 1, and a node that one of them cannot reach gets 0.
    """
    from_u = _distances(pattern, sources=ends[0], blocked=ends[1])
    from_v = _distances(pattern, sources=ends[1], blocked=ends[0])
    nearest = torch.minimum(from_u, from_v)
    total = from_u + from_v
    half = total >> 1
    labels = 1 + nearest + half * (total - half - 1)
    return labels.masked_fill_(nearest < 0, 0).index_fill_(0, ends.flatten(), 1)


def _distances(pattern: Pattern, sources: Tensor, blocked: Tensor) -> Tensor:
    """[M] steps from the nearest source, by breadth-first search. No path gives a negative value."""
    distances = sources.new_full((pattern.shape[0],), _UNREACHED)
    distances.index_fill_(0, blocked, _BLOCKED).index_fill_(0, sources, 0)
    frontier = sources
    steps = 0
    while len(frontier):
        steps += 1
        _, entries = pattern.entries(frontier)
        neighbours = pattern.col.index_select(0, entries)
        is_new = distances.index_select(0, neighbours) == _UNREACHED
        frontier = _distinct(neighbours[is_new]).long()
        distances.index_fill_(0, frontier, steps)
    return distances
