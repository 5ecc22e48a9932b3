"""SimRank."""

import math
from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.propagation import scaled
from lp_bench.graph.similarity.heuristics.base import Similarity
from lp_bench.graph.similarity.heuristics.walk_sums import WalkSums
from lp_bench.graph.walks import step

EXACT_NODES = 6000
_CONVERGED = 1e-5
_WALK_STEPS = 16
_SAMPLES_AT_A_TIME = 32
_PAIRS_AT_A_TIME = 2**18


class SimRank(Similarity):
    """The expectation of decayᵗ over the time t at which random walks from u and v first meet.

    Up to `EXACT_NODES` nodes, Jeh and Widom's recursion is iterated. Beyond that, meetings at the
    first step are counted exactly, and `samples` sets of coupled walks estimate the later ones
    (Fogaras and Rácz). It ignores direction.
    """

    def __init__(self, graph: Graph, decay: float, samples: int) -> None:
        super().__init__(graph.undirected)
        self.decay = decay
        self.rounds = math.ceil(samples / _SAMPLES_AT_A_TIME)
        self.samples = self.rounds * _SAMPLES_AT_A_TIME
        self.is_exact = graph.num_nodes <= EXACT_NODES
        self.degrees = self.degrees.clamp(min=1)
        self.common_neighbours = WalkSums.neighbours(self.graph, "cn")

    def approximations(self) -> list[str]:
        if self.is_exact:
            return []
        return [
            f"SimRank is estimated from {self.samples} sets of walks of {_WALK_STEPS} steps, "
            f"because the graph has more than {EXACT_NODES:,} nodes."
        ]

    def columns(self, nodes: Tensor) -> Tensor:
        if self.is_exact:
            return self._matrix[nodes].T
        later = torch.zeros(len(nodes), self.graph.num_nodes, device=nodes.device)
        for weight, positions in self._coupled_walks():
            for row, own_positions in zip(later, positions[nodes], strict=True):
                row += weight * (positions == own_positions).sum(1)
        degree_products = self.degrees[:, None] * self.degrees[nodes]
        first = self.common_neighbours.columns(nodes) / degree_products
        return self.decay * first + later.T / self.samples

    def pairs(self, pairs: Pairs) -> Tensor:
        if self.is_exact:
            return self._matrix[pairs.u, pairs.v]
        later = torch.zeros(len(pairs), device=pairs.u.device)
        size = items_at_once(later.device, _PAIRS_AT_A_TIME, bytes_each=16 * _SAMPLES_AT_A_TIME)
        chunks = pairs.index.split(size, dim=1)
        for weight, positions in self._coupled_walks():
            for part, (u, v) in zip(later.split(size), chunks, strict=True):
                together = positions.index_select(0, u) == positions.index_select(0, v)
                part += weight * together.sum(1)
        degree_products = self.degrees[pairs.u] * self.degrees[pairs.v]
        first = self.common_neighbours.pairs(pairs) / degree_products
        return self.decay * first + later / self.samples

    @cached_property
    def _matrix(self) -> Tensor:
        """[N, N] scores, by repeating S ← decay P S Pᵀ with ones on the diagonal, for P = D⁻¹ A."""
        mean = scaled(self.adjacency, "mean")
        scores = torch.eye(self.graph.num_nodes, device=self.graph.device)
        change = math.inf
        while change >= _CONVERGED:
            previous = scores
            scores = mean @ (mean @ previous).T
            scores.mul_(self.decay).fill_diagonal_(1)
            change = float(previous.sub_(scores).abs_().max())
        return scores

    def _coupled_walks(self) -> Iterator[tuple[float, Tensor]]:
        """Each step's weight, and the [N, S] positions of S walks from every node after that step.

        Within one sample, all walks that stand on a node move to the same neighbour, so walks that
        have met stay together. The walks depend on the graph alone, and not on the pairs.
        """
        generator = torch.Generator().manual_seed(0)
        all_nodes = torch.arange(self.graph.num_nodes, device=self.graph.device)
        starts = all_nodes.unsqueeze(1).repeat(1, _SAMPLES_AT_A_TIME)
        for _ in range(self.rounds):
            positions = starts
            for time in range(1, _WALK_STEPS + 1):
                moves = step(self.graph, starts, generator)
                positions = moves.gather(0, positions)
                yield (
                    self._worth_of_meeting(time) - self._worth_of_meeting(time + 1),
                    positions.int(),
                )

    def _worth_of_meeting(self, time: int) -> float:
        """What a first meeting at `time` adds to the estimate. The weights from then on sum to it."""
        if time == 1 or time > _WALK_STEPS:  # The first step is counted exactly.
            return 0.0
        return self.decay**time
