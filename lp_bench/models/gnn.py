"""Trained and simplified message passing.

From "Link Prediction with Untrained Message Passing Layers" (Qarkaxhija, Wegner and Scholtes).
"""

from functools import partial
from typing import Any

from torch import Tensor, nn

from lp_bench.checks import choice, flag
from lp_bench.errors import require
from lp_bench.graph import Features, Graph, Shape
from lp_bench.graph.blocks import Block
from lp_bench.graph.propagation import OPERATORS
from lp_bench.models.base import Settings, check_layers
from lp_bench.models.embedding import EmbeddingModel, encoder_bytes
from lp_bench.nn.centring import Centring
from lp_bench.nn.convolutions import GIN, LAYERS, convolution, propagation
from lp_bench.nn.layers import Dropout, Linear
from lp_bench.storage.tensors import Tensors

ACTIVATIONS = {"elu": nn.ELU, "relu": nn.ReLU}


def _input_layers(first_layer: nn.Module) -> list[Linear]:
    """Those parts of a convolution that multiply the features."""
    if isinstance(first_layer, GIN):
        first_layer = first_layer.first
    return [part for part in first_layer.modules() if isinstance(part, Linear)]


class MessagePassing(EmbeddingModel):
    """What trained and simplified message passing share."""

    splits_vectors = True

    @property
    def is_local(self) -> bool:
        return bool(self.shape.num_features)

    @property
    def encodes_alike_in_training(self) -> bool:
        return not (self.has_dropout or self.hide_targets)


class GNN(MessagePassing):
    """Trained message passing (Section 3): z = Linear(σ(layer_l(... σ(layer_1(X))))).

    On a directed graph each layer passes messages along and against the links, with separate weights.

    Args:
        layer: One of our convolutions, or the name of one in `torch_geometric.nn`.
        layers: How many there are. Activation and dropout stand between them.
        activation: σ, which is `elu` or `relu`.
        linear: Whether the closing Linear is there. Without it, the last layer gives z.
        options: Further arguments for a convolution of PyG.
        centre: Whether the first layer, unless it is PyG's, subtracts the mean of the features.
            `auto`: if the mean makes up a fifth of a row's squared length.
    """

    def __init__(
        self,
        shape: Shape,
        layer: str,
        layers: int,
        activation: str,
        linear: bool,
        options: dict[str, Any] | None = None,
        centre: bool | str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        self.has_own_layers = layer in LAYERS
        require(
            not (options and self.has_own_layers),
            f"model.options is for PyG's convolutions, and model.layer={layer} is ours: "
            "leave it out.",
        )
        one_hot = not shape.num_features
        make_layer = partial(convolution, layer, options=options, directed=shape.directed)
        self.layers = nn.ModuleList([make_layer(shape.width, self.hidden, one_hot)])
        for _ in range(check_layers(layers) - 1):
            self.layers.append(make_layer(self.hidden, self.hidden))
        self.centring = Centring([] if one_hot else _input_layers(self.layers[0]), centre)
        activate = ACTIVATIONS[choice("model.activation", activation, ACTIVATIONS)]
        # In place, ELU's gradient needs no exponential. GIN and PyG's layers still need their output.
        in_place = self.has_own_layers and layer != "gin"
        self.between = nn.Sequential(activate(inplace=in_place), Dropout(self.dropout))
        self.linear = Linear(self.hidden, self.hidden) if flag("model.linear", linear) else None

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        return encoder_bytes(shape, settings.get("hidden", 1), settings["layers"], shape.directed)

    @classmethod
    def upgrade(
        cls, tensors: Tensors, settings: Settings, version: int
    ) -> tuple[Tensors, Settings]:
        """Format 1 may hold options that our own layers never read."""
        if settings["layer"] in LAYERS:
            return tensors, settings | {"options": None}
        return tensors, settings

    @property
    def encodes_alike_in_training(self) -> bool:
        # One of PyG's layers may have dropout of its own.
        return self.has_own_layers and super().encodes_alike_in_training

    def prepare(self, graph: Graph) -> None:
        self.centring.fit(graph, self.normalize, self.input_scale)

    def saved_settings(self) -> Settings:
        return self.centring.saved_settings()

    def encode(self, graph: Graph) -> Tensor:
        z = self.layer_output(0, self.inputs(graph), graph)
        for depth in range(1, len(self.layers)):
            z = self.layer_output(depth, z, graph)
        return z

    def layer_output(self, depth: int, x: Features, graph: Graph | Block) -> Tensor:
        """[N, hidden] values after the layer at this `depth`, as the next or the decoder gets them."""
        z = self.layers[depth](x, graph)
        if depth < len(self.layers) - 1:
            return self.between(z)
        if self.linear is None:
            return z
        return self.linear(self.between(z))


class SimplifiedGNN(MessagePassing):
    """Simplified message passing (Section 3.2): z = Linear(Sˡ X).

    On a directed graph z is the mean of two such terms, along and against the links.

    Args:
        operator: S, which is `gcn`, `sage` or `gin`.
        layers: The number of steps, l.
    """

    def __init__(self, shape: Shape, operator: str, layers: int, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.refuse_idle_dropout()
        kind = choice("model.operator", operator, OPERATORS)
        self.encoder = propagation(
            shape.width, self.hidden, kind, directed=shape.directed, steps=check_layers(layers)
        )

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        return encoder_bytes(shape, settings.get("hidden", 1), 1, shape.directed)

    def encode(self, graph: Graph) -> Tensor:
        return self.encoder(self.inputs(graph), graph)
