"""Trained and simplified message passing, as in "Link Prediction with Untrained Message Passing
Layers" (Qarkaxhija, Wegner and Scholtes), Sections 3 and 3.2."""

from typing import Any

from torch import Tensor, nn

from lp_bench.checks import choice, flag
from lp_bench.graph import Graph, Shape
from lp_bench.graph.propagation import OPERATORS
from lp_bench.models.base import check_layers
from lp_bench.models.embedding import EmbeddingModel
from lp_bench.nn.convolutions import LAYERS, Propagation, convolution
from lp_bench.nn.layers import Dropout, Linear

ACTIVATIONS = {"elu": nn.ELU, "relu": nn.ReLU}


class GNN(EmbeddingModel):
    """l x (layer, activation, dropout), then Linear. Without `linear`, the last layer gives z."""

    def __init__(
        self,
        shape: Shape,
        layer: str = "gcn",
        layers: int = 1,
        activation: str = "elu",
        linear: bool = True,
        options: dict[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        first = convolution(layer, shape.width, self.hidden, not shape.num_features, options)
        rest = [
            convolution(layer, self.hidden, self.hidden, options=options)
            for _ in range(check_layers(layers) - 1)
        ]
        self.layers = nn.ModuleList([first, *rest])
        activate = ACTIVATIONS[choice("model.activation", activation, ACTIVATIONS)]
        # In place, ELU's gradient needs no exponential. Other layers still need their output.
        in_place = layer in LAYERS and layer != "gin"
        self.between = nn.Sequential(activate(inplace=in_place), Dropout(self.dropout))
        self.linear = Linear(self.hidden, self.hidden) if flag("model.linear", linear) else None
        self.repeatable = layer in LAYERS and not self.has_dropout

    def encode(self, graph: Graph) -> Tensor:
        first, *rest = self.layers
        z = first(self.inputs(graph), graph)
        for layer in rest:
            z = layer(self.between(z), graph)
        return z if self.linear is None else self.linear(self.between(z))


class SimplifiedGNN(EmbeddingModel):
    """z = Linear(Sˡ X)."""

    def __init__(
        self, shape: Shape, operator: str = "gcn", layers: int = 1, **settings: Any
    ) -> None:
        super().__init__(shape, **settings)
        self.refuse_idle_dropout()
        kind = choice("model.operator", operator, OPERATORS)
        self.encoder = Propagation(Linear(shape.width, self.hidden), kind, check_layers(layers))
        self.repeatable = not self.has_dropout

    def encode(self, graph: Graph) -> Tensor:
        return self.encoder(self.inputs(graph), graph)
