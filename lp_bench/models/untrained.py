"""Untrained message passing.

From "Link Prediction with Untrained Message Passing Layers" (Qarkaxhija, Wegner and Scholtes).
"""

import math

import torch
from torch import Tensor

from lp_bench.checks import choice, count
from lp_bench.errors import require
from lp_bench.graph import Csr, Graph, Pairs, Shape
from lp_bench.graph.propagation import OPERATORS, operator, propagate
from lp_bench.graph.similarity.powers import one_hot, propagated_dots
from lp_bench.models.base import MAX_HIDDEN, MAX_LAYERS, LinkPredictor
from lp_bench.models.embedding import require_informative_features
from lp_bench.nn.decoders import inner_products

# Sparse features with more cells are not propagated into a dense Z. The scores are the same.
_EMBEDDING_CELLS = 2**25


class UntrainedGNN(LinkPredictor):
    """score = <z_u, z_v> with z = Sˡ X (Section 3.1).

    Args:
        operator: S, which is `gcn`, `sage` or `gin`.
        layers: The number of steps, l.
        random_features: A width D. Random signs of that width then replace one-hot features. Their
            inner products estimate the exact ones without bias, with a deviation of at most
            √(2 / D) |z_u| |z_v|.
    """

    chunk_size = 2**24
    scores_by_inner_product = True

    def __init__(
        self,
        shape: Shape,
        operator: str,
        layers: int,
        normalize: str,
        random_features: int | None = None,
        monitor: str = "auc",
    ) -> None:
        super().__init__(shape, normalize=normalize, monitor=monitor)
        self.kind = choice("model.operator", operator, OPERATORS)
        self.steps = count("layers", layers, least=0, most=MAX_LAYERS)
        self.random_features = random_features
        if random_features is not None:
            count("model.random_features", random_features, most=MAX_HIDDEN)
            require(
                not shape.num_features,
                "model.random_features is for graphs without features: leave it out.",
            )

    def check_graph(self, graph: Graph) -> None:
        require_informative_features(graph)

    def approximations(self, graph: Graph) -> list[str]:
        if self.random_features is None:
            return []
        return [f"The scores are estimated from {self.random_features} random features."]

    def embeddings(self, graph: Graph) -> Tensor:
        """[N, F] Z, as a dense matrix."""
        require(
            self.shape.num_features or self.random_features,
            "Without features this model has no node embeddings: set model.random_features=256.",
        )
        x = self._random_signs(graph) if self.random_features else self.inputs(graph).to_dense()
        return propagate(operator(graph, self.kind), x, self.steps)

    def encode(self, graph: Graph) -> Tensor | Graph:
        """Z, or the graph itself where Z would be too large to hold."""
        if self.random_features:
            return self.embeddings(graph)
        x = graph.features
        if x is None or (isinstance(x, Csr) and math.prod(x.shape) > _EMBEDDING_CELLS):
            return graph
        return self.embeddings(graph)

    def decode(self, encoding: Tensor | Graph, pairs: Pairs) -> Tensor:
        if isinstance(encoding, Tensor):
            return pairs.dot(encoding)
        matrix = operator(encoding, self.kind)
        return propagated_dots(encoding, matrix, self._sparse_inputs(encoding), self.steps, pairs)

    def against_all(self, encoding: Tensor | Graph, nodes: Tensor) -> Tensor:
        if isinstance(encoding, Tensor):
            return inner_products(encoding, nodes)
        # The nodes' columns of Sˡ X Xᵀ (Sᵀ)ˡ, multiplied from the right.
        x = self._sparse_inputs(encoding)
        matrix = operator(encoding, self.kind)
        columns = one_hot(nodes, encoding.num_nodes)
        for _ in range(self.steps):
            columns = matrix.transposed_product(columns)
        columns = x @ x.transposed_product(columns)
        return propagate(matrix, columns, self.steps).T

    def _sparse_inputs(self, graph: Graph) -> Csr:
        x = self.inputs(graph)
        assert isinstance(x, Csr)
        return x

    def _random_signs(self, graph: Graph) -> Tensor:
        """[N, D] rows of unit length, which are the same in every call and on every device."""
        assert self.random_features
        generator = torch.Generator().manual_seed(0)
        bits = torch.empty(graph.num_nodes, self.random_features).random_(2, generator=generator)
        signs = bits.mul_(2).sub_(1)
        return signs.div_(math.sqrt(self.random_features)).to(graph.device)
