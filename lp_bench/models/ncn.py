"""Neural Common Neighbours, on trained or untrained propagation.

From "Neural Common Neighbor with Completion for Link Prediction" (Wang, Yang and Zhang, 2024).
"""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from lp_bench.checks import choice, count, number
from lp_bench.errors import require
from lp_bench.graph import Features, Graph, Pairs, Shape, Stage
from lp_bench.graph.propagation import OPERATORS, operator, propagate
from lp_bench.models.base import LinkPredictor, Settings, check_hidden, check_layers
from lp_bench.models.embedding import encoder_bytes
from lp_bench.nn.common_neighbours import Completion, NeighbourDecoder, Nodes
from lp_bench.nn.convolutions import convolution
from lp_bench.nn.layers import Dropout, Linear
from lp_bench.sampling import Batch, Sampler, Training
from lp_bench.storage.tensors import Tensors

DROPOUT_PLACES = ("input", "encoder", "tail", "decoder", "encoder_edges", "decoder_edges")
# Without a `batch_size`, an epoch has this many steps, or more if a step would pass these edges.
_USUAL_STEPS = 8
_MOST_EDGES = 2**16
_LONGEST_INTERVAL = 20  # Epochs between validations, unless `validate_every` is set.


class Encoder(nn.Module):
    """What the two encoders share: their dropout, and a learned vector per featureless node."""

    def __init__(self, shape: Shape, hidden: int, rates: dict[str, float]) -> None:
        super().__init__()
        self.drop_input = Dropout(rates["input"])
        self.drop_hidden = Dropout(rates["encoder"])
        self.vectors = None
        if not shape.num_features:
            self.vectors = nn.Parameter(torch.randn(shape.num_nodes, hidden))

    def start(self, x: Features) -> Features:
        """The features, or the learned vectors in their place."""
        return self.drop_input(x if self.vectors is None else self.vectors)


class TrainedEncoder(Encoder):
    """h = l x (layer, LayerNorm, dropout, ReLU)."""

    def __init__(
        self, shape: Shape, hidden: int, rates: dict[str, float], layer: str, layers: int
    ) -> None:
        super().__init__(shape, hidden, rates)
        widths = [shape.num_features or hidden] + [hidden] * (layers - 1)
        self.layers = nn.ModuleList(convolution(layer, width, hidden) for width in widths)
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in widths)

    def forward(self, x: Features, graph: Graph) -> Tensor:
        h: Any = self.start(x)
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = self.drop_hidden(norm(layer(h, graph))).relu()
        return h


class UntrainedEncoder(Encoder):
    """h = scale x Sˡ Linear(X), where the l steps have no weights."""

    def __init__(
        self, shape: Shape, hidden: int, rates: dict[str, float], kind: str, steps: int
    ) -> None:
        super().__init__(shape, hidden, rates)
        self.kind = choice("model.operator", kind, OPERATORS)
        self.steps = steps
        self.drop_tail = Dropout(rates["tail"])
        self.linear = Linear(shape.num_features, hidden) if shape.num_features else nn.Identity()
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, x: Features, graph: Graph) -> Tensor:
        h = self.drop_hidden(self.linear(self.start(x)))
        h = propagate(operator(graph, self.kind), h, self.steps)
        return self.scale * self.drop_tail(h)


def drop_edges(graph: Graph, rate: float) -> Graph:
    """Edge dropout. The remaining weights grow, so that sums keep their size."""
    if not rate:
        return graph
    kept = graph.keep_edges(torch.rand(graph.num_edges, device=graph.device) >= rate)
    weights = kept.weights
    if weights is None:
        weights = torch.ones(kept.num_edges, device=graph.device)
    return replace(kept, weights=weights / (1 - rate))


def _checked_rates(dropout: Any) -> dict[str, float]:
    require(
        isinstance(dropout, dict),
        "This model has several rates: set model.dropout.input and the like.",
    )
    rates = dict.fromkeys(DROPOUT_PLACES, 0.0)
    for place, rate in dropout.items():
        choice("setting in model.dropout", place, DROPOUT_PLACES)
        rates[place] = number(f"model.dropout.{place}", rate, zero=True, below=1)
    return rates


def _checked_completion(settings: dict[str, Any] | None) -> Completion | None:
    if not settings:
        return None
    for name in settings:
        choice("setting in model.completion", name, Completion._fields)
    return Completion(
        prior=number("model.completion.prior", settings.get("prior")),
        scale=number("model.completion.scale", settings.get("scale"), zero=True),
        offset=number("model.completion.offset", settings.get("offset"), zero=True),
        weight=number("model.completion.weight", settings.get("weight"), zero=True),
        max_neighbours=count("model.completion.max_neighbours", settings.get("max_neighbours")),
        training_neighbours=count(
            "model.completion.training_neighbours", settings.get("training_neighbours")
        ),
    )


class NCN(LinkPredictor):
    """logit = MLP(β MLP(Σ h'_w over the common neighbours w) + MLP(h_u * h_v)), h' = h + MLP(h).

    It reads a directed graph as an undirected one.

    Args:
        dropout: A rate for each of `DROPOUT_PLACES`.
        hidden: The width of the encoder and of the decoder.
        layers: The depth of the encoder.
        layer: The kind of its trained layers.
        operator: If set, `layers` untrained steps of this kind replace them.
        output_layers: The hidden layers of the last MLP.
        decoder_lr: The decoder's learning rate. `lr` is the encoder's.
        completion: With the fields of `Completion`, this is NCNC.
        sampled_neighbours: If set, a training step looks for a pair's common neighbours among this
            many neighbours of one end, which stand for all. Evaluation always finds all.
        validate_every: Unset, it is the number of epochs that score as many pairs as a validation.
    """

    chunk_size = 2**21  # The decoder cuts them further.

    def __init__(
        self,
        shape: Shape,
        dropout: Any,
        hidden: int,
        layers: int,
        layer: str,
        operator: str | None,
        output_layers: int,
        decoder_lr: float | None,
        batch_size: int | None,
        completion: dict[str, Any] | None = None,
        sampled_neighbours: int | None = None,
        validate_every: int | None = None,
        **training: Any,
    ) -> None:
        if validate_every is not None:
            training["validate_every"] = validate_every
        super().__init__(
            shape, batch_size=_MOST_EDGES if batch_size is None else batch_size, **training
        )
        self.adapts_validation = validate_every is None
        # A step hides its own edges, so a single step would leave no message graph.
        self.least_steps = _USUAL_STEPS if batch_size is None else 2
        self.decoder_lr = self.lr if decoder_lr is None else number("model.decoder_lr", decoder_lr)
        self.rates = _checked_rates(dropout)
        check_hidden(hidden)
        check_layers(layers)
        self.encoder: Encoder
        if operator is None:
            require(
                not self.rates["tail"],
                "model.dropout.tail acts only after untrained steps: leave it at 0, "
                "or set model.operator.",
            )
            self.encoder = TrainedEncoder(shape, hidden, self.rates, layer, layers)
        else:
            require(
                layer == "gcn",
                f"model.layer={layer} does nothing, as untrained steps replace the layers: "
                "choose them with model.operator.",
            )
            self.encoder = UntrainedEncoder(shape, hidden, self.rates, operator, layers)
        count("model.output_layers", output_layers, most=8)
        if sampled_neighbours is not None:
            count("model.sampled_neighbours", sampled_neighbours)
        self.decoder = NeighbourDecoder(
            hidden,
            self.rates["decoder"],
            output_layers,
            _checked_completion(completion),
            sampled_neighbours,
        )

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        trained_layers = 1 if settings["operator"] else settings["layers"]
        return encoder_bytes(shape, settings["hidden"], trained_layers)

    @classmethod
    def upgrade(
        cls, tensors: Tensors, settings: Settings, version: int
    ) -> tuple[Tensors, Settings]:
        """Format 1 may hold settings that had no effect, and that are refused now.

        Its training took as many neighbours for completion as its evaluation does.
        """
        if completion := settings.get("completion"):
            as_trained = {"training_neighbours": completion["max_neighbours"]}
            settings = settings | {"completion": completion | as_trained}
        dropout = {place: settings["dropout"].get(place, 0.0) for place in DROPOUT_PLACES}
        if settings["operator"] is None:
            return tensors, settings | {"dropout": dropout | {"tail": 0.0}}
        return tensors, settings | {"dropout": dropout, "layer": "gcn"}

    @property
    def is_local(self) -> bool:
        return bool(self.shape.num_features)

    def embeddings(self, graph: Graph) -> Tensor:
        """[N, hidden] the encoder's states h."""
        return self.encoder(self.inputs(graph), graph)

    def encode(self, graph: Graph) -> Nodes:
        return self.decoder.nodes(self.embeddings(graph), graph.undirected)

    def decode(self, encoding: Nodes, pairs: Pairs) -> Tensor:
        return self.decoder(encoding, self.without_direction(pairs))

    def sampler(self, training: Training) -> Sampler:
        return self.edge_sampler(training, self.least_steps, hide_targets=True)

    def loss(self, batch: Batch) -> Tensor:
        pairs = batch.pairs
        x = self.inputs(batch.training.graph)  # That graph keeps its normalised features.
        graph = batch.graph.undirected
        h = self.encoder(x, drop_edges(graph, self.rates["encoder_edges"]))
        nodes = self.decoder.nodes(h, drop_edges(graph, self.rates["decoder_edges"]))
        return self.link_loss(self.decoder(nodes, pairs), batch)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [
            {"params": self.encoder.parameters()},
            {"params": self.decoder.parameters(), "lr": self.decoder_lr},
        ]

    def validation_interval(self, stage: Stage) -> int:
        if not self.adapts_validation:
            return self.validate_every
        validated_pairs = stage.positives[0].numel() + stage.negatives[0].numel()
        trained_pairs = (1 + self.negatives_per_positive) * stage.graph.num_edges
        return min(math.ceil(validated_pairs / trained_pairs), _LONGEST_INTERVAL)
