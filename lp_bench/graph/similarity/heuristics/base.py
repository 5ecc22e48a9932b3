"""What every similarity offers, and how far it can afford to look on a large graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial

import torch
from torch import Tensor

from lp_bench.graph.graph import Direction, Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.similarity.powers import from_columns, reach, sparse_dots, step_work

#: To look up a neighbour or handle an entry of a sparse row costs about this many dense multiply-adds.
SPARSE_ENTRY_WORK = 300

_AFFORDABLE_WALKS = 1024  # From an average node that has links.
_LARGEST_RADIUS = 8
#: The fewest steps that join the unlinked pairs of a bipartite graph.
SHORTEST_LENGTH = 3

#: A function from a direction and [B] nodes to the sparse [B, N] rows of their walks that way.
WalkRows = Callable[[Direction, Tensor], Csr]


class Similarity(ABC):
    """A score for any two nodes of `graph`. Making one is cheap: the work is done on demand."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @property
    def adjacency(self) -> Csr:
        """A, without weights and without direction."""
        return self.graph.adjacency

    @cached_property
    def degrees(self) -> Tensor:
        """[N] numbers of neighbours, as floats."""
        return self.graph.degrees.float()

    @abstractmethod
    def columns(self, nodes: Tensor) -> Tensor:
        """[B] nodes -> their [N, B] scores as sources, against all nodes."""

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


def series_length(graph: Graph) -> int:
    """The steps after which a sum over walks stops on a large graph."""
    length = affordable_length(graph)
    # Where only a fourth step is affordable, it triples the time and joins few further pairs.
    return length if length > SHORTEST_LENGTH + 1 else SHORTEST_LENGTH


def _reach(graph: Graph, steps: int, direction: Direction = "both") -> Tensor:
    return graph.memo(("reach", steps, direction), lambda: reach(graph, steps, None, direction))


def ways_of(graph: Graph) -> tuple[Direction, Direction]:
    """The direction in which a walk leaves its source, and that in which it is traced back."""
    return ("out", "in") if graph.space.directed else ("both", "both")


class Meeting:
    """A plan to walk `longer` steps from one end of each [2, P] pair, and `shorter` from the other.

    The longer walk starts where it reaches fewer nodes, which for the `turned` pairs is the target.
    `costs` are [P] bounds on the nodes that the two walks reach.
    """

    def __init__(self, graph: Graph, pairs: Tensor, longer: int, shorter: int) -> None:
        self.forward, self.backward = ways_of(graph)
        sources, targets = pairs
        from_source = _reach(graph, longer, self.forward)[sources]
        from_target = _reach(graph, longer, self.backward)[targets]
        self.turned = from_source > from_target
        self.ends = torch.where(self.turned, pairs.flip(0), pairs)
        self.costs = torch.where(
            self.turned,
            from_target + _reach(graph, shorter, self.forward)[sources],
            from_source + _reach(graph, shorter, self.backward)[targets],
        )

    def dots(self, long_rows: WalkRows, short_rows: WalkRows) -> Tensor:
        """[P] inner products of the rows of the longer and the shorter walks."""

        def meet(places: Tensor | slice, long_way: Direction, short_way: Direction) -> Tensor:
            left = partial(long_rows, long_way)
            right = partial(short_rows, short_way)
            return sparse_dots(left, right, self.costs[places], self.ends[:, places])

        if self.forward == self.backward:
            return meet(slice(None), self.forward, self.backward)
        sums = torch.empty_like(self.costs)
        sums[~self.turned] = meet(~self.turned, self.forward, self.backward)
        sums[self.turned] = meet(self.turned, self.backward, self.forward)
        return sums


def rows_are_cheaper(graph: Graph, pairs: Tensor, entries: Tensor, steps: int) -> bool:
    """Whether sparse rows of [P] `entries` beat `steps` dense steps from the first nodes of `pairs`.

    They stop paying where a few steps reach much of the graph.
    """
    dense_work = len(pairs[0].unique()) * steps * step_work(graph)
    return float(entries.sum()) * SPARSE_ENTRY_WORK <= dense_work
