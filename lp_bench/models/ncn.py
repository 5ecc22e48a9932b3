"""Neural Common Neighbours (Wang, Yang and Zhang, 2024), on trained or untrained propagation."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from lp_bench.checks import choice, count, number
from lp_bench.errors import require
from lp_bench.graph import Batch, Graph, Pairs, Shape
from lp_bench.graph.graph import Features
from lp_bench.graph.propagation import OPERATORS, propagate
from lp_bench.graph.propagation import operator as operator_of
from lp_bench.models.base import LinkPredictor, check_hidden, check_layers
from lp_bench.nn.common_neighbours import CHUNK_SIZE, Completion, NeighbourDecoder, Nodes
from lp_bench.nn.convolutions import convolution
from lp_bench.nn.layers import Dropout, Linear
from lp_bench.nn.losses import label_loss

_STEPS = 8  # Per epoch, unless a batch size is set.
_MOST_EDGES = 2**16


class Encoder(nn.Module):
    """Trained `layer`s or, if an `operator` is named, Linear and then l parameter-free steps."""

    def __init__(
        self,
        shape: Shape,
        hidden: int,
        layers: int,
        layer: str,
        operator: str | None,
        dropout: dict[str, float],
    ) -> None:
        super().__init__()
        self.kind = operator and choice("model.operator", operator, OPERATORS)
        self.steps = check_layers(layers)
        self.drop = nn.ModuleDict(
            {
                key: Dropout(dropout[key], f"model.dropout.{key}")
                for key in ("input", "encoder", "tail")
            }
        )
        free = not shape.num_features
        self.vectors = nn.Parameter(torch.randn(shape.num_nodes, hidden)) if free else None
        widths = [hidden if free else shape.num_features] + [hidden] * (layers - 1)
        if self.kind:
            self.linear = nn.Identity() if free else Linear(shape.num_features, hidden)
            self.scale = nn.Parameter(torch.ones(()))
        else:
            self.layers = nn.ModuleList(convolution(layer, width, hidden) for width in widths)
            self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in widths)

    def forward(self, x: Features, graph: Graph) -> Tensor:
        h = self.drop["input"](x if self.vectors is None else self.vectors)
        if self.kind:
            h = self.drop["encoder"](self.linear(h))
            return self.scale * self.drop["tail"](
                propagate(operator_of(graph, self.kind), h, self.steps)
            )
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = self.drop["encoder"](norm(layer(h, graph))).relu()
        return h


def thinned(graph: Graph, rate: float) -> Graph:
    """Edge dropout. The remaining weights grow so that sums keep their size."""
    if not rate:
        return graph
    kept = graph.keep_edges(torch.rand(graph.num_edges, device=graph.device) >= rate)
    weights = (
        torch.ones(kept.num_edges, device=graph.device) if kept.weights is None else kept.weights
    )
    return replace(kept, weights=weights / (1 - rate))


class NCN(LinkPredictor):
    """With `completion` (prior, scale, offset, weight, max_neighbours) this is NCNC."""

    chunk_size = CHUNK_SIZE
    has_embeddings = True

    def __init__(
        self,
        shape: Shape,
        dropout: dict[str, float],
        hidden: int = 256,
        layers: int = 1,
        layer: str = "gcn",
        operator: str | None = None,
        output_layers: int = 1,
        completion: dict[str, Any] | None = None,
        decoder_lr: float | None = None,
        batch_size: int | None = None,
        **training: Any,
    ) -> None:
        super().__init__(
            shape, batch_size=_MOST_EDGES if batch_size is None else batch_size, **training
        )
        self.least_steps = _STEPS if batch_size is None else 2
        self.decoder_lr = self.lr if decoder_lr is None else number("model.decoder_lr", decoder_lr)
        require(
            isinstance(dropout, dict),
            "This model has several rates: set model.dropout.input and the like.",
        )
        self.rates = {
            k: number(f"model.dropout.{k}", v, zero=True, below=1) for k, v in dropout.items()
        }
        self.encoder = Encoder(shape, check_hidden(hidden), layers, layer, operator, dropout)
        for key, value in (completion or {}).items():
            name = f"model.completion.{key}"
            if choice("setting in model.completion", key, Completion._fields) == "max_neighbours":
                count(name, value)
            else:
                number(name, value, zero=key != "prior")
        self.decoder = NeighbourDecoder(
            hidden,
            dropout["decoder"],
            count("model.output_layers", output_layers, most=8),
            Completion(**completion) if completion else None,
        )

    def embeddings(self, graph: Graph) -> Tensor:
        return self.encoder(self.inputs(graph), graph)

    def encode(self, graph: Graph) -> Nodes:
        return self.decoder.nodes(self.embeddings(graph), graph)

    def decode(self, encoding: Nodes, pairs: Pairs) -> Tensor:
        return self.decoder(encoding, pairs)

    def loss(self, batch: Batch) -> Tensor:
        # A target that stayed in the graph would look unlike any test pair.
        keep = torch.ones(batch.graph.num_edges, dtype=torch.bool, device=self.device)
        keep[batch.targets] = False
        rest, pairs = batch.graph.keep_edges(keep), self.training_pairs(batch)
        h = self.encoder(self.inputs(batch.graph), thinned(rest, self.rates["encoder_edges"]))
        nodes = self.decoder.nodes(h, thinned(rest, self.rates["decoder_edges"]))
        return label_loss(self.decoder(nodes, pairs), len(pairs) // 2)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups: list[dict[str, Any]] = [
            {"params": self.encoder.parameters(), "lr": self.lr},
            {"params": self.decoder.parameters(), "lr": self.decoder_lr},
        ]
        return torch.optim.Adam(groups, fused=True)
