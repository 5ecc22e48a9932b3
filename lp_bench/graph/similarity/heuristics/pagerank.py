"""Personalised PageRank."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.kernels.sparse_algebra import entries_at, product
from lp_bench.graph.similarity import powers
from lp_bench.graph.similarity.heuristics.base import Similarity
from lp_bench.graph.similarity.heuristics.walk_sums import WalkSums

# Pruning alone leaves nothing of a dense graph, where two steps spread the mass thinly everywhere.
# Three steps are the fewest that join the unlinked pairs of a bipartite graph.
_EXACT_STEPS = 3
_REMAINDER = 1e-6


def steps_until(restart: float, remainder: float = _REMAINDER) -> int:
    """The steps after which only `remainder` of the walks have not restarted."""
    return math.ceil(math.log(remainder) / math.log1p(-restart))


class PageRank(Similarity):
    """The mean of π_u(v) and π_v(u), where π_u = α Σₗ (1 − α)ˡ e_u (D⁻¹ A)ˡ and α is `restart`.

    On a small graph the series runs until `remainder` of its mass is left. On a large one, the
    walks of up to three steps are exact. Longer ones are pruned: each step drops the mass at a
    node that is below `tolerance` times the node's degree. It ignores direction.
    """

    def __init__(
        self, graph: Graph, restart: float, tolerance: float, remainder: float = _REMAINDER
    ) -> None:
        super().__init__(graph.undirected)
        self.restart = restart
        self.tolerance = tolerance
        self.steps = steps_until(restart, remainder)
        self.degrees = self.degrees.clamp(min=1)

    def approximations(self) -> list[str]:
        if powers.is_small(self.graph):
            return []
        return [
            f"PageRank prunes walks of more than {_EXACT_STEPS} steps at "
            f"model.tolerance={self.tolerance:g}, because the graph is large."
        ]

    def rooted(self, nodes: Tensor) -> Tensor:
        """[B] roots -> [N, B] probabilities π_root. On a large graph all steps are pruned."""
        if powers.is_small(self.graph):
            return self._series(nodes)
        return self._pruned_columns(nodes, first_step=0)

    def columns(self, nodes: Tensor) -> Tensor:
        root_degrees = self.degrees[nodes]
        if powers.is_small(self.graph):
            rooted = self._series(nodes)
        else:
            rooted = self._short_walks.columns(nodes).div_(root_degrees)
            rooted += self._pruned_columns(nodes, first_step=_EXACT_STEPS + 1)
        return _mean_of_both_ways(rooted, root_degrees, self.degrees[:, None])

    def pairs(self, pairs: Pairs) -> Tensor:
        if powers.is_small(self.graph):
            return super().pairs(pairs)
        root_degrees = self.degrees[pairs.u]
        rooted = self._short_walks.pairs(pairs) / root_degrees + self._long_walks(pairs)
        return _mean_of_both_ways(rooted, root_degrees, self.degrees[pairs.v])

    def _series(self, nodes: Tensor) -> Tensor:
        """[N, B] probabilities, by repeating π ← α e + (1 − α) A D⁻¹ π."""
        step = self.graph.memo(("pagerank", self.restart), self._step_for_columns)
        total = powers.one_hot(nodes, self.graph.num_nodes).mul_(self.restart)
        roots = nodes.long().unsqueeze(0)
        restarts = total.gather(0, roots)
        for _ in range(self.steps):
            total = (step @ total).scatter_add_(0, roots, restarts)
        return total

    def _step_for_columns(self) -> Csr:
        shares = (1 - self.restart) / self.degrees
        return self.adjacency.with_values(shares[self.adjacency.pattern.col])

    def _step_for_rows(self) -> Csr:
        return self.adjacency.scale_rows((1 - self.restart) / self.degrees)

    @cached_property
    def _short_walks(self) -> WalkSums:
        """d_u times the first terms of π_u(v)."""
        shares = [(1 - self.restart) ** steps for steps in range(1, _EXACT_STEPS + 1)]
        return WalkSums(self.graph, [self.restart * share for share in shares], "ra")

    def _pruned_terms(self, nodes: Tensor) -> Iterator[Csr]:
        """The [B, N] terms (1 − α)ˡ e_u (D⁻¹ A)ˡ from l = 0, until pruning leaves nothing."""
        step = self.graph.memo(("pagerank rows", self.restart), self._step_for_rows)
        floors = self.tolerance * self.degrees
        mass = powers.one_hot_rows(nodes, self.graph.num_nodes)
        while mass.nnz:
            yield mass
            heavy = mass.only(mass.values >= floors.index_select(0, mass.pattern.col))
            mass = product(heavy, step)

    def _pruned_columns(self, nodes: Tensor, first_step: int) -> Tensor:
        """The [N, B] part of the probabilities that the terms from `first_step` on give."""
        total = torch.zeros(self.graph.num_nodes, len(nodes), device=nodes.device)
        for mass in islice(self._pruned_terms(nodes), first_step, None):
            cells = mass.pattern.col.long() * len(nodes) + mass.pattern.row
            total.view(-1).index_add_(0, cells, mass.values, alpha=self.restart)
        return total

    def _long_walks(self, pairs: Pairs) -> Tensor:
        """The [P] part of π_u(v) that the terms after the exact ones give."""
        entries_per_root = min(1 / self.tolerance, self.graph.num_nodes)  # Pruning leaves no more.
        roots_at_a_time = math.ceil(powers.sparse_cells(self.graph.device) / entries_per_root)
        total = torch.zeros(len(pairs), device=pairs.u.device)
        for roots, places, (targets, rows) in powers.by_source(pairs, roots_at_a_time):
            for mass in islice(self._pruned_terms(roots), _EXACT_STEPS + 1, None):
                total[places] += entries_at(mass, rows, targets)
        return self.restart * total


def _mean_of_both_ways(rooted: Tensor, root_degrees: Tensor, target_degrees: Tensor) -> Tensor:
    """(π_u(v) + π_v(u)) / 2 from π_u(v) alone, since d_u π_u(v) = d_v π_v(u)."""
    return rooted * (0.5 + root_degrees / (2 * target_degrees))
