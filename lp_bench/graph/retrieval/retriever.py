"""The shortlist of a source: the targets that untrained evidence points to."""

import threading
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import top_k
from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.kernels.sparse_algebra import added, product, sorted_rows
from lp_bench.graph.retrieval.hints import lately_popular, partners_by_recency
from lp_bench.graph.retrieval.vector_index import VectorIndex
from lp_bench.graph.roles import by_role
from lp_bench.graph.similarity.neighbours import HUB_LIMIT, degree_scaled
from lp_bench.graph.similarity.sparse_rows import (
    ENTRY_BYTES,
    heaviest,
    heaviest_of_product,
    sorted_table,
    zero_at_own_node,
)
from lp_bench.graph.similarity.spectrum import affordable_rank, shared_spectrum

T = TypeVar("T")
#: How many targets the edges put on a shortlist. Node vectors add as many again.
SHORTLIST = 160
#: How many of the best-connected targets the low-rank score is computed for.
POPULAR = 4096
_KEPT = 100  # The nodes two steps away from which a walk goes on.
_LOW_RANK_WEIGHT = 0.2
_POPULARITY_WEIGHT = 1e-9  # Only decides among targets for which nothing else speaks.
_CELLS_AT_ONCE = 2**20
_SOURCE_BYTES = ENTRY_BYTES * (
    _KEPT * HUB_LIMIT + POPULAR
)  # At most: all walks and low-rank scores.
_QUERIES_AT_ONCE = 1024
_QUERY_BYTES = 2**17  # The scores of an exhaustive search, and their selection.
_SPARE = 32


class Offer(NamedTuple):
    """What may be offered: the nodes of the [N] mask `allowed`, but no link of the `known` graphs."""

    allowed: Tensor
    known: tuple[Graph, ...]

    @classmethod
    def of(cls, graph: Graph, allowed: Tensor | None = None, known: Graph | None = None) -> "Offer":
        """The nodes that are present in `graph` and `allowed`, without its links or `known`'s."""
        mask = _present_mask(graph)
        if allowed is not None:
            mask = mask & allowed.to(graph.device)
        if known is None or known is graph:
            return cls(mask, (graph,))
        return cls(mask, (graph, known.to(graph.device)))

    @property
    def barred(self) -> list[Graph]:
        """Those of the known graphs whose links may not come again."""
        return [graph for graph in self.known if not graph.repeats]

    def memo(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of `make`, which is kept with the graph if all of its nodes are allowed."""
        graph = self.known[0]
        if self.allowed is _present_mask(graph):
            return graph.memo(("offer", key), make)
        return make()

    def targets(self, side: int) -> Tensor:
        """The allowed nodes that a source of this side can link to."""
        span = self.known[0].space.targets_of_side(side)

        def make() -> Tensor:
            return self.allowed[span.start : span.stop].nonzero().squeeze(1) + span.start

        return self.memo(("targets", side), make)

    def only_new(self, sources: Tensor, listed: Tensor) -> Tensor:
        """[B, S] targets, with -1 in place of each source itself and of its known links."""
        pairs = torch.stack([sources[:, None].expand_as(listed), listed.clamp(min=0)]).flatten(1)
        old = pairs[0] == pairs[1]
        for graph in self.barred:
            old |= graph.has_edges(pairs)
        return listed.masked_fill(old.view_as(listed), -1)


def _present_mask(graph: Graph) -> Tensor:
    if graph.present is not None:
        return graph.present
    ones = partial(torch.ones, graph.num_nodes, dtype=torch.bool, device=graph.device)
    return graph.memo("all nodes", ones)


class _Popular(NamedTuple):
    """The T best-connected `nodes` on offer, and their [T, rank] `vectors` for the low-rank score.

    `column_of` [N] is each node's place among them, or -1. `factors` [N] is √dᵥ for each target on
    offer, and 0 for other nodes.
    """

    nodes: Tensor
    vectors: Tensor
    column_of: Tensor
    factors: Tensor


class Retriever:
    """Shortlists targets by short walks, by a low-rank score and by the likeness of node vectors.

    With Â = D^-½ A D^-½, the edges rank v for u by (Â² + Â³ + 0.2 Â_low-rank)[u, v] √dᵥ. Walks are
    sparse rows, and the low-rank score covers the best-connected targets only, so the cost of a
    source does not grow with the graph. `vectors`, if given, are [N, D] unit rows.

    With direction, the same is done on the bipartite graph of sources and targets, and the nodes
    that link to the source are added. With time, so are the targets that are popular of late.

    A source's shortlist does not depend on the other sources. Threads may share a retriever.
    """

    def __init__(self, graph: Graph, vectors: Tensor | None = None) -> None:
        self.graph = graph
        self.vectors = vectors
        self._first_step = degree_scaled(graph, 0.5, 0.5)
        self._next_step = heaviest(self._first_step, HUB_LIMIT)
        self._root_degrees = graph.degrees.float().sqrt()
        self._spectrum = shared_spectrum(graph, affordable_rank(graph))
        self._of_roles = Retriever(by_role(graph)) if graph.space.directed else None
        self._indexes: dict[int, VectorIndex] = {}
        self._lock = threading.Lock()

    def shortlists(self, sources: Tensor, offer: Offer, length: int = SHORTLIST) -> Tensor:
        """[B] sources -> [B, S] different targets that `offer` permits, with -1 for empty places.

        The first `length` places come from the edges, best first. Those from the vectors follow.
        """
        width = length if self.vectors is None else 2 * length
        listed = sources.new_full((len(sources), width), -1)
        sides = self.graph.space.side_of(sources)
        for side in sides.unique().tolist():
            rows = (sides == side).nonzero().squeeze(1)
            targets = offer.targets(side)
            if not len(targets):
                continue
            listed[rows, :length] = self._by_edges(sources[rows], side, offer, length)
            if self.vectors is not None:
                listed[rows, length:] = self._by_vectors(sources[rows], side, offer, length)
        return _without_repeats(torch.cat([listed, *self._by_hints(sources, offer, length)], dim=1))

    def _by_hints(self, sources: Tensor, offer: Offer, length: int) -> Iterator[Tensor]:
        """Further [B, S] targets, where the graph has direction or time."""
        graph = self.graph
        if graph.space.directed or graph.repeats:
            partners = graph.memo("partners", lambda: partners_by_recency(graph))
            rows = _unknown(partners[sources], sources, offer)
            rows = rows.only(offer.allowed.index_select(0, rows.pattern.col))
            found, columns = sorted_table(heaviest(rows, length // 2), length // 2)
            yield torch.where(found > 0, columns, -1).to(sources)
        if self._of_roles is not None:
            allowed = None if offer.allowed.all() else offer.allowed.repeat(2)
            role_offer = Offer.of(self._of_roles.graph, allowed)
            listed = self._of_roles.shortlists(sources, role_offer, length // 2)
            yield offer.only_new(sources, (listed - graph.num_nodes).clamp_(min=-1))
        if graph.history is not None:
            listed = sources.new_full((len(sources), length), -1)
            sides = graph.space.side_of(sources)
            for side in sides.unique().tolist():
                find = partial(lately_popular, graph, offer.targets(side))
                popular = offer.memo(("lately popular", side), find)[:length]
                listed[sides == side, : len(popular)] = popular
            yield offer.only_new(sources, listed)

    def _popular(self, targets: Tensor, most: int) -> _Popular:
        # Distinct keys make the choice among equal degrees the same on every device.
        keys = self.graph.degrees[targets].long() * self.graph.num_nodes - targets
        popular = targets[keys.topk(most).indices]
        offered = torch.zeros_like(self._root_degrees)
        offered[targets] = self._root_degrees[targets].clamp(min=1)
        vectors, values = self._spectrum
        # In single precision, the rounding of a product would depend on the number of sources.
        popular_vectors = (vectors[popular] * (values * _LOW_RANK_WEIGHT)).double()
        column_of = torch.full((self.graph.num_nodes,), -1, device=targets.device)
        column_of[popular] = torch.arange(len(popular), device=targets.device)
        return _Popular(popular, popular_vectors, column_of, offered)

    def _by_edges(self, sources: Tensor, side: int, offer: Offer, length: int) -> Tensor:
        targets = offer.targets(side)
        most = min(max(POPULAR, 2 * length), len(targets))
        if most <= POPULAR:
            popular = offer.memo(("popular", side), lambda: self._popular(targets, most))
        else:
            popular = self._popular(targets, most)
        parts = []
        size = items_at_once(sources.device, max(_CELLS_AT_ONCE // most, 1), _SOURCE_BYTES)
        for block in sources.split(size):
            low_rank = (self._spectrum.vectors[block].double() @ popular.vectors.T).float()
            low_rank.clamp_(min=0).add_(_POPULARITY_WEIGHT)
            best_popular = self._best_popular(block, popular, low_rank, offer, length)
            scores = added(self._walks(block), best_popular)
            factors = popular.factors.index_select(0, scores.pattern.col)
            scores = _unknown(scores.with_values(scores.values * factors), block, offer)
            best = sorted_rows(heaviest(scores, length, ties=scores.pattern.col))
            found, columns = sorted_table(best, length)
            parts.append(torch.where(found > 0, columns, -1))
        return torch.cat(parts).to(sources)

    def _walks(self, sources: Tensor) -> Csr:
        """[B, N] walks of two and three steps, where the third leaves from the heaviest nodes."""
        first = heaviest(self._first_step[sources], HUB_LIMIT)
        two = heaviest_of_product(first, self._next_step, _KEPT)
        three = product(two, self._next_step)
        return three if self.graph.space.bipartite else added(two, three)

    def _best_popular(
        self, sources: Tensor, popular: _Popular, table: Tensor, offer: Offer, length: int
    ) -> Csr:
        """[B, N] the entries of a [B, popular] table that make the best new links."""
        for graph in offer.barred:
            row, entry = graph.out_adjacency.pattern.entries(sources)
            column = popular.column_of[graph.out_adjacency.pattern.col[entry]]
            table[row[column >= 0], column[column >= 0]] = 0
        width = min(length + 1, len(popular.nodes))  # One of them may be the source itself.
        _, columns = top_k(table * self._root_degrees[popular.nodes].clamp(min=1), width)
        targets = popular.nodes[columns].flatten().int()
        starts = torch.arange(len(sources) + 1, dtype=torch.int32, device=sources.device) * width
        pattern = Pattern(starts, targets, (len(sources), self.graph.num_nodes))
        return Csr(pattern, table.gather(1, columns).flatten())

    def _by_vectors(self, sources: Tensor, side: int, offer: Offer, length: int) -> Tensor:
        assert self.vectors is not None
        with self._lock:
            if side not in self._indexes:
                self._indexes[side] = VectorIndex(self.vectors, Offer.of(self.graph).targets(side))
        index = self._indexes[side]
        parts = []
        for block in sources.split(items_at_once(sources.device, _QUERIES_AT_ONCE, _QUERY_BYTES)):
            # Known links are among the most alike, so some more are fetched.
            scores, nodes = index.search(self.vectors[block], length + _SPARE, offer.allowed)
            nodes = offer.only_new(block, nodes.masked_fill(scores == -torch.inf, -1))
            new_first = (nodes < 0).argsort(dim=1, stable=True)
            parts.append(nodes.gather(1, new_first[:, :length]))
        return torch.cat(parts)


def listed_pairs(sources: Tensor, listed: Tensor) -> Tensor:
    """[B] sources and their [B, S] targets, with -1 for none -> [2, P] pairs, row by row."""
    filled = listed >= 0
    return torch.stack([sources[:, None].expand_as(listed)[filled], listed[filled]])


def _unknown(scores: Csr, sources: Tensor, offer: Offer) -> Csr:
    """Positive [B, N] scores without the entries of the sources themselves and their known links."""
    scores = zero_at_own_node(scores, sources)
    for graph in offer.barred:
        links = graph.out_adjacency[sources]
        scores = added(scores, links.with_values(links.values * -torch.inf))
    return scores.only(scores.values > 0)


def _without_repeats(listed: Tensor) -> Tensor:
    """[B, S] targets, with -1 in place of each that stands earlier in its row too."""
    ordered, order = listed.sort(dim=1, stable=True)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = -1
    return torch.empty_like(listed).scatter_(1, order, ordered)
