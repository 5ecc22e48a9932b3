"""PEG, a GCN whose edges are weighted by the distance between their ends' positions.

From "Equivariant and Stable Positional Encoding for More Powerful Graph Neural Networks" (Wang,
Yin, Zhang and Li, 2022).
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from lp_bench.checks import count
from lp_bench.graph import Csr, Features, Graph, Pairs, Shape
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity.spectrum import truncated_svd
from lp_bench.models.base import LinkPredictor, Settings, check_hidden, check_layers
from lp_bench.models.embedding import encoder_bytes
from lp_bench.models.view_model import single_precision
from lp_bench.nn.layers import Dropout, Linear, mlp
from lp_bench.sampling import Sampler, Training
from lp_bench.sampling.folds import FoldBatch, FoldSampler

_MOST_DIMENSIONS = 1024
_MOST_FOLDS = 100
_GATE_WIDTH = 32
_FLOAT_BYTES = 4
_ENTRIES_AT_ONCE = 2**16
# Added to each degree. Without it, every small component would take an eigenvector for itself.
_DEGREE_SHIFT = 2.0
# A shorter row is rounding noise, as in a component that no eigenvector covers, and stays short.
_SHORTEST_POSITION = 1e-3


class Geometry(NamedTuple):
    """A graph's [N, dimensions] positions, GCN's operator S, and the [nnz] lengths of S's entries."""

    positions: Tensor
    operator: Csr
    lengths: Tensor


class Nodes(NamedTuple):
    """The [N, hidden] vectors h and the [N, dimensions] positions z."""

    vectors: Tensor
    positions: Tensor


def eigenmap(graph: Graph, dimensions: int) -> Tensor:
    """[N, dimensions] unit rows of the lowest eigenvectors of the regularised Laplacian I - Â.

    These have the highest eigenvalues of Â. The decomposition orders them by magnitude, so twice as
    many are computed, and those with negative eigenvalues are left out.
    """
    with single_precision(graph.device):
        spectrum = truncated_svd(graph, 2 * dimensions, weighted=True, shift=_DEGREE_SHIFT)
    values, highest = spectrum.values.topk(dimensions)
    vectors = torch.where(values > 0, spectrum.vectors[:, highest], 0)
    return normalize(vectors, eps=_SHORTEST_POSITION)


def geometry(graph: Graph, dimensions: int) -> Geometry:
    """The positions and edge lengths, which are computed once for a graph."""

    def make() -> Geometry:
        positions = eigenmap(graph.undirected, dimensions)
        matrix = operator(graph, "symmetric")
        blocks = zip(
            matrix.pattern.row.split(_ENTRIES_AT_ONCE),
            matrix.pattern.col.split(_ENTRIES_AT_ONCE),
            strict=True,
        )
        lengths = [(positions[u] - positions[v]).norm(dim=1) for u, v in blocks]
        return Geometry(positions, matrix, torch.cat(lengths))

    return graph.memo(("geometry", dimensions), make)


class PegLayer(nn.Module):
    """(S ⊙ Ξ) X W + b, where Ξ_uv = σ(MLP(‖z_u - z_v‖))."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = Linear(inputs, outputs, glorot=True)
        self.gate = mlp([1, _GATE_WIDTH, 1])

    def forward(self, x: Features, layout: Geometry) -> Tensor:
        """[N, inputs] -> [N, outputs]."""
        terms = self.linear.product(x).to(self.linear.weight.dtype)
        gates = self.gate(layout.lengths[:, None]).squeeze(1).sigmoid()
        weights = (gates * layout.operator.values).to(terms.dtype)
        pattern = layout.operator.pattern
        sums = embedding_bag(
            pattern.col,
            terms,
            pattern.ptr,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )
        return self.linear.add_bias_(sums)


class PEG(LinkPredictor):
    """logit = a <h_u, h_v> + b <z_u, z_v> + c, where `PegLayer`s give h and z is an eigenmap.

    It trains as the paper's PEG+ does: the edges are dealt into folds, and a fold is predicted from
    the positions and edges of the others. As in the authors' code, no activation stands between the
    layers. It reads a directed graph as an undirected one.

    Args:
        dimensions: The number of eigenvectors in a position.
        folds: The number of folds.
        layers: The number of layers.
        hidden: Their width.
        input_dropout: The rate on the features.
    """

    def __init__(
        self,
        shape: Shape,
        dimensions: int,
        folds: int,
        layers: int,
        hidden: int,
        input_dropout: float,
        **training: Any,
    ) -> None:
        super().__init__(shape, **training)
        self.dimensions, self.folds = _checked_sizes(dimensions, folds)
        self.drop_inputs = Dropout(input_dropout, "model.input_dropout")
        widths = [shape.width] + [check_hidden(hidden)] * (check_layers(layers) - 1)
        self.layers = nn.ModuleList(PegLayer(width, hidden) for width in widths)
        # Both start positive, so that alike nodes score high from the first step.
        self.scales = nn.Parameter(torch.ones(2))
        self.bias = nn.Parameter(torch.zeros(()))

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        dimensions, folds = _checked_sizes(settings["dimensions"], settings["folds"])
        positions = _FLOAT_BYTES * (folds + 1) * shape.num_nodes * dimensions
        return positions + encoder_bytes(shape, settings["hidden"], settings["layers"])

    def encode(self, graph: Graph) -> Nodes:
        return self._nodes(self.inputs(graph), graph)

    def _nodes(self, x: Features, graph: Graph) -> Nodes:
        layout = geometry(graph, self.dimensions)
        vectors = self.drop_inputs(x)
        for layer in self.layers:
            vectors = layer(vectors, layout)
        return Nodes(vectors, layout.positions)

    def decode(self, encoding: Nodes, pairs: Pairs) -> Tensor:
        pairs = self.without_direction(pairs)
        vector_scale, position_scale = self.scales
        from_vectors = vector_scale * pairs.dot(encoding.vectors)
        from_positions = position_scale * pairs.cross(encoding.positions, encoding.positions)
        return from_vectors + from_positions + self.bias

    def sampler(self, training: Training) -> Sampler:
        folds = FoldSampler(training, self.folds, self.batch_size, self.negatives_per_positive)
        return self.in_epochs(folds, training.graph)

    def loss(self, batch: FoldBatch) -> Tensor:  # type: ignore[override]
        x = self.inputs(batch.batch.training.graph)  # That graph keeps its normalised features.
        logits = self.decode(self._nodes(x, batch.graph), batch.batch.pairs)
        return self.link_loss(logits, batch.batch)


def _checked_sizes(dimensions: Any, folds: Any) -> tuple[int, int]:
    return (
        count("model.dimensions", dimensions, most=_MOST_DIMENSIONS),
        count("model.folds", folds, least=2, most=_MOST_FOLDS),
    )
