from typing import Any

from torch import Tensor

from lp_bench.graph import Graph, Shape
from lp_bench.graph.propagation import operator
from lp_bench.models import EmbeddingModel
from lp_bench.nn.layers import Linear


class MixHop(EmbeddingModel):
    """z = share X W + (1 - share) S X W."""

    def __init__(self, shape: Shape, share: float = 0.2, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.share = share
        self.linear = Linear(shape.width, self.hidden)

    def encode(self, graph: Graph) -> Tensor:
        own = self.linear(self.inputs(graph))
        return self.share * own + (1 - self.share) * (operator(graph, "gcn") @ own)
