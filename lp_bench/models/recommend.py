"""Each node's best new links, a block of nodes at a time."""

import threading
from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from lp_bench.graph import Graph, PairSet
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import top_k
from lp_bench.graph.retrieval import SHORTLIST, Offer, Retriever, listed_pairs
from lp_bench.graph.views.basis import FeatureBasis
from lp_bench.metrics.ranks import check_finite
from lp_bench.models.base import LinkPredictor
from lp_bench.models.protocols import HasEmbeddings
from lp_bench.progress import progress_bar

#: A model that decodes pair by pair scores all pairs of a graph that has at most this many.
EXACT_PAIRS = 2**24
#: Up to this many allowed targets, scoring them all costs no more than a shortlist would.
FEW_TARGETS = 2 * SHORTLIST
_TABLE_CELLS = 2**22
_LEAST_TABLE_ROWS = 64
_VECTOR_WIDTH = 16  # Tables whose rows are a multiple of this fill the CPU's vector registers.
_DECODED_PAIRS = 2**19


@runtime_checkable
class GuidesRetrieval(Protocol):
    """A model with its own say in its shortlists."""

    #: Whether it learns from shortlists, and therefore ranks one on small graphs too.
    prefers_shortlists: bool

    def retrieval_vectors(self, encoding: Any) -> Tensor | None:
        """[N, D] unit vectors that are alike for nodes that may link, if it has any."""


@runtime_checkable
class ScoresSparsely(Protocol):
    """A model under which most pairs score 0, and none less."""

    def best_unlinked(self, encoding: Any, nodes: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """[B] nodes -> their [B, count] best positive scores and targets. Other places score 0."""


class Recommender:
    """Ranks the nodes of `graph` for a source, but never the source itself or its neighbours.

    A node's list does not depend on the other nodes asked for. Threads may share a recommender.
    """

    @torch.no_grad()
    def __init__(self, model: LinkPredictor, graph: Graph) -> None:
        self.model = model
        self.graph = graph.to(model.device)
        self.encoding = model.encode(self.graph)
        self._scores_tables: bool | None = None
        self._retriever: Retriever | None = None
        self._lock = threading.Lock()

    @property
    @torch.no_grad()
    def scores_tables(self) -> bool:
        """Whether the model scores a node against all others faster than pair by pair."""
        if self._scores_tables is None:
            first_node = self.graph.edges.new_zeros(1)
            self._scores_tables = self.model.against_all(self.encoding, first_node) is not None
        return self._scores_tables

    @property
    @torch.no_grad()
    def retriever(self) -> Retriever:
        """The source of this model's shortlists, which is built when it is first needed."""
        with self._lock:
            if self._retriever is None:
                self._retriever = Retriever(self.graph, self._vectors())
            return self._retriever

    def uses_shortlist(self, allowed: Tensor | None = None) -> bool:
        """Whether lists come from shortlists, given the [N] mask of the nodes that may be offered."""
        if self.scores_tables:
            return False
        offer = Offer.of(self.graph, allowed)
        sides = self.graph.space.sides
        target_counts = [len(offer.targets(side)) for side in range(len(sides))]
        if max(target_counts) <= FEW_TARGETS:
            return False
        if isinstance(self.model, GuidesRetrieval) and self.model.prefers_shortlists:
            return True
        pair_counts = (len(side) * count for side, count in zip(sides, target_counts, strict=True))
        return max(pair_counts) > EXACT_PAIRS

    @torch.no_grad()
    def top_k(
        self,
        nodes: Tensor,
        k: int,
        allowed: Tensor | None = None,
        known: Graph | None = None,
        exact: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """[B] nodes -> [B, k] scores and targets, best first. Places left empty score -inf.

        Only nodes in the [N] mask `allowed` are offered, and no edge of `known`. `exact` rules out
        shortlists.
        """
        k = min(k, self.graph.num_nodes)
        nodes = nodes.to(self.graph.device)
        offer = Offer.of(self.graph, allowed, known)
        if isinstance(self.model, ScoresSparsely):
            blocks = self._from_sparse_rows(self.model, nodes, k, offer)
        elif self.scores_tables:
            blocks = self._from_tables(nodes, k, offer)
        elif not exact and self.uses_shortlist(allowed):
            blocks = self._from_listed(nodes, k, self._shortlists(nodes, k, offer))
        else:
            blocks = self._from_listed(nodes, k, self._all_targets(nodes, offer))

        scores = torch.full((len(nodes), k), -torch.inf, dtype=torch.float32)
        targets = torch.zeros(len(nodes), k, dtype=torch.int64)
        with progress_bar("Ranking", total=len(nodes), delay=3) as bar:
            for rows, best, chosen in blocks:
                scores[rows.cpu(), : best.shape[1]] = best.float().cpu()
                targets[rows.cpu(), : best.shape[1]] = chosen.cpu()
                bar.update(len(rows))
        check_finite(scores[scores != -torch.inf])
        return scores, targets

    @torch.no_grad()
    def retrieval_recall(
        self,
        links: Graph,
        nodes: Tensor,
        k: int,
        allowed: Tensor | None = None,
        known: Graph | None = None,
    ) -> float:
        """The share of the `links` of the [B] `nodes` that are on their shortlists for `top_k`."""
        links = links.to(self.graph.device)
        nodes = nodes.to(self.graph.device)
        found = 0
        for rows, listed in self._shortlists(nodes, k, Offer.of(self.graph, allowed, known)):
            found += int(links.has_edges(listed_pairs(nodes[rows], listed)).sum())
        return found / max(int(links.out_degrees[nodes].sum()), 1)

    def _from_tables(self, nodes: Tensor, k: int, offer: Offer) -> Iterator[tuple[Tensor, ...]]:
        """Places in `nodes`, with their best scores and targets, from [B, N] tables of scores."""
        fitting = _TABLE_CELLS // self.graph.num_nodes // _VECTOR_WIDTH * _VECTOR_WIDTH
        on_cpu = max(fitting, _LEAST_TABLE_ROWS)
        size = items_at_once(nodes.device, on_cpu, bytes_each=32 * self.graph.num_nodes)
        restricted = not offer.allowed.all()
        for rows in _places(nodes).split(size) if len(nodes) else ():
            table = self.model.against_all(self.encoding, nodes[rows])
            assert table is not None
            for graph in offer.known:
                graph.mask_links(table, nodes[rows], -torch.inf)
            if restricted:
                table.masked_fill_(~offer.allowed, -torch.inf)
            best, targets = top_k(table, k)
            del table  # With millions of nodes, it should be gone before the next is made.
            yield rows, best, targets

    def _from_sparse_rows(
        self, model: ScoresSparsely, nodes: Tensor, k: int, offer: Offer
    ) -> Iterator[tuple[Tensor, ...]]:
        """The same, from the positive scores. A node with too few of them gets a table after all."""
        count = 2 * k  # Some of the best may not be offered.
        for rows in _places(nodes).split(_rows_at_once(count)):
            table, listed = model.best_unlinked(self.encoding, nodes[rows], count)
            offered = offer.allowed[listed] & (offer.only_new(nodes[rows], listed) >= 0)
            best, places = table.masked_fill_(~offered, 0).topk(k)
            full = best[:, -1] > 0
            yield rows[full], best[full], listed.gather(1, places)[full]
            short = rows[~full]
            for part, scores, targets in self._from_tables(nodes[short], k, offer):
                yield short[part], scores, targets

    def _from_listed(
        self, nodes: Tensor, k: int, blocks: Iterator[tuple[Tensor, Tensor]]
    ) -> Iterator[tuple[Tensor, ...]]:
        """The same, from blocks of places in `nodes` with [B, S] targets to decode."""
        for rows, listed in blocks:
            pairs = PairSet(listed_pairs(nodes[rows], listed), self.graph.space, distinct=False)
            table = torch.full(listed.shape, -torch.inf, dtype=torch.float32, device=listed.device)
            table[listed >= 0] = self.model.score_set(self.encoding, pairs).float()
            best, places = top_k(table, min(k, listed.shape[1]))
            yield rows, best, listed.gather(1, places).clamp_(min=0)

    def _all_targets(self, nodes: Tensor, offer: Offer) -> Iterator[tuple[Tensor, Tensor]]:
        sides = self.graph.space.side_of(nodes)
        for side in sides.unique().tolist():
            targets = offer.targets(side)
            if not len(targets):
                continue
            for rows in _places(nodes)[sides == side].split(_rows_at_once(len(targets))):
                yield rows, offer.only_new(nodes[rows], targets.expand(len(rows), -1))

    def _shortlists(self, nodes: Tensor, k: int, offer: Offer) -> Iterator[tuple[Tensor, Tensor]]:
        length = min(max(SHORTLIST, 2 * k), self.graph.num_nodes)
        for rows in _places(nodes).split(_rows_at_once(length)):
            yield rows, self.retriever.shortlists(nodes[rows], offer, length)

    def _vectors(self) -> Tensor | None:
        """[N, D] unit vectors for the retriever: the model's own, or else the features'."""
        if isinstance(self.model, GuidesRetrieval):
            return self.model.retrieval_vectors(self.encoding)
        if isinstance(self.model, HasEmbeddings):
            embeddings = self.model.embeddings(self.graph).float()
            return normalize(embeddings - embeddings.mean(0))
        features = self.graph.features
        if features is None or not self.model.reads_features:
            return None
        basis = FeatureBasis.of(features, FeatureBasis.rank(*features.shape))
        return normalize(basis.project(features).components)


def _places(nodes: Tensor) -> Tensor:
    return torch.arange(len(nodes), device=nodes.device)


def _rows_at_once(targets: int) -> int:
    return max(_DECODED_PAIRS // targets, 1)
