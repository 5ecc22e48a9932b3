"""Classical similarities on the unweighted graph.

Each offers `columns`, [B] nodes -> their [N, B] scores against all nodes, and `pairs`.
"""

import math
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from operator import matmul

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.propagation import scaled
from lp_bench.graph.similarity.overlap import common_neighbours, may_overlap
from lp_bench.graph.similarity.powers import (
    SPARSE_CELLS,
    from_columns,
    is_small,
    one_hot,
    pruned,
    reach,
    sparse_dots,
)
from lp_bench.graph.walks import step

_LOOKUP_COST = 300  # Sparse multiply-adds in the time of one neighbour lookup.


class Similarity:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.adjacency = graph, graph.adjacency
        self.degrees = graph.degrees.float()

    def columns(self, nodes: Tensor) -> Tensor:
        raise NotImplementedError

    def pairs(self, pairs: Pairs) -> Tensor:
        return from_columns(self.columns, pairs)

    def identity_rows(self, nodes: np.ndarray) -> scipy.sparse.csr_array:
        """With int64 indices here, each product would widen a copy of the whole other matrix."""
        starts = np.arange(len(nodes) + 1, dtype=np.int32)
        parts = (np.ones(len(nodes), np.float32), nodes.astype(np.int32), starts)
        return scipy.sparse.csr_array(parts, (len(nodes), self.graph.num_nodes))

    def cheaper_first(self, pairs: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """Pairs turned so that the first node reaches fewer nodes in `steps`, and how many."""
        sizes = reach(self.graph, steps)[pairs]
        return torch.where(sizes[0] > sizes[1], pairs.flip(0), pairs), sizes.amin(0)


class WalkSums(Similarity):
    """Σₗ cₗ A (W A)ˡ⁻¹: walks of length l, each worth cₗ times the weights of its inner nodes."""

    def __init__(self, graph: Graph, coefficients: Sequence[float], weighting: str = "cn") -> None:
        super().__init__(graph)
        self.coefficients = list(coefficients)
        divisor = {"cn": self.degrees**0, "aa": self.degrees.log(), "ra": self.degrees}[weighting]
        self.weights = torch.where(divisor > 0, 1 / divisor, 0)

    @classmethod
    def neighbours(cls, graph: Graph, weighting: str) -> "WalkSums":
        """Common neighbours. The two sides of a bipartite graph have none: walk one step more."""
        return cls(graph, [0, 1] if graph.left is None else [0, 0, 1], weighting)

    @cached_property
    def onward(self) -> Csr:
        return self.adjacency.with_values(self.weights.index_select(0, self.adjacency.pattern.col))

    def columns(self, nodes: Tensor) -> Tensor:
        rows = self.adjacency[nodes].pattern
        first = (rows.col.long(), rows.row.long())
        total = torch.zeros(self.graph.num_nodes, len(nodes), device=nodes.device)
        total[first] = self.coefficients[-1]
        for coefficient in reversed(self.coefficients[:-1]):
            total = self.onward @ total
            if coefficient:
                total[first] += coefficient
        return total

    def pairs(self, pairs: Pairs) -> Tensor:
        if self.coefficients == [0, 1]:
            chosen = may_overlap(self.graph, pairs.index)
            ends = torch.stack([end.take(chosen) for end in pairs.index])
            found = self._two_steps(Pairs(ends, pairs.num_nodes))
            return found.new_zeros(len(pairs)).scatter_(0, chosen, found)
        if is_small(self.graph):
            return from_columns(self.columns, pairs)
        return self._sparse(pairs.index)

    def _two_steps(self, pairs: Pairs) -> Tensor:
        """Both ways add the same numbers in the same order, so the choice changes no score."""
        if len(pairs) and self._lookups_are_cheaper(pairs):
            return (common_neighbours(self.graph, pairs.index) @ self.weights[:, None]).squeeze(1)
        return from_columns(self.columns, pairs)

    def _lookups_are_cheaper(self, pairs: Pairs) -> bool:
        degrees, size = self.graph.degrees, self.graph.num_nodes
        lookups = int(torch.minimum(*(degrees.index_select(0, end) for end in pairs.index)).sum())
        sweep = min(len(pairs), size) * (self.adjacency.nnz + 30 * size)
        return lookups <= sweep / _LOOKUP_COST + 4 * len(pairs)  # A sweep also sorts the pairs.

    def _sparse(self, pairs: Tensor) -> Tensor:
        onward, adjacency = self.onward.to_scipy(), self.adjacency.to_scipy()

        def all_but_last_step(nodes: np.ndarray) -> scipy.sparse.csr_array:
            start = self.identity_rows(nodes)
            total = start * self.coefficients[-1]
            for coefficient in reversed(self.coefficients[:-1]):
                total = total @ onward + start * coefficient if coefficient else total @ onward
            return total

        pairs, sizes = self.cheaper_first(pairs, len(self.coefficients) - 1)
        costs = sizes + self.degrees[pairs[1]]
        return sparse_dots(all_but_last_step, adjacency.__getitem__, costs, pairs)


class Jaccard(Similarity):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.common = WalkSums(graph, [0, 1])

    def columns(self, nodes: Tensor) -> Tensor:
        common = self.common.columns(nodes)
        return common / (self.degrees[:, None] + self.degrees[nodes] - common).clamp_(min=1)

    def pairs(self, pairs: Pairs) -> Tensor:
        common = self.common.pairs(pairs)
        return common / (self.degrees.take(pairs.index).sum(0) - common).clamp_(min=1)


def katz(graph: Graph, beta: float, length: int | None) -> WalkSums:
    """Σ βˡ Aˡ, to 16 steps on a small graph where the series converges and to 3 otherwise."""
    if length is None:
        vector = torch.ones(graph.num_nodes, 1, device=graph.device)
        for _ in range(30):  # Power iteration: the length tends to A's largest eigenvalue.
            vector = graph.adjacency @ (vector / vector.norm().clamp(min=1e-30))
        length = 16 if is_small(graph) and beta * vector.norm() < 1 else 3
    return WalkSums(graph, [beta**steps for steps in range(1, length + 1)])


class PageRank(Similarity):
    """The mean of π_u(v) and π_v(u), which is π_u(v) (d_u + d_v) / 2 d_v.

    On a small graph the series runs until `remainder` of its mass is left. On a large one, each
    step drops the mass at v that is below `tolerance` x d_v.
    """

    def __init__(
        self, graph: Graph, restart: float, tolerance: float, remainder: float = 1e-6
    ) -> None:
        super().__init__(graph)
        self.restart, self.tolerance = restart, tolerance
        self.steps = math.ceil(math.log(remainder) / math.log1p(-restart))
        self.degrees = self.degrees.clamp(min=1)
        self.onward = (1 - restart) / self.degrees

    def rooted(self, nodes: Tensor) -> Tensor:
        """[B] roots -> [N, B] visiting probabilities."""
        if not is_small(self.graph):
            return torch.from_numpy(self._pruned(nodes.cpu().numpy()).toarray()).to(nodes.device).T
        matrix = self.graph.memo(
            ("pagerank", self.restart),
            lambda: self.adjacency.with_values(self.onward[self.adjacency.pattern.col]),
        )
        total = start = one_hot(nodes, self.graph.num_nodes).mul_(self.restart)
        roots = nodes.long()[None]
        restarts = start.gather(0, roots)
        for _ in range(self.steps):
            total = (matrix @ total).scatter_add_(0, roots, restarts)
        return total

    def _pruned(self, nodes: np.ndarray) -> scipy.sparse.csr_array:
        matrix = self.graph.memo(
            ("pagerank rows", self.restart),
            lambda: self.adjacency.scale_rows(self.onward).to_scipy(),
        )
        floor, mass = self.tolerance * self.degrees.cpu().numpy(), self.identity_rows(nodes)
        parts = []
        while mass.nnz:
            parts.append(mass)
            mass = pruned(mass, floor) @ matrix
        copies = scipy.sparse.hstack(
            [scipy.sparse.eye_array(len(nodes), dtype=np.float32)] * len(parts)
        )
        return (copies.tocsr() * self.restart) @ scipy.sparse.vstack(parts, format="csr")

    def columns(self, nodes: Tensor) -> Tensor:
        return self.rooted(nodes) * (0.5 + self.degrees[nodes] / (2 * self.degrees[:, None]))

    def pairs(self, pairs: Pairs) -> Tensor:
        if is_small(self.graph):
            return from_columns(self.columns, pairs)
        costs = torch.full((len(pairs),), min(1 / self.tolerance, self.graph.num_nodes))
        rooted = sparse_dots(self._pruned, self.identity_rows, costs, pairs.index)
        return rooted * (0.5 + self.degrees[pairs.u] / (2 * self.degrees[pairs.v]))


class SimRank(Similarity):
    """E[decayᵗ] over the time t at which walks from u and v first meet.

    Up to `EXACT_NODES` nodes the recursion is iterated. Beyond, `samples` sets of coupled walks
    estimate it (Fogaras and Rácz), with a deviation below decay / (2 √samples).
    """

    EXACT_NODES = 6000
    STEPS, LANES = 16, 32

    def __init__(self, graph: Graph, decay: float, samples: int) -> None:
        super().__init__(graph)
        self.decay, self.samples = decay, samples

    @cached_property
    def matrix(self) -> Tensor:
        mean = scaled(self.adjacency, "sage")
        current = torch.eye(self.graph.num_nodes, device=self.graph.device)
        while True:
            previous, current = (
                current,
                (mean @ (mean @ current).T).mul_(self.decay).fill_diagonal_(1),
            )
            if previous.sub_(current).abs_().max() < 1e-5:
                return current

    def columns(self, nodes: Tensor) -> Tensor:
        size = self.graph.num_nodes
        if size <= self.EXACT_NODES:
            return self.matrix[nodes].T
        index = torch.cartesian_prod(nodes, torch.arange(size, device=nodes.device)).T
        return self.pairs(Pairs(index, size)).view(len(nodes), size).T

    def pairs(self, pairs: Pairs) -> Tensor:
        if self.graph.num_nodes <= self.EXACT_NODES:
            return self.matrix[pairs.u, pairs.v]
        device = self.graph.device
        generator, rounds = torch.Generator().manual_seed(0), -(-self.samples // self.LANES)
        everywhere = torch.arange(self.graph.num_nodes, device=device)[:, None].repeat(
            1, self.LANES
        )
        total = torch.zeros(len(pairs), device=device)
        for _ in range(rounds):
            place = everywhere
            for time in range(1, self.STEPS + 1):
                # Walks that have met move together, so these shares add up to decayᵗ.
                share = self.decay**time * (1 - self.decay * (time < self.STEPS))
                place = step(self.graph, everywhere, generator).gather(0, place)
                for span in spans(torch.full_like(total, self.LANES), SPARSE_CELLS):
                    met = place.index_select(0, pairs.u[span]) == place.index_select(
                        0, pairs.v[span]
                    )
                    total[span] += share * met.sum(1)
        return total / (rounds * self.LANES)


class Closeness(Similarity):
    """1 / distance, and 0 without a path. On a large graph, also 0 beyond `LARGE_DEPTH` steps."""

    LARGE_DEPTH = 4

    def columns(self, nodes: Tensor) -> Tensor:
        frontier = one_hot(nodes, self.graph.num_nodes)
        unseen, scores = 1 - frontier, torch.zeros_like(frontier)
        for distance in range(1, 1 + (len(scores) if is_small(self.graph) else self.LARGE_DEPTH)):
            frontier = (self.adjacency @ frontier).clamp_(max=unseen)
            if not frontier.max():
                break
            scores.add_(frontier, alpha=1 / distance)
            unseen -= frontier
        return scores

    def pairs(self, pairs: Pairs) -> Tensor:
        if is_small(self.graph):
            return from_columns(self.columns, pairs)
        adjacency, scores = (
            self.adjacency.to_scipy(),
            torch.zeros_like(pairs.u, dtype=torch.float32),
        )

        def walks(steps: int, nodes: np.ndarray) -> scipy.sparse.csr_array:
            return reduce(matmul, [adjacency] * steps, self.identity_rows(nodes))

        for distance in range(1, self.LARGE_DEPTH + 1):
            waiting = ((scores == 0) & (pairs.u != pairs.v)).nonzero().squeeze(1)
            if len(waiting):
                near, far = (distance + 1) // 2, distance // 2
                ends, sizes = self.cheaper_first(pairs.index[:, waiting], near)
                costs = sizes + reach(self.graph, far)[ends[1]]
                found = sparse_dots(partial(walks, near), partial(walks, far), costs, ends)
                scores[waiting] = (found > 0) / distance
        return scores
