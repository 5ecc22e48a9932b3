"""A directed graph as a bipartite one, in which each node is once a source and once a target."""

from collections.abc import Callable

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.similarity.heuristics.base import Similarity


class BetweenRoles(Similarity):
    """The similarity that `make` builds on 2N nodes, where the link u → v joins u and N + v."""

    def __init__(self, graph: Graph, make: Callable[[Graph], Similarity]) -> None:
        super().__init__(graph)
        self.inner = make(graph.memo("roles", self._bipartite_graph))

    def columns(self, nodes: Tensor) -> Tensor:
        return self.inner.columns(nodes)[self.graph.num_nodes :]

    def pairs(self, pairs: Pairs) -> Tensor:
        return self.inner.pairs(Pairs(self._as_roles(pairs.index), 2 * self.graph.num_nodes))

    def _bipartite_graph(self) -> Graph:
        num_nodes = self.graph.num_nodes
        return Graph.of(2 * num_nodes, self._as_roles(self.graph.edges), left=num_nodes)

    def _as_roles(self, pairs: Tensor) -> Tensor:
        sources, targets = pairs
        return torch.stack([sources, targets + self.graph.num_nodes])
