"""Popularity, which looks at degrees alone."""

from torch import Tensor

from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.similarity.heuristics.base import Similarity


class Popularity(Similarity):
    """(d_u + 1) (d_v + 1). The ones give a node without links the same list as every other."""

    def columns(self, nodes: Tensor) -> Tensor:
        factors = self.degrees + 1
        return (factors[nodes].unsqueeze(1) * factors).T

    def pairs(self, pairs: Pairs) -> Tensor:
        factors = self.degrees + 1
        return factors[pairs.u] * factors[pairs.v]
