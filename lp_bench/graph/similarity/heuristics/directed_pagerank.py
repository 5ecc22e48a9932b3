"""Personalised PageRank on a directed graph."""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.similarity.heuristics.base import Similarity, series_length
from lp_bench.graph.similarity.heuristics.pagerank import steps_until
from lp_bench.graph.similarity.heuristics.walk_sums import WalkSums
from lp_bench.graph.similarity.powers import is_small


class DirectedPageRank(Similarity):
    """The mean of π_u(v) for walks along the links, and of π_v(u) for walks against them.

    A walk restarts with the chance `restart` at each step, and always at a dead end. Both terms
    sum over the paths from u to v: one divides by the out-degrees on the way, and the other by the
    in-degrees. On a large graph, only paths of an affordable `length` count.
    """

    def __init__(self, graph: Graph, restart: float) -> None:
        super().__init__(graph)
        self.restart = restart
        self.steps = steps_until(restart)
        self.length = self.steps if is_small(graph) else min(series_length(graph), self.steps)
        coefficients = [restart * (1 - restart) ** steps for steps in range(1, self.length + 1)]
        out_shares = 1 / graph.out_degrees.clamp(min=1).float()
        in_shares = 1 / graph.in_degrees.clamp(min=1).float()
        self.along = WalkSums(graph, coefficients, out_shares)
        self.against = WalkSums(graph, coefficients, in_shares)
        self.source_factors = out_shares / self._kept_mass(graph.out_adjacency, out_shares) / 2
        self.target_factors = in_shares / self._kept_mass(graph.in_adjacency, in_shares) / 2

    def approximations(self) -> list[str]:
        if self.length == self.steps:
            return []
        return [
            f"PageRank counts only walks of up to {self.length} steps, because the graph is large."
        ]

    def columns(self, nodes: Tensor) -> Tensor:
        scores = self.along.columns(nodes).mul_(self.source_factors[nodes])
        return scores.addcmul_(self.against.columns(nodes), self.target_factors[:, None])

    def pairs(self, pairs: Pairs) -> Tensor:
        along = self.along.pairs(pairs) * self.source_factors[pairs.u]
        against = self.against.pairs(pairs) * self.target_factors[pairs.v]
        return along + against

    def _kept_mass(self, adjacency: Csr, shares: Tensor) -> Tensor:
        """[N] sums of each root's series, which loses mass at dead ends. A restart there returns it."""
        step = adjacency.scale_rows((1 - self.restart) * shares)
        mass = torch.full_like(shares, self.restart).unsqueeze(1)
        for _ in range(self.steps):
            mass = (step @ mass).add_(self.restart)
        return mass.squeeze(1)
