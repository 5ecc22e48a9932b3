"""Which pairs of nodes can be links. Each kind of graph is one subclass of `LinkSpace`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.kernels.negatives import NonEdges


@dataclass(frozen=True)
class LinkSpace(ABC):
    """The pairs among `num_nodes` nodes that can be links, whether they are linked or not.

    Pairs are [2, ...] tensors of node numbers. Nodes come in `sides`, which are consecutive
    ranges: one in a plain graph, and two in a bipartite one.
    """

    num_nodes: int

    @staticmethod
    def of(num_nodes: int, left: int | None = None, directed: bool = False) -> LinkSpace:
        """An undirected or `directed` space, or a bipartite one whose first side has `left` nodes."""
        if directed:
            require(left is None, "A bipartite graph has no direction: give left or directed.")
            return Directed(num_nodes)
        if left is None:
            return Undirected(num_nodes)
        return Bipartite(num_nodes, left)

    @property
    @abstractmethod
    def sides(self) -> tuple[range, ...]:
        """The nodes of each kind."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many links are possible."""

    @abstractmethod
    def canonical(self, pairs: Tensor) -> Tensor:
        """[2, ...] pairs as int64, in the one form that all ways to write a link share."""

    @abstractmethod
    def side_of(self, nodes: Tensor) -> Tensor:
        """[...] nodes -> [...] int64 places in `sides`."""

    @abstractmethod
    def targets_of_side(self, side: int) -> range:
        """The nodes that a node of this side may link to, if we overlook that it may be one."""

    @abstractmethod
    def allows(self, pairs: Tensor) -> Tensor:
        """[2, ...] pairs -> [...] booleans: whether each can be a link."""

    @abstractmethod
    def positions(self, links: Tensor) -> Tensor:
        """[2, P] canonical links -> [P] places in a list of all `size` possible links."""

    @abstractmethod
    def links_at(self, positions: Tensor) -> Tensor:
        """[P] places -> [2, P] links, not always in canonical form. It undoes `positions`."""

    @abstractmethod
    def resized(self, side_sizes: list[int]) -> LinkSpace:
        """The same kind of space with another number of nodes on each side."""

    @property
    def bipartite(self) -> bool:
        return len(self.sides) == 2

    @property
    def directed(self) -> bool:
        """Whether (u, v) and (v, u) are two links."""
        return isinstance(self, Directed)

    @property
    def left(self) -> int | None:
        """The second argument of `LinkSpace.of`, which is how files record the kind of space."""
        return len(self.sources) if self.bipartite else None

    @property
    def sources(self) -> range:
        """The nodes that can be the first of a canonical pair, such as the users."""
        return self.sides[0]

    @property
    def targets(self) -> range:
        """The nodes that can be the second of a canonical pair, such as the items."""
        return self.sides[-1]

    def keys(self, pairs: Tensor) -> Tensor:
        """[2, ...] pairs -> [...] int64, equal where two pairs are the same link.

        Keys sort as their canonical pairs do: by the first node, then by the second.
        """
        first, second = self.canonical(pairs)
        return torch.add(second, first, alpha=self.num_nodes)

    def pairs_of(self, keys: Tensor) -> Tensor:
        """[...] keys -> [2, ...] canonical pairs."""
        first = keys // self.num_nodes
        second = keys - first * self.num_nodes
        return torch.stack([first, second])

    def targets_of(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """[...] nodes -> the [...] starts and [...] stops of their `targets_of_side`."""
        ranges = [self.targets_of_side(side) for side in range(len(self.sides))]
        starts = torch.tensor([targets.start for targets in ranges], device=nodes.device)
        stops = torch.tensor([targets.stop for targets in ranges], device=nodes.device)
        side = self.side_of(nodes)
        return starts[side], stops[side]

    def partner_counts(self, nodes: Tensor) -> Tensor:
        """[...] nodes -> [...] how many links each could have."""
        starts, stops = self.targets_of(nodes)
        among_own_targets = (starts <= nodes) & (nodes < stops)
        return torch.where(among_own_targets, stops - starts - 1, stops - starts)

    def mask_impossible(self, table: Tensor, nodes: Tensor, value: float) -> Tensor:
        """Write `value` in each cell of a [B, N] table that the [B] `nodes` can never link to."""
        node_sides = self.side_of(nodes)
        for side in range(len(self.sides)):
            targets = self.targets_of_side(side)
            rows = node_sides == side
            table[rows, : targets.start] = value
            table[rows, targets.stop :] = value
        return table.scatter_(1, nodes[:, None], value)

    def restricted_to(self, mask: Tensor) -> LinkSpace:
        """The space of the nodes in an [N] mask, numbered from 0 in their present order."""
        return self.resized([int(mask[side.start : side.stop].sum()) for side in self.sides])

    def non_edges(self, edges: Tensor) -> NonEdges:
        """The possible links that are not among the [2, E] distinct, canonical `edges`."""
        return NonEdges(self.size, self.positions(edges), self.links_at)


def _lower_node_first(pairs: Tensor) -> Tensor:
    first, second = pairs.long()
    ordered = first.new_empty(pairs.shape)
    torch.minimum(first, second, out=ordered[0])
    torch.maximum(first, second, out=ordered[1])
    return ordered


class _OneSided(LinkSpace):
    """There is one kind of node, and any two different nodes can be linked."""

    @property
    def sides(self) -> tuple[range, ...]:
        return (range(self.num_nodes),)

    def side_of(self, nodes: Tensor) -> Tensor:
        return torch.zeros_like(nodes, dtype=torch.int64)

    def targets_of_side(self, side: int) -> range:
        return range(self.num_nodes)

    def allows(self, pairs: Tensor) -> Tensor:
        return pairs[0] != pairs[1]

    def resized(self, side_sizes: list[int]) -> LinkSpace:
        return type(self)(side_sizes[0])


@dataclass(frozen=True)
class Undirected(_OneSided):
    """Any two different nodes can be linked, and (u, v) is the same link as (v, u).

    To list the possible links, put the N nodes on a ring. The link at place (d - 1) N + u joins u
    to the node d steps further on, where d is at most N / 2.
    """

    @property
    def size(self) -> int:
        return self.num_nodes * (self.num_nodes - 1) // 2

    def canonical(self, pairs: Tensor) -> Tensor:
        return _lower_node_first(pairs)

    def positions(self, links: Tensor) -> Tensor:
        lower, higher = links
        gap = higher - lower
        shorter_from_higher = 2 * gap > self.num_nodes
        steps = torch.where(shorter_from_higher, self.num_nodes - gap, gap)
        start = torch.where(shorter_from_higher, higher, lower)
        return (steps - 1) * self.num_nodes + start

    def links_at(self, positions: Tensor) -> Tensor:
        steps = positions // self.num_nodes + 1
        start = positions % self.num_nodes
        return torch.stack([start, (start + steps) % self.num_nodes])


@dataclass(frozen=True)
class Directed(_OneSided):
    """Any node can link to any other, and u → v is another link than v → u.

    The possible links are listed by source, and for each source by target.
    """

    @property
    def size(self) -> int:
        return self.num_nodes * (self.num_nodes - 1)

    def canonical(self, pairs: Tensor) -> Tensor:
        return pairs.long()

    def positions(self, links: Tensor) -> Tensor:
        source, target = links
        place_among_others = torch.where(target > source, target - 1, target)
        return source * (self.num_nodes - 1) + place_among_others

    def links_at(self, positions: Tensor) -> Tensor:
        source = positions // (self.num_nodes - 1)
        place_among_others = positions % (self.num_nodes - 1)
        skips_source = place_among_others >= source
        target = torch.where(skips_source, place_among_others + 1, place_among_others)
        return torch.stack([source, target])


@dataclass(frozen=True)
class Bipartite(LinkSpace):
    """A link joins one of the first `num_sources` nodes to one of the others, the targets.

    The possible links are listed by target, and for each target by source.
    """

    num_sources: int

    @property
    def sides(self) -> tuple[range, ...]:
        return range(self.num_sources), range(self.num_sources, self.num_nodes)

    @property
    def size(self) -> int:
        return len(self.sources) * len(self.targets)

    def canonical(self, pairs: Tensor) -> Tensor:
        return _lower_node_first(pairs)

    def side_of(self, nodes: Tensor) -> Tensor:
        return torch.where(nodes < self.num_sources, 0, 1)

    def targets_of_side(self, side: int) -> range:
        return self.targets if side == 0 else self.sources

    def allows(self, pairs: Tensor) -> Tensor:
        return (pairs[0] < self.num_sources) != (pairs[1] < self.num_sources)

    def positions(self, links: Tensor) -> Tensor:
        source, target = links
        return (target - self.num_sources) * self.num_sources + source

    def links_at(self, positions: Tensor) -> Tensor:
        source = positions % self.num_sources
        target = positions // self.num_sources + self.num_sources
        return torch.stack([source, target])

    def resized(self, side_sizes: list[int]) -> LinkSpace:
        return Bipartite(sum(side_sizes), side_sizes[0])
