"""The decoder of "Neural Common Neighbor with Completion" (Wang, Yang and Zhang, 2024)."""

from functools import partial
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
    """How much a neighbour w of u alone counts as a common neighbour of (u, v).

    With p = sigmoid(scale (logit(v, w) - offset)), it counts weight · prior p / (prior p + 1 - p).
    A node with more than `max_neighbours` such neighbours is represented by a sample of them.
    """

    prior: float
    scale: float
    offset: float
    weight: float
    max_neighbours: int

    def weights(self, logits: Tensor) -> Tensor:
        """[M] logits of the missing links (v, w) -> [M] how much each w counts."""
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
        """What all pairs share, from the encoder's [N, H] states."""
        return Nodes(h, h + self.node(h), graph)

    def forward(self, nodes: Nodes, pairs: Pairs) -> Tensor:
        """[P] logits."""
        return self.logits(nodes, pairs, self.members(nodes, pairs))

    def members(self, nodes: Nodes, pairs: Pairs) -> Csr:
        """[P, N] the weight of each node in each pair's c."""
        common = common_neighbours(nodes.graph, pairs.index)
        if self.completion is None:
            return common
        # Each pair is looked at from both of its ends: first all u, then all v.
        ends = pairs.index.flatten()
        other_ends = pairs.index.flip(0).flatten()
        end, neighbour, stands_for = one_sided_neighbours(
            nodes.graph, ends, other_ends, self.completion.max_neighbours, self.training
        )
        logits = self._missing_link_logits(nodes, torch.stack([other_ends[end], neighbour]))
        pair = end % len(pairs)
        return Csr.of(
            torch.cat([common.pattern.row, pair]),
            torch.cat([common.pattern.col, neighbour]),
            torch.cat([common.values, stands_for * self.completion.weights(logits)]),
            common.shape,
        )

    @torch.no_grad()
    def _missing_link_logits(self, nodes: Nodes, links: Tensor) -> Tensor:
        """[2, M] links -> [M] logits, without completion, dropout or gradients."""
        was_training = self.training
        self.eval()
        logits = PairSet(links, nodes.graph.space).scores(partial(self.plain, nodes), CHUNK_SIZE)
        self.train(was_training)
        return logits

    def plain(self, nodes: Nodes, pairs: Pairs) -> Tensor:
        """[P] logits without completion."""
        return self.logits(nodes, pairs, common_neighbours(nodes.graph, pairs.index))

    def logits(self, nodes: Nodes, pairs: Pairs, members: Csr) -> Tensor:
        """[P] logits, where the [P, N] `members` weigh the nodes in each pair's c."""
        ends = self.ends(pairs.product(nodes.own))
        if self.training:
            common = self.beta * self.common(members @ nodes.pooled)
        else:
            common = self._common_without_dropout(nodes, members, ends.dtype)
        return self.output(ends + common).squeeze(1)

    def _common_without_dropout(self, nodes: Nodes, members: Csr, dtype: torch.dtype) -> Tensor:
        """[P, H] β MLP(c). Most pairs have no common neighbour, and those share one MLP(0)."""
        sizes = members.pattern.sizes
        filled = sizes.nonzero().squeeze(1)
        sums = members[filled] @ nodes.pooled
        sums_then_zero = torch.cat([sums, sums.new_zeros(1, sums.shape[1])])
        distinct = (self.beta * self.common(sums_then_zero)).to(dtype)
        rows = torch.full_like(sizes, len(filled), dtype=torch.int64)
        rows[filled] = torch.arange(len(filled), device=rows.device)
        return distinct.index_select(0, rows)
