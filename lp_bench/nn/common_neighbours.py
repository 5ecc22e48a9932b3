"""The decoder of "Neural Common Neighbor with Completion" (Wang, Yang and Zhang, 2024)."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from lp_bench.graph import Csr, Graph, Pairs, PairSet
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.similarity.overlap import (
    common_neighbours,
    one_sided_neighbours,
    sampled_common_neighbours,
)
from lp_bench.nn.layers import Dropout, Linear

_PAIRS_AT_ONCE = 2**11  # Their states in the MLPs stay in a CPU's cache.
_STATE_BYTES = 16  # For each pair and hidden unit, as up to four float32 states are alive.
# Pairs that are completed together score a missing link once, however many of them need it.
_MEMBERS_AT_ONCE = 2**23
_MEMBER_BYTES = 64
_LOOKUP_BYTES = 8
#: A training step leaves out of c the nodes that completion gives less weight than this.
NEGLIGIBLE_WEIGHT = 1e-3


class Nodes(NamedTuple):
    """[N, H] states h, what each node adds to a sum, and the graph whose neighbours are compared.

    `pooled` is h' W, where h' = h + MLP(h) and W is the first weight that acts on c: multiplying
    before the sum spares each pair that product. A training step has None, and computes it only
    for the nodes that it sums.
    """

    own: Tensor
    pooled: Tensor | None
    graph: Graph


class Completion(NamedTuple):
    """How much a neighbour w of u alone counts as a common neighbour of (u, v).

    With p = sigmoid(scale (logit(v, w) - offset)), it counts weight · prior p / (prior p + 1 - p).
    A node with more than `max_neighbours` such neighbours is represented by a sample of them,
    and so is one with more than `training_neighbours` in a training step.
    """

    prior: float
    scale: float
    offset: float
    weight: float
    max_neighbours: int
    training_neighbours: int

    def weights(self, logits: Tensor) -> Tensor:
        """[M] logits of the missing links (v, w) -> [M] how much each w counts."""
        p = torch.sigmoid(self.scale * (logits - self.offset))
        return self.weight * self.prior * p / (self.prior * p + 1 - p)


class NeighbourDecoder(nn.Module):
    """logit = MLP(β MLP(c) + MLP(h_u * h_v)), where c sums h' over the common neighbours.

    With `sampled_neighbours`, a training step looks for them among that many neighbours of an end.
    """

    def __init__(
        self,
        width: int,
        dropout: float,
        output_layers: int,
        completion: Completion | None,
        sampled_neighbours: int | None,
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
        self.sampled_neighbours = sampled_neighbours

    def nodes(self, h: Tensor, graph: Graph) -> Nodes:
        """What all pairs share, from the encoder's [N, H] states."""
        return Nodes(h, None if self.training else self._pooled(h), graph)

    def forward(self, nodes: Nodes, pairs: Pairs) -> Tensor:
        """[P] logits."""
        if self.training:
            return self._step_logits(nodes, pairs)
        degrees = nodes.graph.degrees[pairs.index]
        costs = degrees.amin(0)
        if self.completion is not None:
            costs += degrees.clamp(max=self.completion.max_neighbours).sum(0)
        budget = items_at_once(costs.device, _MEMBERS_AT_ONCE, _MEMBER_BYTES)
        return self._logits_in_spans(nodes, pairs, partial(self._members, nodes), costs, budget)

    def _pooled(self, h: Tensor) -> Tensor:
        """[K, H] states h -> h' W."""
        return self._first_on_common.product(h + self.node(h))

    @property
    def _first_on_common(self) -> Linear:
        return cast(Linear, self.common.get_submodule("0.0"))

    def _common_term(self, sums: Tensor) -> Tensor:
        """[P, H] sums c W -> β MLP(c). The first block has no LayerNorm."""
        first, second = self.common
        _, _, dropout, relu = first.children()
        bias = self._first_on_common.bias
        assert bias is not None
        return self.beta * second(relu(dropout(sums + bias)))

    def _members(self, nodes: Nodes, pairs: Tensor) -> Csr:
        """[2, P] pairs -> [P, N] the weight of each node in each pair's c."""
        if self.training and self.sampled_neighbours is not None:
            common = sampled_common_neighbours(nodes.graph, pairs, self.sampled_neighbours)
        else:
            common = common_neighbours(nodes.graph, pairs)
        if self.completion is None:
            return common
        pair, neighbour, weight = self._completed(nodes, pairs, self.completion)
        return Csr.of(
            torch.cat([common.pattern.row, pair]),
            torch.cat([common.pattern.col, neighbour]),
            torch.cat([common.values, weight]),
            common.shape,
        )

    def _completed(
        self, nodes: Nodes, pairs: Tensor, completion: Completion
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The neighbours of one end alone: [M] places of their pairs, themselves and their weights."""
        most = completion.max_neighbours
        if self.training:
            most = min(most, completion.training_neighbours)
        # Each pair is looked at from both of its ends: first all u, then all v.
        ends = pairs.flatten()
        other_ends = pairs.flip(0).flatten()
        end, neighbour, stands_for = one_sided_neighbours(
            nodes.graph, ends, other_ends, most, shuffle=self.training
        )
        missing_links = torch.stack([other_ends.index_select(0, end), neighbour])
        weight = stands_for * completion.weights(self._missing_link_logits(nodes, missing_links))
        pair = end % pairs.shape[1]
        if not self.training:
            return pair, neighbour, weight
        kept = (weight >= NEGLIGIBLE_WEIGHT).nonzero().squeeze(1)
        return pair[kept], neighbour[kept], weight[kept]

    @torch.no_grad()
    def _missing_link_logits(self, nodes: Nodes, links: Tensor) -> Tensor:
        """[2, M] links -> [M] logits, without completion, dropout or gradients."""

        def score(distinct: Pairs) -> Tensor:
            costs = nodes.graph.degrees[distinct.index].amin(0)
            budget = items_at_once(costs.device, _MEMBERS_AT_ONCE, _LOOKUP_BYTES)
            members_of = partial(common_neighbours, nodes.graph)
            return self._logits_in_spans(nodes, distinct, members_of, costs, budget)

        was_training = self.training
        self.eval()
        logits = PairSet(links, nodes.graph.space).scores(score, chunk_size=links.shape[1])
        self.train(was_training)
        return logits

    def _logits_in_spans(
        self,
        nodes: Nodes,
        pairs: Pairs,
        members_of: Callable[[Tensor], Csr],
        costs: Tensor,
        budget: int,
    ) -> Tensor:
        """[P] logits without dropout. The [P] `costs` bound the members, and `budget` a span's."""
        logits = [nodes.own.new_empty(0)]
        for span in spans(costs, budget):
            index = pairs.index[:, span]
            logits.append(self._logits_without_dropout(nodes, index, members_of(index)))
        return torch.cat(logits)

    def _logits_without_dropout(self, nodes: Nodes, pairs: Tensor, members: Csr) -> Tensor:
        """[P] logits of [2, P] pairs with these [P, N] `members`."""
        pooled = nodes.pooled
        if pooled is None:
            summed, members = members.without_empty_columns()
            pooled = self._pooled(nodes.own.index_select(0, summed))
        size = _chunk_size(nodes.own)
        logits = nodes.own.new_empty(pairs.shape[1])

        def score(places: Tensor, common_term: Tensor) -> None:
            chunk = Pairs(pairs.index_select(1, places), len(nodes.own))
            both_terms = self.ends(chunk.product(nodes.own)).add_(common_term)
            logits[places] = self.output(both_terms).squeeze(1).to(logits.dtype)

        # Most pairs have no common neighbour, and those share one MLP(0).
        without_members = self._common_term(pooled.new_zeros(1, pooled.shape[1]))
        for places in (members.pattern.sizes == 0).nonzero().squeeze(1).split(size):
            score(places, without_members)
        filled, members = members.without_empty_rows()
        for places, rows in zip(filled.split(size), members.split(size), strict=False):
            score(places, self._common_term(rows @ pooled))
        return logits

    def _step_logits(self, nodes: Nodes, pairs: Pairs) -> Tensor:
        """[P] logits with dropout and gradients."""
        summed, members = self._members(nodes, pairs.index).without_empty_columns()
        sums = members @ self._pooled(nodes.own.index_select(0, summed))
        products = pairs.product(nodes.own)
        size = _chunk_size(nodes.own)
        logits = []
        for product, own_sums in zip(products.split(size), sums.split(size), strict=True):
            logits.append(self.output(self.ends(product) + self._common_term(own_sums)))
        return torch.cat(logits).squeeze(1)


def _chunk_size(h: Tensor) -> int:
    """How many pairs go through the MLPs at once, for [N, H] states."""
    return items_at_once(h.device, _PAIRS_AT_ONCE, _STATE_BYTES * h.shape[1])
