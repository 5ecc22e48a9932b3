"""The filter of RP³β, which is sparse."""

from functools import cached_property

import numpy as np
import scipy.sparse
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.similarity.filters.base import Interactions, latest_memo
from lp_bench.graph.similarity.heuristics import Similarity
from lp_bench.graph.similarity.neighbours import sorted_table
from lp_bench.graph.similarity.powers import sparse_dots
from lp_bench.graph.similarity.sparse_rows import heaviest, heaviest_of_product

#: A source relates each two of its targets, so a hub would cost the square of its degree.
MOST_LINKS = 1024
_ENTRIES_AT_ONCE = 2**20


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
        if _row_sizes(self._links).max() <= MOST_LINKS:
            return []
        return [f"A node with over {MOST_LINKS:,} links relates only that many, the least linked."]

    def columns(self, nodes: Tensor) -> Tensor:
        left, right, _ = self._factors
        rows = left[nodes.cpu().numpy()] @ right
        return torch.from_numpy(rows.toarray()).to(nodes.device).T

    def pairs(self, pairs: Pairs) -> Tensor:
        left, _, right_columns = self._factors
        u, v = pairs.index.cpu().numpy()
        costs = torch.from_numpy(_row_sizes(left)[u] + _row_sizes(right_columns)[v])
        return sparse_dots(left.__getitem__, right_columns.__getitem__, costs, pairs.index)

    def best_unlinked(self, nodes: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """[B] nodes -> the [B, count] best scores and targets that are not linked to them yet.

        Only positive scores are found, and the other places hold 0.
        """
        left, right, _ = self._factors
        sources = nodes.cpu().numpy()
        costs = (left[sources] != 0) @ _row_sizes(right).astype(np.float64)
        scores = torch.zeros(len(nodes), count)
        targets = torch.zeros(len(nodes), count, dtype=torch.int64)
        for span in spans(torch.from_numpy(costs + count), max(_ENTRIES_AT_ONCE, right.shape[1])):
            rows = left[sources[span]] @ right
            # Taking the entries from themselves is how a sparse matrix loses some of them.
            rows = rows - rows.multiply(self._not_offered[sources[span]])
            scores[span], targets[span] = sorted_table(heaviest(rows, count), count)
        return scores.to(nodes.device), targets.to(nodes.device)

    @cached_property
    def _not_offered(self) -> csr_array:
        """Each node itself and, unless links may repeat, its targets."""
        if self.graph.repeats:
            return scipy.sparse.eye_array(self.graph.num_nodes, dtype=np.float32, format="csr")
        return self.graph.matrix(loops=True, weighted=False, direction="out").to_scipy()

    @cached_property
    def _links(self) -> csr_array:
        """R."""
        interactions = Interactions.of(self.graph)
        pattern = interactions.matrix.pattern
        rows = interactions.sources[pattern.row].int().cpu().numpy()
        columns = interactions.targets[pattern.col].int().cpu().numpy()
        shape = (self.graph.num_nodes, self.graph.num_nodes)
        return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)

    @property
    def _factors(self) -> tuple[csr_array, csr_array, csr_array]:
        """X, Y and Yᵀ, whose product X Y holds all scores."""
        settings = (self.neighbours, self.beta)
        return latest_memo(self.graph, "nearest targets", settings, self._factorize)

    def _factorize(self) -> tuple[csr_array, csr_array, csr_array]:
        links = self._links
        nearest = self._filter()
        if self.graph.space.directed:
            return links, nearest, nearest.T.tocsr()
        # R F + (R F)ᵀ = [R, Fᵀ] [F; Rᵀ]. On a bipartite graph each pair is in one of the two terms.
        left = scipy.sparse.hstack([links, nearest.T.tocsr()], format="csr")
        right = scipy.sparse.vstack([nearest, links.T.tocsr()], format="csr")
        if not self.graph.space.bipartite:
            left.data /= 2
        return left, right, right.T.tocsr()

    def _filter(self) -> csr_array:
        links = self._links
        transposed = links.T.tocsr()
        source_degrees = _row_sizes(links).clip(min=1).astype(np.float32)
        target_degrees = _row_sizes(transposed).clip(min=1).astype(np.float32)
        to_sources = scipy.sparse.diags_array(1 / target_degrees) @ transposed
        to_targets = scipy.sparse.diags_array(1 / source_degrees) @ links
        to_targets.data *= target_degrees[to_targets.indices] ** -self.beta
        return heaviest_of_product(to_sources, heaviest(to_targets, MOST_LINKS), self.neighbours)


def _row_sizes(matrix: csr_array) -> np.ndarray:
    return np.diff(matrix.indptr)
