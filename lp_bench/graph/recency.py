"""How long ago things happened in a graph's history.

Time is counted in rows: the age of a row is the share of all rows that came after it. So the same
settings suit a log of minutes and a log of years, and a quiet weekend ages nothing.
"""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph

#: The age of what never happened. The oldest row has an age just under 1.
NEVER = 2.0


def row_ages(graph: Graph) -> Tensor:
    """[R] ages from 0 to 1. Rows of one time have one age."""
    assert graph.history is not None
    times = graph.history.times.contiguous()

    def make() -> Tensor:
        later_rows = len(times) - torch.searchsorted(times, times, right=True)
        return (later_rows / max(len(times), 1)).float()

    return graph.memo("row ages", make)


def youngest(ages: Tensor, owners: Tensor, size: int) -> Tensor:
    """[size] the lowest of the [R] `ages` that each of the [R] `owners` has, or `NEVER`."""
    return ages.new_full((size,), NEVER).scatter_reduce_(0, owners, ages, "amin")


def decayed_counts(ages: Tensor, owners: Tensor, size: int, lifetime: float) -> Tensor:
    """[size] Σ exp(−age / lifetime) over the rows of each of the [R] `owners`."""
    return ages.new_zeros(size).index_add_(0, owners, (-ages / lifetime).exp())


def edge_ages(graph: Graph) -> Tensor:
    """[E] the age of each link's latest row."""
    return graph.memo(
        "edge ages", lambda: youngest(row_ages(graph), graph.edge_of_row, graph.num_edges)
    )


def rows_of_nodes(graph: Graph, role: str) -> tuple[Tensor, Tensor]:
    """The nodes and the ages of the rows in which a node is the `source`, the `target` or `either`.

    Without direction, the order of a row's two nodes means nothing, so both have every role.
    """
    assert graph.history is not None
    sources, targets = graph.history.pairs
    ages = row_ages(graph)
    if role == "either" or not graph.space.directed:
        return torch.cat([sources, targets]), ages.repeat(2)
    return (sources if role == "source" else targets), ages
