"""The base of models that give each node a vector and score a pair from its two vectors."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

from torch import Tensor

from lp_bench.checks import count, flag, number
from lp_bench.errors import require, wrong_output
from lp_bench.graph import Csr, Features, Graph, Pairs, Shape
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.models.base import LinkPredictor, Settings, check_hidden, check_layers
from lp_bench.nn.all_pairs import all_pairs_loss, check_pair_count
from lp_bench.nn.decoders import (
    BYTES_PER_COLUMN,
    DirectedDecoder,
    DotDecoder,
    MlpDecoder,
    Term,
    factors,
    is_bilinear,
    make_decoder,
)
from lp_bench.nn.fast_paths import all_inner_products
from lp_bench.nn.layers import Dropout
from lp_bench.nn.losses import balanced_cross_entropy, pairwise_loss
from lp_bench.sampling import Batch, Sampler, Training

_USUAL_DECODER_LAYERS = 2
_MOST_DECODER_LAYERS = 16
_FLOAT_BYTES = 4
# The weight, its gradient, Adam's two moments and the best epoch's copy.
_COPIES_OF_A_WEIGHT = 5


def encoder_bytes(shape: Shape, hidden: int, layers: int, out_and_in: bool = False) -> int:
    """The least memory for training `layers` dense layers on every node.

    With `out_and_in`, each layer has weights for either direction.
    """
    further_layers = check_layers(layers) - 1
    weights = check_hidden(hidden) * (shape.width + further_layers * hidden)
    if out_and_in:
        weights *= 2
    node_states = (3 + further_layers) * shape.num_nodes * hidden
    return _FLOAT_BYTES * (_COPIES_OF_A_WEIGHT * weights + node_states)


def require_informative_features(graph: Graph) -> None:
    """Refuse features that are the same for all nodes, from which no encoder can learn."""
    x = graph.features
    if x is None:
        return
    if isinstance(x, Csr):
        matrix = x.to_scipy()
        varies = (matrix.max(axis=0) != matrix.min(axis=0)).nnz > 0
    else:
        varies = bool((x.amax(0) != x.amin(0)).any())
    require(
        varies,
        "All nodes have the same features, so this model cannot tell them apart: "
        "check the features, or leave them out.",
    )


def _decoder_depth(decoder: str, layers: int | None) -> int:
    if layers is None:
        return _USUAL_DECODER_LAYERS
    require(
        decoder == "mlp",
        f"model.decoder_layers is the depth of an MLP and model.decoder={decoder} has none: "
        "set it to null, or use model.decoder=mlp.",
    )
    return count("model.decoder_layers", layers, most=_MOST_DECODER_LAYERS)


class EmbeddingModel(LinkPredictor):
    """A subclass supplies `encode(graph) -> [N, hidden]`.

    It scores u → v and v → u alike, unless it sets `splits_vectors = True`. Then, on a directed
    graph, the decoder pairs the first half of u's vector with the second half of v's.

    Its `loss` may also be `all_pairs`, where each step scores every possible link. The decoder must
    then be `dot` or `signed`.

    Args:
        hidden: The width of a node's vector. Where it has a source and a target half, it is even.
        decoder: `dot` scores a pair by the inner product, `signed` by one in which half of the
            columns count negatively, and `mlp` by an MLP on z_u * z_v.
        dropout: The rate between layers, also in the decoder.
        inner_product_start: Whether the `mlp` decoder starts near an inner product, and so needs
            fewer steps.
        input_scale: A factor on the normalised features. The first layer learns that much faster.
        input_dropout: The rate on the features that `inputs` returns.
        decoder_layers: The depth of the `mlp` decoder. Unset: 2.
        positive_weight: How many non-edges an edge counts for under `loss=all_pairs`.
        observed_share: The share of all true links that `loss=all_pairs` takes the edges to be.
        hide_targets: Whether a step's own edges leave its message graph, as in HeaRT. An epoch
            then has at least two steps.
        training: The settings of `LinkPredictor`.
    """

    #: Whether, on a directed graph, a node's vector is its source half and then its target half.
    splits_vectors: ClassVar[bool] = False
    loss_names = (*LinkPredictor.loss_names, "all_pairs")

    def __init__(
        self,
        shape: Shape,
        hidden: int = 128,
        decoder: str = "dot",
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        decoder_layers: int | None = None,
        positive_weight: float = 1.0,
        observed_share: float = 1.0,
        input_scale: float = 1.0,
        inner_product_start: bool = False,
        hide_targets: bool = False,
        **training: Any,
    ) -> None:
        super().__init__(shape, **training)
        self.hidden = check_hidden(hidden)
        self.dropout = number("model.dropout", dropout, zero=True, below=1)
        self.input_scale = number("model.input_scale", input_scale)
        self.drop_inputs = Dropout(input_dropout, "model.input_dropout")
        self.has_dropout = bool(dropout or input_dropout)
        has_halves = self.splits_vectors and shape.directed
        depth = _decoder_depth(decoder, decoder_layers)
        self.decoder = make_decoder(decoder, hidden, dropout, has_halves, depth)
        if flag("model.inner_product_start", inner_product_start):
            for part in self.decoder.modules():
                if isinstance(part, MlpDecoder):
                    part.lean_to_inner_product()
        self.chunk_size = self.decoder.chunk_size
        self.positive_weight = number("model.positive_weight", positive_weight)
        self.observed_share = number("model.observed_share", observed_share)
        require(observed_share <= 1, "model.observed_share is a share: use a number up to 1.")
        self.hide_targets = flag("model.hide_targets", hide_targets)
        require(
            not (hide_targets and self.why_not_new_edges()),
            "model.hide_targets acts on message passing and this model has none: leave it out.",
        )
        self._check_loss()

    def _check_loss(self) -> None:
        if self.loss_name != "all_pairs":
            require(
                self.positive_weight == 1 and self.observed_share == 1,
                "model.positive_weight and model.observed_share act only with "
                "model.loss=all_pairs: leave them at 1.",
            )
            return
        require(
            is_bilinear(self.decoder),
            "model.loss=all_pairs needs a decoder that is an inner product: use model.decoder=dot "
            "or model.decoder=signed.",
        )
        require(
            self.negatives_per_positive == 1,
            "model.loss=all_pairs draws no negatives: leave model.negatives_per_positive at 1, "
            "and weigh the edges with model.positive_weight.",
        )
        require(
            not self.hide_targets,
            "Under model.loss=all_pairs every edge is a target of every step, so none would be "
            "left to pass messages: set model.hide_targets=false.",
        )

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        return encoder_bytes(shape, settings.get("hidden", 1), layers=1)

    @property
    def tells_direction(self) -> bool:
        return isinstance(self.decoder, DirectedDecoder)

    @abstractmethod
    def encode(self, graph: Graph) -> Tensor:
        """[N, hidden] node vectors."""

    def decode(self, encoding: Tensor, pairs: Pairs) -> Tensor:
        return self.decoder(self._checked(encoding, pairs.num_nodes), pairs)

    def pairs_at_once(self) -> int:
        if is_bilinear(self.decoder):
            return self.chunk_size
        return items_at_once(self.device, self.chunk_size, BYTES_PER_COLUMN * self.hidden)

    def _checked(self, z: Any, num_nodes: int) -> Tensor:
        if not isinstance(z, Tensor) or z.dim() != 2 or len(z) != num_nodes:
            raise wrong_output(self, "encode", f"[{num_nodes}, {self.hidden}]", z)
        return z

    def embeddings(self, graph: Graph) -> Tensor:
        """[N, hidden] node vectors."""
        return self.encode(graph)

    @property
    def scores_by_inner_product(self) -> bool:
        """Whether a pair's score is the inner product of its two embeddings, or of their halves."""
        if isinstance(self.decoder, DirectedDecoder):
            return isinstance(self.decoder.inner, DotDecoder)
        return isinstance(self.decoder, DotDecoder)

    def against_all(self, encoding: Tensor, nodes: Tensor) -> Tensor | None:
        if not is_bilinear(self.decoder):
            return None
        sources, targets = factors(self.decoder, encoding)
        return all_inner_products(sources[nodes], targets)

    def inputs(self, graph: Graph) -> Features:
        x = super().inputs(graph)
        if self.input_scale != 1:
            factor = self.input_scale
            x = x.with_values(factor * x.values) if isinstance(x, Csr) else factor * x
        return self.drop_inputs(x)

    def check_graph(self, graph: Graph) -> None:
        if self.reads_features:
            require_informative_features(graph)
        if self.loss_name == "all_pairs":
            check_pair_count(graph)

    def refuse_idle_dropout(self) -> None:
        """An encoder without hidden layers calls this, as `dropout` might then act on nothing."""
        require(
            not (self.dropout and is_bilinear(self.decoder)),
            "model.dropout acts on hidden layers and this model has none: leave it out, "
            "or use model.decoder=mlp.",
        )

    def sampler(self, training: Training) -> Sampler:
        if self.hide_targets:
            return self.edge_sampler(training, least_steps=2, hide_targets=True)
        return self.edge_sampler(training)

    def label_term(self, batch: Batch) -> Term:
        """The `link_loss` of the batch's pairs, in the form that the decoders take."""
        require(
            self.loss_name != "all_pairs",
            "This model learns from sampled pairs: use model.loss=bce or model.loss=pairwise.",
        )
        pairs = batch.pairs
        if self.loss_name == "pairwise":
            rows = batch.comparisons
            labels = batch.labels[rows]
            return Term(pairs.u[rows], pairs.v[rows], labels, lambda y, _: pairwise_loss(y))
        loss = partial(balanced_cross_entropy, negatives_per_positive=batch.negatives_per_positive)
        return Term(pairs.u, pairs.v[:, None], batch.labels[:, None], loss)

    def loss(self, batch: Batch) -> Tensor:
        if is_bilinear(self.decoder) and self.loss_name != "all_pairs":
            return super().loss(batch)
        z = self._checked(self.training_encoding(batch.graph), batch.graph.num_nodes)
        if self.loss_name == "all_pairs":
            sources, targets = factors(self.decoder, z)
            graph = batch.training.graph
            return all_pairs_loss(
                sources, targets, graph, self.positive_weight, self.observed_share
            )
        return self.decoder.loss(z, [self.label_term(batch)])
