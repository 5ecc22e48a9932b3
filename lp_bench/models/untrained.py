"""Untrained message passing (Qarkaxhija, Wegner and Scholtes, Section 3.1)."""

from typing import Any

import torch
from torch import Tensor

from lp_bench.checks import choice, count
from lp_bench.errors import require
from lp_bench.graph import Csr, Graph, Pairs, Shape
from lp_bench.graph.propagation import OPERATORS, operator, propagate
from lp_bench.graph.similarity.powers import one_hot, propagated_dots
from lp_bench.models.base import MAX_HIDDEN, MAX_LAYERS, LinkPredictor
from lp_bench.nn.decoders import inner_products

_EMBEDDING_CELLS = 2**25


class UntrainedGNN(LinkPredictor):
    """<z_u, z_v> with z = Sˡ X.

    `random_features=D` replaces one-hot features by random signs of width D. Their inner products
    estimate the exact ones without bias, with a deviation of at most √(2 / D) |z_u| |z_v|.
    """

    chunk_size = 2**24

    def __init__(
        self,
        shape: Shape,
        operator: str = "gcn",
        layers: int = 2,
        random_features: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        self.kind = choice("model.operator", operator, OPERATORS)
        self.steps = count("layers", layers, least=0, most=MAX_LAYERS)
        self.random_features = random_features
        self.has_embeddings = bool(shape.num_features or random_features)
        if random_features is not None:
            count("model.random_features", random_features, most=MAX_HIDDEN)
            require(
                not shape.num_features,
                "model.random_features is for graphs without features: leave it out.",
            )

    def encode(self, graph: Graph) -> Tensor | Graph:
        """Z, or the graph itself where Z is better left implicit."""
        x = self.inputs(graph)
        if width := self.random_features:
            generator = torch.Generator().manual_seed(0)
            signs = torch.empty(graph.num_nodes, width).random_(2, generator=generator)
            x = signs.mul_(2).sub_(1).div_(width**0.5).to(graph.device)
        elif isinstance(x, Csr) and (
            graph.features is None or x.shape[0] * x.shape[1] > _EMBEDDING_CELLS
        ):
            return graph
        return propagate(operator(graph, self.kind), x.to_dense(), self.steps)

    def embeddings(self, graph: Graph) -> Tensor:
        z = self.encode(graph)
        if isinstance(z, Tensor):
            return z
        return propagate(operator(graph, self.kind), self.inputs(graph).to_dense(), self.steps)

    def against_all(self, encoding: Tensor | Graph, nodes: Tensor) -> Tensor:
        if isinstance(encoding, Tensor):
            return inner_products(encoding, nodes)
        x, matrix = self.inputs(encoding), operator(encoding, self.kind)
        assert isinstance(x, Csr)
        block = one_hot(nodes, encoding.num_nodes)
        for _ in range(self.steps):
            block = matrix.transposed_product(block)
        return propagate(matrix, x @ x.transposed_product(block), self.steps).T

    def decode(self, encoding: Tensor | Graph, pairs: Pairs) -> Tensor:
        if isinstance(encoding, Tensor):
            return pairs.dot(encoding)
        x = self.inputs(encoding)
        assert isinstance(x, Csr)
        return propagated_dots(encoding, operator(encoding, self.kind), x, self.steps, pairs)
