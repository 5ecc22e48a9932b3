"""The base of models that give each node a vector and score a pair from its two vectors."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from lp_bench.checks import number
from lp_bench.errors import require
from lp_bench.graph import Batch, Features, Graph, Pairs, Shape
from lp_bench.models.base import LinkPredictor, check_hidden
from lp_bench.nn.decoders import DotDecoder, Term, inner_products, make_decoder
from lp_bench.nn.layers import Dropout


class EmbeddingModel(LinkPredictor):
    """A subclass supplies `encode(graph) -> [N, hidden]`."""

    has_embeddings = True

    def __init__(
        self,
        shape: Shape,
        hidden: int = 128,
        decoder: str = "dot",
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        **training: Any,
    ) -> None:
        super().__init__(shape, **training)
        self.hidden = check_hidden(hidden)
        self.dropout = number("model.dropout", dropout, zero=True, below=1)
        self.drop_inputs = Dropout(input_dropout, "model.input_dropout")
        self.has_dropout = bool(dropout or input_dropout)
        self.decoder = make_decoder(decoder, hidden, dropout)
        self.chunk_size = self.decoder.chunk_size

    def refuse_idle_dropout(self) -> None:
        """For encoders without hidden layers."""
        require(
            not (self.dropout and isinstance(self.decoder, DotDecoder)),
            "model.dropout acts on hidden layers and this model has none: leave it out, "
            "or use model.decoder=mlp.",
        )

    def inputs(self, graph: Graph) -> Features:
        return self.drop_inputs(super().inputs(graph))

    def decode(self, encoding: Tensor, pairs: Pairs) -> Tensor:
        return self.decoder(encoding, pairs)

    def embeddings(self, graph: Graph) -> Tensor:
        return self.encode(graph)

    def against_all(self, encoding: Tensor, nodes: Tensor) -> Tensor | None:
        return inner_products(encoding, nodes) if isinstance(self.decoder, DotDecoder) else None

    def label_term(self, batch: Batch) -> Term:
        pairs = self.training_pairs(batch)
        labels = torch.zeros(len(pairs), 1, device=self.device)
        labels[: len(pairs) // 2] = 1
        return Term(pairs.u, pairs.v[:, None], labels, binary_cross_entropy_with_logits)

    def loss(self, batch: Batch) -> Tensor:
        if isinstance(self.decoder, DotDecoder):
            return super().loss(batch)
        return self.decoder.loss(self.training_encoding(batch.graph), [self.label_term(batch)])
