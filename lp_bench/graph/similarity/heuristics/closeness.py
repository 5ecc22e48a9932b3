"""The inverse of the distance between two nodes."""

from functools import partial

import torch
from scipy.sparse.csgraph import dijkstra
from torch import Tensor

from lp_bench.graph.graph import Direction, Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.kernels.sparse_algebra import product
from lp_bench.graph.similarity.heuristics.base import (
    Meeting,
    Similarity,
    affordable_length,
    rows_are_cheaper,
)
from lp_bench.graph.similarity.powers import adjacency_of, is_small, one_hot, one_hot_rows

_SHORTEST_HORIZON = 4
_MOST_DENSE_STEPS = 64  # Each costs a pass over the graph, so beyond these a CPU's queue is faster.


class Closeness(Similarity):
    """1 / distance, and 0 without a path. On a large graph, it is also 0 beyond `horizon` steps.

    On a directed graph, a path follows the links.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.horizon = None if is_small(graph) else max(affordable_length(graph), _SHORTEST_HORIZON)

    def approximations(self) -> list[str]:
        if self.horizon is None:
            return []
        return [f"Nodes more than {self.horizon} steps apart score 0, because the graph is large."]

    def columns(self, nodes: Tensor) -> Tensor:
        # A breadth-first search from all the nodes at once.
        frontier = one_hot(nodes, self.graph.num_nodes)
        unseen = 1 - frontier
        scores = torch.zeros_like(frontier)
        most_steps = _MOST_DENSE_STEPS if nodes.is_cpu else self.graph.num_nodes
        for distance in range(1, (self.horizon or most_steps) + 1):
            frontier = (self.graph.in_adjacency @ frontier).clamp_(max=unseen)
            if frontier.max() == 0:
                return scores
            scores.add_(frontier, alpha=1 / distance)
            unseen -= frontier
        if self.horizon is None:
            return self._columns_by_queue(nodes)
        return scores

    def _columns_by_queue(self, nodes: Tensor) -> Tensor:
        links = self.graph.out_adjacency.to_scipy()
        found = dijkstra(links, indices=nodes.numpy(), unweighted=True)
        distances = torch.from_numpy(found).T
        return torch.where(distances > 0, 1 / distances, 0).float()

    def pairs(self, pairs: Pairs) -> Tensor:
        if self.horizon is None:
            return super().pairs(pairs)
        # The distance is the first length at which walks from the two ends meet.
        scores = torch.zeros(len(pairs), device=pairs.u.device)
        waiting = (pairs.u != pairs.v).nonzero().squeeze(1)
        for distance in range(1, self.horizon + 1):
            shorter = distance // 2
            longer = distance - shorter
            rest = pairs.index[:, waiting]
            meeting = Meeting(self.graph, rest, longer, shorter)
            if not rows_are_cheaper(self.graph, rest, meeting.costs, self.horizon):
                scores[waiting] = super().pairs(Pairs(rest, pairs.num_nodes))
                break
            long_rows = partial(self._walk_counts, longer)
            short_rows = partial(self._walk_counts, shorter)
            met = meeting.dots(long_rows, short_rows) > 0
            scores[waiting[met]] = 1 / distance
            waiting = waiting[~met]
        return scores

    def _walk_counts(self, steps: int, direction: Direction, nodes: Tensor) -> Csr:
        """The nodes' rows of Aˡ, for l `steps`."""
        step = adjacency_of(self.graph, direction)
        rows = one_hot_rows(nodes, self.graph.num_nodes)
        for _ in range(steps):
            rows = product(rows, step)
        return rows
