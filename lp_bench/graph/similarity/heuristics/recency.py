"""Scores from the order of the rows in a graph's history. The unit of its times never matters."""

from functools import cached_property

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.history import History
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.similarity.heuristics.base import Similarity
from lp_bench.graph.similarity.heuristics.popularity import FactorProduct

# Every node gets this much activity, so that an idle source has the same list as every other.
_LEAST_ACTIVITY = 1e-12


def _progress(history: History) -> Tensor:
    """For each of the [R] rows, the share of all rows that are no later. Equal times share it."""
    return torch.searchsorted(history.times, history.times, right=True).double() / len(history)


class RecentActivity(FactorProduct):
    """a_u a_v, where a node's activity a sums exp(−age / `window`) over its rows.

    A row's age is the share of rows that are later. With direction, a_u sums over the rows from u,
    and a_v over those to v.
    """

    def __init__(self, graph: Graph, history: History, window: float) -> None:
        ages = 1 - _progress(history)
        worth = torch.exp(-ages / window)
        sent, received = (torch.bincount(ends, worth, graph.num_nodes) for ends in history.pairs)
        if not graph.space.directed:
            sent = sent + received
            received = sent
        super().__init__(graph, sent.float() + _LEAST_ACTIVITY, received.float() + _LEAST_ACTIVITY)


class LastContact(Similarity):
    """The share of rows that are no later than the pair's last one, and 0 for a pair without any."""

    def __init__(self, graph: Graph, history: History) -> None:
        super().__init__(graph)
        self.keys, link_of_row = graph.space.keys(history.pairs).unique(return_inverse=True)
        self.latest = torch.zeros(len(self.keys), device=graph.device)
        self.latest.scatter_reduce_(0, link_of_row, _progress(history).float(), "amax")

    def columns(self, nodes: Tensor) -> Tensor:
        return self._matrix[nodes].to_dense().T

    def pairs(self, pairs: Pairs) -> Tensor:
        keys = self.graph.space.keys(pairs.index)
        places = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        return torch.where(self.keys[places] == keys, self.latest[places], 0)

    @cached_property
    def _matrix(self) -> Csr:
        space = self.graph.space
        return Graph(space, space.pairs_of(self.keys), self.latest).matrix(direction="out")
