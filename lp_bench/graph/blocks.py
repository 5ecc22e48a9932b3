"""Message passing for a few nodes at a time, from all their neighbours or from a sample of them.

A layer takes a `Block` in place of a `Graph`, and then computes only the rows of the block's nodes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.features import Features
from lp_bench.graph.graph import Direction, Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import ranges, spans
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.large_features import InputRows
from lp_bench.graph.propagation import OPERATORS, operator

#: As a fanout, this takes every neighbour.
ALL = -1
_OPPOSITE: dict[Direction, Direction] = {"both": "both", "out": "in", "in": "out"}
_BLOCK_CELLS = 2**25  # The most values that the messages of one block hold on the CPU.
_BYTES_PER_CELL = 16
_MESSAGES_PER_ROW = 2


class Messages(NamedTuple):
    """For each of n messages: the receiver's place in its block, the sender, and the weight."""

    places: Tensor
    senders: Tensor
    weights: Tensor

    def totals(self, num_receivers: int) -> Tensor:
        """[R] the sum of the weights that each receiver gets."""
        return self.weights.new_zeros(num_receivers).index_add_(0, self.places, self.weights)


class Neighbours:
    """A graph's lists of neighbours, without the links at the [P] distinct places `hidden`.

    Nothing is copied, so the cost of a block follows its own size and not the graph's.
    """

    def __init__(self, graph: Graph, hidden: Tensor | None = None) -> None:
        self.graph = graph
        self.hidden = hidden

    def block(self, nodes: Tensor, fanout: int = ALL) -> Block:
        """The messages to [R] `nodes`: at most `fanout` for each, in each direction."""
        directions: list[Direction] = ["out", "in"] if self.graph.space.directed else ["both"]
        messages = {each: self._messages(nodes, fanout, each) for each in directions}
        sender_rows = {direction: found.senders for direction, found in messages.items()}
        return Block(self, nodes, messages, own_rows=nodes, sender_rows=sender_rows)

    def degrees(self, nodes: Tensor, direction: Direction) -> Tensor:
        """[n] nodes -> [n] sums of the weights of all their visible links."""
        matrix = _adjacency(self.graph, direction)
        degrees = self.graph.memo(("row sums", direction), matrix.row_sums)[nodes]
        if self.hidden is None:
            return degrees
        receivers, _, weights = self._hidden_messages(direction)
        running_total = torch.cat([weights.new_zeros(1), weights]).double().cumsum(0)
        first = torch.searchsorted(receivers, nodes)
        last = torch.searchsorted(receivers, nodes, right=True)
        lost = running_total[last] - running_total[first]
        return (degrees - lost.to(degrees.dtype)).clamp_(min=0)

    def _messages(self, nodes: Tensor, fanout: int, direction: Direction) -> Messages:
        matrix = _adjacency(self.graph, direction)
        sizes = matrix.pattern.sizes[nodes].long()
        counts = sizes if fanout == ALL else sizes.clamp(max=fanout)
        places, draws = ranges(torch.zeros_like(counts), counts)
        if fanout != ALL:
            draws = _evenly_spaced(draws, places, sizes, counts)
        entries = matrix.pattern.ptr[nodes][places] + draws
        messages = Messages(places, matrix.pattern.col[entries].long(), matrix.values[entries])
        if self.hidden is not None:
            messages = self._visible(messages, nodes, direction)
        if fanout == ALL:
            return messages
        # A sample stands for all of a node's neighbours, so it gets their whole weight.
        factors = self.degrees(nodes, direction) / messages.totals(len(nodes))
        factors = torch.where(counts < sizes, factors, 1)
        return messages._replace(weights=messages.weights * factors[messages.places])

    def _visible(self, messages: Messages, nodes: Tensor, direction: Direction) -> Messages:
        num_nodes = self.graph.num_nodes
        receivers, senders, _ = self._hidden_messages(direction)
        hidden_keys = receivers * num_nodes + senders
        keys = nodes[messages.places] * num_nodes + messages.senders
        nearest = torch.searchsorted(hidden_keys, keys).clamp_(max=len(hidden_keys) - 1)
        kept = (hidden_keys[nearest] != keys).nonzero().squeeze(1)
        return Messages(*(part[kept] for part in messages))

    def _hidden_messages(self, direction: Direction) -> tuple[Tensor, Tensor, Tensor]:
        """The receivers, senders and weights along the hidden links, sorted in that order."""
        assert self.hidden is not None
        graph = self.graph
        links = graph.edges[:, self.hidden]
        weights = torch.ones(len(self.hidden), device=graph.device)
        if graph.weights is not None:
            weights = graph.weights[self.hidden]
        if direction == "in":
            links = links.flip(0)
        elif direction == "both":
            links = torch.cat([links, links.flip(0)], dim=1)
            weights = weights.repeat(2)
        receivers, senders = links
        order = (receivers * graph.num_nodes + senders).argsort()
        return receivers[order], senders[order], weights[order]


def _adjacency(graph: Graph, direction: Direction) -> Csr:
    if graph.weights is not None:
        return operator(graph, "adjacency", loops=False, direction=direction)
    return graph.in_adjacency if direction == "in" else graph.out_adjacency


def _evenly_spaced(draws: Tensor, places: Tensor, sizes: Tensor, counts: Tensor) -> Tensor:
    """Systematic sampling: draw j of k from d neighbours is number (j d + r) // k, for a random r < d.

    The draws are distinct, each neighbour has the chance k / d, and a hub costs no more than k.
    """
    shifts = torch.randint(2**62, sizes.shape, device=sizes.device) % sizes.clamp(min=1)
    return (draws * sizes[places] + shifts[places]) // counts[places]


@dataclass(frozen=True, eq=False)
class Block:
    """The `messages` that [R] `nodes` receive in one layer.

    The layer's input has a row for every node of the graph or, once the block is `compacted`, for
    each of its `sources`. `own_rows` and `sender_rows` point into that input.
    """

    neighbours: Neighbours
    nodes: Tensor
    messages: dict[Direction, Messages]
    own_rows: Tensor
    sender_rows: dict[Direction, Tensor]
    sources: Tensor | None = None

    def compacted(self) -> Block:
        """The block for an input that holds only the nodes that it reads, in ascending order."""
        parts = [self.nodes, *(messages.senders for messages in self.messages.values())]
        sources, rows = torch.cat(parts).unique(return_inverse=True)
        own_rows, *of_senders = rows.split([len(part) for part in parts])
        sender_rows = dict(zip(self.messages, of_senders, strict=True))
        return replace(self, own_rows=own_rows, sender_rows=sender_rows, sources=sources)

    def narrowed(self, x: Features | InputRows) -> tuple[Features, Block]:
        """Only the rows of the input `x` that the block reads, and the block that goes with them.

        A block with many more messages than `x` has rows reads most of them, so `x` stays whole.
        """
        num_messages = sum(len(messages.senders) for messages in self.messages.values())
        reads_most_rows = self.sources is not None or num_messages > _MESSAGES_PER_ROW * x.shape[0]
        if reads_most_rows and not isinstance(x, InputRows):
            return x, self
        block = self.compacted()
        assert block.sources is not None
        return x[block.sources], block

    def aggregate(
        self, x: Tensor | InputRows, kind: str, loops: bool, direction: Direction
    ) -> Tensor:
        """The block's [R, D] rows of S X, where S is `operator(graph, kind, loops, direction)`."""
        messages = self.messages[direction]
        rows = self.sender_rows[direction]
        if loops:
            to_self = Messages(
                self._places(), self.nodes, messages.weights.new_ones(len(self.nodes))
            )
            messages = Messages(*map(torch.cat, zip(messages, to_self, strict=True)))
            rows = torch.cat([rows, self.own_rows])
        values = self._operator_values(messages, OPERATORS.get(kind, kind), loops, direction)
        matrix = Csr.of(messages.places, rows, values, (len(self.nodes), len(x)))
        return x.multiplied_by(matrix) if isinstance(x, InputRows) else matrix @ x

    def edge_index(self, direction: Direction) -> Tensor:
        """PyG's [2, n] senders and receivers, as rows of the input."""
        places = self.messages[direction].places
        return torch.stack([self.sender_rows[direction], self.own_rows[places]])

    def _places(self) -> Tensor:
        return torch.arange(len(self.nodes), device=self.nodes.device)

    def _operator_values(
        self, messages: Messages, kind: str, loops: bool, direction: Direction
    ) -> Tensor:
        """Unlike a whole matrix, a block lacks the column sums, so it asks for its senders' degrees."""
        if kind == "adjacency":
            return messages.weights
        divisors = messages.totals(len(self.nodes))[messages.places]
        if kind == "symmetric":
            column_sums = self.neighbours.degrees(messages.senders, _OPPOSITE[direction])
            if loops:
                column_sums += 1
            divisors = divisors.sqrt() * column_sums.sqrt()
        return torch.where(divisors > 0, messages.weights / divisors, 0)


def receivers(x: Features | InputRows, graph: Graph | Block) -> Features:
    """The rows of a layer's input `x` for which the layer gives an output."""
    if isinstance(graph, Block):
        return x[graph.own_rows]
    assert not isinstance(x, InputRows)
    return x


def exact_blocks(graph: Graph, width: int) -> Iterator[Block]:
    """All nodes in their order, with all their neighbours, for a layer that is `width` wide."""
    costs = graph.out_degrees + 1
    if graph.space.directed:
        costs = costs + graph.in_degrees
    budget = items_at_once(graph.device, _BLOCK_CELLS // width, _BYTES_PER_CELL * width)
    neighbours = Neighbours(graph)
    for span in spans(costs, budget):
        yield neighbours.block(torch.arange(span.start, span.stop, device=graph.device))
