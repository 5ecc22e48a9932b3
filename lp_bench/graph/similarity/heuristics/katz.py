"""The Katz index."""

import statistics

import torch

from lp_bench.graph.graph import Graph
from lp_bench.graph.similarity.heuristics.base import SHORTEST_LENGTH, series_length
from lp_bench.graph.similarity.heuristics.walk_sums import WalkSums
from lp_bench.graph.similarity.powers import is_small

_FULL_LENGTH = 16
_NEGLIGIBLE_SHARE = 1e-3  # Of the series' sum.
_POWER_ITERATIONS = 30


class Katz(WalkSums):
    """Σₗ βˡ Aˡ, up to walks of `length` steps.

    Left unset, the length is 16 on a small graph, and as much as is cheap on a large one. The
    series has a sum only if βλ < 1 for A's largest eigenvalue λ. Otherwise the longest walks would
    decide alone, so the length is 3.
    """

    def __init__(self, graph: Graph, beta: float, length: int | None) -> None:
        #: βλ, by which each term is smaller than the last. None if the user has set the length.
        self.ratio = None
        if length is None:
            self.ratio = beta * graph.memo("largest eigenvalue", lambda: _largest_eigenvalue(graph))
            length = _default_length(graph, self.ratio)
        super().__init__(graph, [beta**steps for steps in range(1, length + 1)])

    def approximations(self) -> list[str]:
        if self.ratio is None:
            return []
        length = len(self.coefficients)
        stop = f"Katz counts only walks of up to {length} steps"
        if self.ratio >= 1:
            return [f"{stop}, because its series diverges here: a lower model.beta converges."]
        if length < _FULL_LENGTH:
            return [f"{stop}, because the graph is large: model.length sets the limit."]
        if self.ratio**length > _NEGLIGIBLE_SHARE:
            return [f"{stop}, and its series converges slowly here: model.length sets the limit."]
        return []


def _default_length(graph: Graph, ratio: float) -> int:
    if ratio >= 1:
        return SHORTEST_LENGTH
    if is_small(graph):
        return _FULL_LENGTH
    return series_length(graph)


def _largest_eigenvalue(graph: Graph) -> float:
    """By power iteration: the factor by which A stretches the vector tends to it."""
    if graph.space.directed:
        return _growth_of_walks(graph)
    vector = torch.ones(graph.num_nodes, 1, device=graph.device)
    for _ in range(_POWER_ITERATIONS):
        vector = graph.adjacency @ torch.nn.functional.normalize(vector, dim=0)
    return float(vector.norm())


def _growth_of_walks(graph: Graph) -> float:
    """The factor by which a further step multiplies the number of walks, which tends to λ.

    Directed cycles make it swing from step to step, so this is a geometric mean over many steps.
    """
    shares = torch.ones(graph.num_nodes, 1, dtype=torch.float64, device=graph.device)
    factors = []
    for _ in range(_POWER_ITERATIONS):
        shares = graph.out_adjacency @ (shares / shares.sum())
        factors.append(float(shares.sum()))
        if factors[-1] == 0:  # No walk is this long.
            return 0.0
    return statistics.geometric_mean(factors[_POWER_ITERATIONS // 2 :])
