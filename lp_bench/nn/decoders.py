"""Decoders: forward(z [N, H], pairs) -> [P] logits, the same for (u, v) and (v, u)."""

from torch import Tensor, nn

from lp_bench.errors import choice
from lp_bench.graph import Pairs
from lp_bench.nn.layers import mlp


class DotDecoder(nn.Module):
    """<z_u, z_v>."""

    chunk_size = 2**22

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        return pairs.dot(z)


class MlpDecoder(nn.Module):
    """A two-layer MLP on z_u * z_v."""

    chunk_size = 2**12

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.mlp = mlp([width, width, 1], dropout)

    def forward(self, z: Tensor, pairs: Pairs) -> Tensor:
        return self.mlp(pairs.product(z)).squeeze(1)


def make_decoder(name: str, width: int, dropout: float) -> DotDecoder | MlpDecoder:
    if choice("model.decoder", name, ("dot", "mlp")) == "dot":
        return DotDecoder()
    return MlpDecoder(width, dropout)
