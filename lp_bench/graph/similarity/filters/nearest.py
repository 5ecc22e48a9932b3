"""The filter of RP³β, which is sparse."""

from functools import cached_property

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr, stacked
from lp_bench.graph.kernels.sparse_algebra import added, product, sorted_rows, terms_of_product
from lp_bench.graph.similarity.filters.base import Interactions, latest_memo
from lp_bench.graph.similarity.heuristics import Similarity
from lp_bench.graph.similarity.powers import sparse_dots
from lp_bench.graph.similarity.sparse_rows import (
    heaviest,
    heaviest_of_product,
    product_budget,
    sorted_table,
)

#: A source relates each two of its targets, so a hub would cost the square of its degree.
MOST_LINKS = 1024


class NearestTargets(Similarity):
    """Scores R F, where F keeps the `neighbours` largest entries in each row of Dₜ⁻¹ Rᵀ Dₛ⁻¹ R Dₜ⁻ᵝ.

    That is the chance to walk from one target over a source to another, divided by the latter's
    degree to the power `beta`. R is as in `Interactions`. All matrices here are sparse and [N, N].
    """

    def __init__(self, graph: Graph, neighbours: int, beta: float) -> None:
        super().__init__(graph)
        self.neighbours = neighbours
        self.beta = beta

    def approximations(self) -> list[str]:
        if self._links.pattern.sizes.max() <= MOST_LINKS:
            return []
        return [f"A node with over {MOST_LINKS:,} links relates only that many, the least linked."]

    def columns(self, nodes: Tensor) -> Tensor:
        left, right, _ = self._factors
        return product(left[nodes], right).to_dense().T

    def pairs(self, pairs: Pairs) -> Tensor:
        left, _, right_columns = self._factors
        costs = left.pattern.sizes[pairs.u] + right_columns.pattern.sizes[pairs.v]
        return sparse_dots(left, right_columns, costs, pairs.index)

    def best_unlinked(self, nodes: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """[B] nodes -> the [B, count] best scores and targets that are not linked to them yet.

        Only positive scores are found, and the other places hold 0.
        """
        left, right, _ = self._factors
        sources = left[nodes]
        scores = torch.zeros(len(nodes), count, device=nodes.device)
        targets = torch.zeros_like(scores, dtype=torch.int64)
        for span in spans(terms_of_product(sources, right) + count, product_budget(right)):
            rows = added(product(sources.rows(span), right), self._not_offered[nodes[span]])
            offered = rows.only(rows.values > 0)
            scores[span], targets[span] = sorted_table(heaviest(offered, count), count)
        return scores, targets

    @cached_property
    def _not_offered(self) -> Csr:
        """-∞ for each node itself and, unless links may repeat, for its targets."""
        if self.graph.repeats:
            barred = Csr.identity(self.graph.num_nodes, self.graph.device)
        else:
            barred = self.graph.matrix(loops=True, weighted=False, direction="out")
        return barred.with_values(barred.values * -torch.inf)

    @cached_property
    def _links(self) -> Csr:
        """R."""
        interactions = Interactions.of(self.graph)
        matrix = interactions.matrix
        rows = interactions.sources[matrix.pattern.row]
        columns = interactions.targets[matrix.pattern.col]
        shape = (self.graph.num_nodes, self.graph.num_nodes)
        return sorted_rows(Csr.of(rows, columns, matrix.values, shape))

    @property
    def _factors(self) -> tuple[Csr, Csr, Csr]:
        """X, Y and Yᵀ, whose product X Y holds all scores."""
        settings = (self.neighbours, self.beta)
        return latest_memo(self.graph, "nearest targets", settings, self._factorize)

    def _factorize(self) -> tuple[Csr, Csr, Csr]:
        links = self._links
        nearest = self._filter()
        if self.graph.space.directed:
            return links, nearest, nearest.transposed()
        # R F + (R F)ᵀ = [Rᵀ; F]ᵀ [F; Rᵀ]. On a bipartite graph each pair is in one of the two terms.
        transposed = links.transposed()
        left = stacked([transposed, nearest]).transposed()
        right = stacked([nearest, transposed])
        if not self.graph.space.bipartite:
            left = left.with_values(left.values / 2)
        return left, right, right.transposed()

    def _filter(self) -> Csr:
        links = self._links
        transposed = links.transposed()
        source_degrees = links.pattern.sizes.clamp(min=1).float()
        target_degrees = transposed.pattern.sizes.clamp(min=1).float()
        identity = Csr.identity(self.graph.num_nodes, self.graph.device)
        to_sources = product(identity.with_values(1 / target_degrees), transposed)
        to_targets = product(identity.with_values(1 / source_degrees), links)
        discounts = (target_degrees**-self.beta).index_select(0, to_targets.pattern.col)
        to_targets = to_targets.with_values(to_targets.values * discounts)
        return heaviest_of_product(to_sources, heaviest(to_targets, MOST_LINKS), self.neighbours)
