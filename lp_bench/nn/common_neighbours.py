"""The decoder of "Neural Common Neighbor with Completion" (Wang, Yang and Zhang, 2024)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lp_bench.graph import Csr, Graph, Pairs, PairSet
from lp_bench.graph.similarity.overlap import common_neighbours, one_sided_neighbours
from lp_bench.nn.layers import Dropout, Linear

CHUNK_SIZE = 2**12


class Nodes(NamedTuple):
    """[N, H] states h and h' = h + MLP(h), and the graph whose neighbourhoods are compared."""

    own: Tensor
    pooled: Tensor
    graph: Graph


class Completion(NamedTuple):
    """A neighbour w of u alone counts a t p / (t p + 1 - p), p = sigmoid(scale (logit(v, w) - offset))."""

    prior: float
    scale: float
    offset: float
    weight: float
    max_neighbours: int

    def weights(self, logits: Tensor) -> Tensor:
        p = torch.sigmoid(self.scale * (logits - self.offset))
        return self.weight * self.prior * p / (self.prior * p + 1 - p)


class NeighbourDecoder(nn.Module):
    """logit = MLP(β MLP(c) + MLP(h_u * h_v)), where c sums h' over the common neighbours."""

    def __init__(
        self, width: int, dropout: float, output_layers: int, completion: Completion | None
    ) -> None:
        super().__init__()

        def block(norm: bool = True) -> nn.Sequential:
            return nn.Sequential(
                Linear(width, width),
                nn.LayerNorm(width) if norm else nn.Identity(),
                Dropout(dropout, "model.dropout.decoder"),
                nn.ReLU(inplace=True),
            )

        self.node = nn.Sequential(block(norm=False), block())
        self.common = nn.Sequential(block(norm=False), block())
        self.ends = block()
        self.output = nn.Sequential(*(block() for _ in range(output_layers)), Linear(width, 1))
        self.beta = nn.Parameter(torch.ones(()))
        self.completion = completion

    def nodes(self, h: Tensor, graph: Graph) -> Nodes:
        return Nodes(h, h + self.node(h), graph)

    def forward(self, nodes: Nodes, pairs: Pairs) -> Tensor:
        return self.logits(nodes, pairs, self.members(nodes, pairs))

    def members(self, nodes: Nodes, pairs: Pairs) -> Csr:
        """[P, N] the weight of each node in each pair's c."""
        common = common_neighbours(nodes.graph, pairs.index)
        if self.completion is None:
            return common
        near, far = pairs.index.flatten(), pairs.index.flip(0).flatten()
        end, w, stands_for = one_sided_neighbours(
            nodes.graph, near, far, self.completion.max_neighbours, self.training
        )
        missing, training = PairSet(torch.stack([far[end], w]), pairs.num_nodes), self.training
        with torch.no_grad():
            logits = missing.scores(lambda chunk: self.eval().plain(nodes, chunk), CHUNK_SIZE)
        self.train(training)
        return Csr.of(
            torch.cat([common.pattern.row, end % len(pairs)]),
            torch.cat([common.pattern.col, w]),
            torch.cat([common.values, stands_for * self.completion.weights(logits)]),
            common.shape,
        )

    def plain(self, nodes: Nodes, pairs: Pairs) -> Tensor:
        """The logits without completion."""
        return self.logits(nodes, pairs, common_neighbours(nodes.graph, pairs.index))

    def logits(self, nodes: Nodes, pairs: Pairs, members: Csr) -> Tensor:
        ends = self.ends(pairs.product(nodes.own))
        if self.training:
            return self.output(ends + self.beta * self.common(members @ nodes.pooled)).squeeze(1)
        # Most pairs have no common neighbour, and without dropout those share one MLP(0).
        filled = members.pattern.sizes.nonzero().squeeze(1)
        sums = nn.functional.pad(members[filled] @ nodes.pooled, (0, 0, 0, 1))
        common = (self.beta * self.common(sums)).to(ends.dtype)
        row = torch.full_like(pairs.u, len(filled)).index_put_(
            (filled,), torch.arange(len(filled)).to(pairs.u)
        )
        return self.output(ends + common.index_select(0, row)).squeeze(1)
