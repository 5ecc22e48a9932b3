"""Untrained message passing.

From "Link Prediction with Untrained Message Passing Layers" (Qarkaxhija, Wegner and Scholtes).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.checks import choice, count
from lp_bench.errors import require
from lp_bench.graph import Csr, Graph, Pairs, Shape
from lp_bench.graph.propagation import OPERATORS, operator, propagate
from lp_bench.graph.similarity.powers import directed_dots, one_hot, propagated_dots
from lp_bench.models.base import MAX_HIDDEN, MAX_LAYERS, LinkPredictor
from lp_bench.models.embedding import require_informative_features
from lp_bench.nn.fast_paths import all_inner_products

# Sparse features with more cells are not propagated into a dense Z. The scores are the same.
_EMBEDDING_CELLS = 2**25


class Vectors(NamedTuple):
    """The nodes' [N, F] vectors as sources and as targets. Without direction they are one tensor."""

    sources: Tensor
    targets: Tensor


class UntrainedGNN(LinkPredictor):
    """score = <z_u, z_v> with z = Sˡ X (Section 3.1).

    On a directed graph the last step has a direction. u → v scores <s_u, t_v>, where s gathers
    Sˡ⁻¹ X from the nodes that u links to, and t gathers it from those that link to v.

    Args:
        operator: S, which is `gcn`, `sage` or `gin`.
        layers: The number of steps, l.
        random_features: A width D. Random signs of that width then replace one-hot features. Their
            inner products estimate the exact ones without bias, with a deviation of at most
            √(2 / D) |z_u| |z_v|.
    """

    chunk_size = 2**24
    scores_by_inner_product = True
    splits_vectors = True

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

    @property
    def tells_direction(self) -> bool:
        return self.shape.directed and self.steps > 0

    def check_graph(self, graph: Graph) -> None:
        require_informative_features(graph)

    def approximations(self, graph: Graph) -> list[str]:
        if self.random_features is None:
            return []
        return [f"The scores are estimated from {self.random_features} random features."]

    def embeddings(self, graph: Graph) -> Tensor:
        """[N, F] Z as a dense matrix, or with direction the [N, 2F] halves s and t."""
        require(
            self.shape.num_features or self.random_features,
            "Without features this model has no node embeddings: set model.random_features=256.",
        )
        vectors = self._vectors(graph)
        return torch.cat(vectors, dim=1) if self.tells_direction else vectors.sources

    def encode(self, graph: Graph) -> Vectors | Graph:
        """The vectors, or the graph itself where they would be too large to hold."""
        if self.random_features:
            return self._vectors(graph)
        x = graph.features
        if x is None or (isinstance(x, Csr) and math.prod(x.shape) > _EMBEDDING_CELLS):
            return graph
        return self._vectors(graph)

    def decode(self, encoding: Vectors | Graph, pairs: Pairs) -> Tensor:
        if isinstance(encoding, Vectors):
            return pairs.cross(encoding.sources, encoding.targets)
        x = self._sparse_inputs(encoding)
        matrix = operator(encoding, self.kind)
        if not self.tells_direction:
            return propagated_dots(encoding, matrix, x, self.steps, self.without_direction(pairs))
        return directed_dots(encoding, matrix, self._last_steps(encoding), x, self.steps - 1, pairs)

    def against_all(self, encoding: Vectors | Graph, nodes: Tensor) -> Tensor:
        if isinstance(encoding, Vectors):
            return all_inner_products(encoding.sources[nodes], encoding.targets)
        # The nodes' columns of t sᵀ, multiplied from the right.
        x = self._sparse_inputs(encoding)
        columns = one_hot(nodes, encoding.num_nodes)
        if self.steps == 0:
            return (x @ x.transposed_product(columns)).T
        matrix = operator(encoding, self.kind)
        source_step, target_step = self._last_steps(encoding)
        columns = source_step.transposed_product(columns)
        for _ in range(self.steps - 1):
            columns = matrix.transposed_product(columns)
        columns = x @ x.transposed_product(columns)
        columns = propagate(matrix, columns, self.steps - 1)
        return (target_step @ columns).T

    def _vectors(self, graph: Graph) -> Vectors:
        x = self._random_signs(graph) if self.random_features else self.inputs(graph).to_dense()
        matrix = operator(graph, self.kind)
        if not self.tells_direction:
            z = propagate(matrix, x, self.steps)
            return Vectors(z, z)
        x = propagate(matrix, x, self.steps - 1)
        source_step, target_step = self._last_steps(graph)
        return Vectors(source_step @ x, target_step @ x)

    def _last_steps(self, graph: Graph) -> tuple[Csr, Csr]:
        """The operators that give s and t. Without direction, both are S."""
        return operator(graph, self.kind, direction="out"), operator(
            graph, self.kind, direction="in"
        )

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
