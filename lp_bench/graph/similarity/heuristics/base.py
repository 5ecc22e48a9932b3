"""What every similarity offers, and how far it can afford to look on a large graph."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.similarity.powers import from_columns, reach, step_work

#: To look up a neighbour or handle an entry of a sparse row costs about this many dense multiply-adds.
SPARSE_ENTRY_WORK = 300

_AFFORDABLE_WALKS = 1024  # From an average node that has links.
_LARGEST_RADIUS = 8


class Similarity(ABC):
    """A score for any two nodes of `graph`. Making one is cheap: the work is done on demand."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.adjacency = graph.adjacency
        self.degrees = graph.degrees.float()

    @abstractmethod
    def columns(self, nodes: Tensor) -> Tensor:
        """[B] nodes -> their [N, B] scores against all nodes."""

    def pairs(self, pairs: Pairs) -> Tensor:
        """[P] scores."""
        return from_columns(self.columns, pairs)

    def approximations(self) -> list[str]:
        """A sentence on each way in which the scores on this graph are not exact."""
        return []


def affordable_length(graph: Graph) -> int:
    """The longest walks between two nodes that are cheap to find by walking halfway from each.

    A sparse graph, such as a power grid, affords long walks and needs them to connect a pair.
    """
    linked = graph.degrees > 0
    for radius in range(_LARGEST_RADIUS):
        if _reach(graph, radius + 1)[linked].mean() > _AFFORDABLE_WALKS:
            return 2 * radius
    return 2 * _LARGEST_RADIUS


def _reach(graph: Graph, steps: int) -> Tensor:
    return graph.memo(("reach", steps), lambda: reach(graph, steps))


def split_walks(graph: Graph, pairs: Tensor, longer: int, shorter: int) -> tuple[Tensor, Tensor]:
    """Plan to walk `longer` steps from one end of each [2, P] pair, and `shorter` from the other.

    Returns the pairs, turned so that the longer walk starts where it reaches fewer nodes, and [P]
    bounds on the nodes that the two walks reach.
    """
    longer_reach = _reach(graph, longer)
    turn = longer_reach[pairs[0]] > longer_reach[pairs[1]]
    turned = torch.where(turn, pairs.flip(0), pairs)
    return turned, longer_reach[turned[0]] + _reach(graph, shorter)[turned[1]]


def rows_are_cheaper(graph: Graph, pairs: Tensor, entries: Tensor, steps: int) -> bool:
    """Whether sparse rows of [P] `entries` beat `steps` dense steps from the first nodes of `pairs`.

    They stop paying where a few steps reach much of the graph.
    """
    dense_work = len(pairs[0].unique()) * steps * step_work(graph)
    return float(entries.sum()) * SPARSE_ENTRY_WORK <= dense_work
