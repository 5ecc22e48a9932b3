"""Popularity, which looks at each node's number of links alone."""

from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.similarity.heuristics.base import Similarity


class FactorProduct(Similarity):
    """a_u b_v, for [N] `source_factors` a and [N] `target_factors` b."""

    def __init__(self, graph: Graph, source_factors: Tensor, target_factors: Tensor) -> None:
        super().__init__(graph)
        self.source_factors = source_factors
        self.target_factors = target_factors

    def columns(self, nodes: Tensor) -> Tensor:
        return (self.source_factors[nodes].unsqueeze(1) * self.target_factors).T

    def pairs(self, pairs: Pairs) -> Tensor:
        return self.source_factors[pairs.u] * self.target_factors[pairs.v]


class Popularity(FactorProduct):
    """(d_u + 1) (d_v + 1). The ones give a node without links the same list as every other.

    With direction, d_u counts the links from u, and d_v those to v.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph, graph.out_degrees.float() + 1, graph.in_degrees.float() + 1)
