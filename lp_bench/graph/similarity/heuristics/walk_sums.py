"""Similarities that count weighted walks. Common neighbours are the walks of two steps."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from lp_bench.graph.graph import Direction, Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.kernels.sparse_algebra import added, product
from lp_bench.graph.similarity.heuristics.base import (
    SPARSE_ENTRY_WORK,
    Meeting,
    Similarity,
    rows_are_cheaper,
    ways_of,
)
from lp_bench.graph.similarity.heuristics.roles import BetweenRoles
from lp_bench.graph.similarity.overlap import may_overlap, two_step_sums
from lp_bench.graph.similarity.powers import (
    adjacency_of,
    from_columns,
    is_small,
    one_hot_rows,
)

WEIGHTINGS = ("cn", "aa", "ra")

_TWO_STEPS = [0, 1]
_THREE_STEPS = [0, 0, 1]
# Rough costs, in multiply-adds of a dense block, by which the cheaper of two exact ways is chosen.
_COLUMN_CELL_WORK = 30  # To clear, fill and read one cell of a column.
_SORTING_WORK = 1200  # To sort one pair into its block of columns.


class WalkSums(Similarity):
    """Σₗ cₗ A (W A)ˡ⁻¹: walks of length l, each worth cₗ times the weights of its inner nodes.

    `coefficients` are c₁, c₂ and so on. A node of degree d weighs 1 under the `weighting` "cn",
    1 / log d under "aa", 1 / d under "ra", and 1 / √d under "sqrt". It may also be the [N] weights.

    On a directed graph the walks follow the links, and d counts those to a node and from it.
    """

    def __init__(
        self, graph: Graph, coefficients: Sequence[float], weighting: str | Tensor = "cn"
    ) -> None:
        super().__init__(graph)
        self.coefficients = list(coefficients)
        self.weights = _node_weights(graph, weighting) if isinstance(weighting, str) else weighting
        self._steps: dict[Direction, Csr] = {}

    @staticmethod
    def neighbours(graph: Graph, weighting: str) -> "WalkSums":
        """Common neighbours. The two sides of a bipartite graph have none, so it takes a third step."""
        return WalkSums(graph, _THREE_STEPS if graph.space.bipartite else _TWO_STEPS, weighting)

    @staticmethod
    def normalized_three_steps(graph: Graph) -> Similarity:
        """L3 (Kovács and others, 2019), for graphs where similar nodes tend not to be linked.

        With direction, its walks are u → x ← y → v: y shares a target with u, and links to v.
        """
        if graph.space.directed:
            return BetweenRoles(graph, WalkSums.normalized_three_steps)
        return WalkSums(graph, _THREE_STEPS, "sqrt")

    def _weighted_step(self, direction: Direction) -> Csr:
        """A W, or against the links Aᵀ W."""
        if direction not in self._steps:
            adjacency = adjacency_of(self.graph, direction)
            weights = self.weights.index_select(0, adjacency.pattern.col)
            self._steps[direction] = adjacency.with_values(weights)
        return self._steps[direction]

    def columns(self, nodes: Tensor) -> Tensor:
        # Horner's rule, from the longest walks down. The first step is written in, not multiplied.
        neighbours = self.graph.out_adjacency[nodes].pattern
        first_step = (
            neighbours.col.long() * len(nodes) + neighbours.row
        )  # Places in the flat table.
        ones = torch.ones(len(first_step), device=nodes.device)
        total = torch.zeros(self.graph.num_nodes, len(nodes), device=nodes.device)
        total.view(-1).index_fill_(0, first_step, self.coefficients[-1])
        _, backward = ways_of(self.graph)
        for coefficient in reversed(self.coefficients[:-1]):
            total = self._weighted_step(backward) @ total
            if coefficient:
                total.view(-1).index_add_(0, first_step, ones, alpha=coefficient)
        return total

    def pairs(self, pairs: Pairs) -> Tensor:
        if self.coefficients == _TWO_STEPS:
            return self._two_steps(pairs)
        if not self.graph.space.directed:
            return self._longer_walks(pairs)
        # Many directed pairs have a source that no link leaves, or a target that none enters.
        is_open = (self.graph.out_degrees[pairs.u] > 0) & (self.graph.in_degrees[pairs.v] > 0)
        sums = torch.zeros(len(pairs), device=pairs.u.device)
        if is_open.any():
            sums[is_open] = self._longer_walks(Pairs(pairs.index[:, is_open], pairs.num_nodes))
        return sums

    def _longer_walks(self, pairs: Pairs) -> Tensor:
        if is_small(self.graph) or not self._rows_are_cheaper(pairs):
            return from_columns(self.columns, pairs)
        return self._meeting_halfway(pairs.index, len(self.coefficients))

    def _two_steps(self, pairs: Pairs) -> Tensor:
        places = may_overlap(self.graph, pairs.index, *ways_of(self.graph))
        rest = Pairs(torch.stack([pairs.u.take(places), pairs.v.take(places)]), pairs.num_nodes)
        # Both ways add the same numbers in the same order, so the choice changes no score.
        if self._lookups_are_cheaper(rest):
            sums = two_step_sums(self.graph, rest.index, self.weights)
        else:
            sums = from_columns(self.columns, rest)
        return sums.new_zeros(len(pairs)).scatter_(0, places, sums)

    def _lookups_are_cheaper(self, pairs: Pairs) -> bool:
        from_source = self.graph.out_degrees.index_select(0, pairs.u)
        from_target = self.graph.in_degrees.index_select(0, pairs.v)
        lookups = torch.minimum(from_source, from_target)
        columns = min(len(pairs), self.graph.num_nodes)
        work_per_column = self.graph.in_adjacency.nnz + _COLUMN_CELL_WORK * self.graph.num_nodes
        dense_work = columns * work_per_column + _SORTING_WORK * len(pairs)
        return int(lookups.sum()) * SPARSE_ENTRY_WORK <= dense_work

    def _rows_are_cheaper(self, pairs: Pairs) -> bool:
        length = len(self.coefficients)
        meeting = Meeting(self.graph, pairs.index, length - length // 2, length // 2)
        return rows_are_cheaper(self.graph, pairs.index, meeting.costs, steps=length - 1)

    def _meeting_halfway(self, pairs: Tensor, length: int) -> Tensor:
        """[2, P] pairs -> [P] sums over the walks of up to `length` steps, from sparse rows.

        The last half of the steps is walked back from the other end. That covers the walks that
        are at least so long, and the shorter ones are added in the same way.
        """
        backward_steps = max(length // 2, 1)
        covered = self.coefficients[backward_steps - 1 : length]
        meeting = Meeting(self.graph, pairs, length - backward_steps, backward_steps)
        long_rows = partial(self._long_rows, covered)
        short_rows = partial(self._short_rows, backward_steps)
        sums = meeting.dots(long_rows, short_rows)
        if backward_steps > 1:
            sums += self._meeting_halfway(pairs, backward_steps - 1)
        return sums

    def _long_rows(self, coefficients: list[float], direction: Direction, nodes: Tensor) -> Csr:
        """The nodes' rows of Σᵢ coefficients[i] (A W)ⁱ, by Horner's rule."""
        start = partial(one_hot_rows, nodes, self.graph.num_nodes)
        total = start(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = product(total, self._weighted_step(direction))
            if coefficient:
                total = added(total, start(coefficient))
        return total

    def _short_rows(self, steps: int, direction: Direction, nodes: Tensor) -> Csr:
        """The nodes' rows of (A W)ˡ⁻¹ A, for l `steps`."""
        adjacency = adjacency_of(self.graph, direction)
        if steps == 1:
            return adjacency[nodes]
        weighted_step = self._weighted_step(direction)
        rows = weighted_step[nodes]
        for _ in range(steps - 2):
            rows = product(rows, weighted_step)
        return product(rows, adjacency)


def _node_weights(graph: Graph, weighting: str) -> Tensor:
    degrees = graph.out_degrees.float()
    if graph.space.directed:
        degrees += graph.in_degrees
    if weighting == "cn":
        return torch.ones_like(degrees)
    divisors = {"aa": degrees.log(), "ra": degrees, "sqrt": degrees.sqrt()}[weighting]
    return torch.where(divisors > 0, 1 / divisors, 0)


class Jaccard(Similarity):
    """The number of common neighbours over the number of joint neighbours.

    With direction, it compares the nodes that u links to with those that link to v.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.common = WalkSums(graph, _TWO_STEPS)
        self.out_degrees = graph.out_degrees.float()
        self.in_degrees = graph.in_degrees.float()

    def columns(self, nodes: Tensor) -> Tensor:
        common = self.common.columns(nodes)
        joint = self.in_degrees[:, None] + self.out_degrees[nodes] - common
        return common / joint.clamp_(min=1)

    def pairs(self, pairs: Pairs) -> Tensor:
        common = self.common.pairs(pairs)
        joint = self.out_degrees.take(pairs.u) + self.in_degrees.take(pairs.v) - common
        return common / joint.clamp_(min=1)
