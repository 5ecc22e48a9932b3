"""The base of models that give each node a vector and score a pair from its two vectors."""

from typing import Any

from torch import Tensor

from lp_bench.graph import Pairs, Shape
from lp_bench.models.base import LinkPredictor, check_hidden
from lp_bench.nn.decoders import make_decoder


class EmbeddingModel(LinkPredictor):
    """A subclass supplies `encode(graph) -> [N, hidden]`."""

    def __init__(
        self,
        shape: Shape,
        hidden: int = 128,
        decoder: str = "dot",
        dropout: float = 0.0,
        **training: Any,
    ) -> None:
        super().__init__(shape, **training)
        self.hidden, self.dropout = check_hidden(hidden), dropout
        self.decoder = make_decoder(decoder, hidden, dropout)
        self.chunk_size = self.decoder.chunk_size

    def decode(self, encoding: Tensor, pairs: Pairs) -> Tensor:
        return self.decoder(encoding, pairs)
