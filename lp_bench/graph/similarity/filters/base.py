"""What the linear recommenders share: a graph as a matrix of sources and targets."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import TypeVar

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.similarity.heuristics import Similarity

Value = TypeVar("Value")


def links_count_both_ways(graph: Graph) -> bool:
    """Whether each end of a link is both a source and a target of it."""
    return not (graph.space.bipartite or graph.space.directed)


class Interactions:
    """The unweighted [S, T] `matrix` R of sources and targets, as of users and items.

    In a graph with one kind of node, each node that has links is a source and a target, and
    R = A + I. Without I, a filter would see only paths of odd length, and no common neighbours.
    With direction, row u of A holds the nodes that u links to.
    `sources` and `targets` hold the nodes that the rows and the columns stand for.
    """

    def __init__(self, graph: Graph) -> None:
        edges = graph.edges
        if links_count_both_ways(graph):
            edges = torch.cat([edges, edges.flip(0)], dim=1)
        if not graph.space.bipartite:
            loops = graph.degrees.nonzero().T.expand(2, -1)
            edges = torch.cat([edges, loops], dim=1)
        self.sources, rows = _distinct(edges[0], graph.num_nodes)
        self.targets, columns = _distinct(edges[1], graph.num_nodes)
        self.shape = (len(self.sources), len(self.targets))
        ones = torch.ones(len(rows), device=graph.device)
        self.matrix = Csr.of(rows, columns, ones, self.shape)
        self.transposed = Csr.of(columns, rows, ones, (len(self.targets), len(self.sources)))

    @staticmethod
    def of(graph: Graph) -> "Interactions":
        """The graph's interactions, which are computed once."""
        return graph.memo("interactions", lambda: Interactions(graph))

    def as_graph(self) -> Graph:
        """R as a bipartite graph, with the sources first."""
        pattern = self.matrix.pattern
        edges = torch.stack([pattern.row, pattern.col + len(self.sources)]).long()
        return Graph.of(sum(self.shape), edges, left=len(self.sources))


def _distinct(nodes: Tensor, num_nodes: int) -> tuple[Tensor, Tensor]:
    """The sorted distinct nodes, and each given node's place among them."""
    occurs = torch.bincount(nodes, minlength=num_nodes) > 0
    places = occurs.cumsum(0) - 1
    return occurs.nonzero().squeeze(1), places[nodes]


class LinearFilter(Similarity):
    """Scores R F, for a [T, T] filter F. A node without links scores 0 with every other.

    With one kind of node and no direction, a pair's score is the mean over its two ways.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.interactions = Interactions.of(graph)

    @abstractmethod
    def filtered_rows(self, rows: Csr) -> Tensor:
        """[B, T] sparse rows r -> their [B, T] products r F."""

    @abstractmethod
    def filter_columns(self, targets: Tensor) -> Tensor:
        """[B] places among the targets -> those [T, B] columns of F."""

    def columns(self, nodes: Tensor) -> Tensor:
        links = self.interactions
        scores = torch.zeros(self.graph.num_nodes, len(nodes), device=nodes.device)
        _add_scores(scores, nodes, links.sources, links.targets, self._of_sources)
        if self.graph.space.directed:
            return scores
        _add_scores(scores, nodes, links.targets, links.sources, self._of_targets)
        return scores if self.graph.space.bipartite else scores.div_(2)

    def _of_sources(self, places: Tensor) -> Tensor:
        return self.filtered_rows(self.interactions.matrix[places]).T

    def _of_targets(self, places: Tensor) -> Tensor:
        return self.interactions.matrix @ self.filter_columns(places)


def _add_scores(
    table: Tensor, nodes: Tensor, side: Tensor, partners: Tensor, score: Callable[[Tensor], Tensor]
) -> None:
    """Add to the [N, B] `table` the scores of those `nodes` that are in `side` with its `partners`."""
    on_side = torch.isin(nodes, side)
    if not on_side.any():
        return
    found = score(torch.searchsorted(side, nodes[on_side]))
    if not on_side.all():
        widened = found.new_zeros(len(partners), len(nodes))
        widened[:, on_side] = found
        found = widened
    table.index_add_(0, partners, found.contiguous())


def dense_columns(rows: Csr) -> Tensor:
    """[B, D] sparse rows -> [D, B] dense columns."""
    num_rows, width = rows.shape
    columns = rows.values.new_zeros(width, num_rows)
    return columns.index_put_((rows.pattern.col, rows.pattern.row), rows.values)


def latest_memo(graph: Graph, name: str, settings: Hashable, make: Callable[[], Value]) -> Value:
    """Like `graph.memo`, but only the latest settings' value is kept, as a search tries many."""
    latest: dict[Hashable, Value] = graph.memo(name, dict)
    value = latest.get(settings)  # Another thread may clear it at any moment.
    if value is None:
        latest.clear()
        value = make()
        latest[settings] = value
    return value
