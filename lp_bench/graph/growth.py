"""A graph that has gained a few nodes and links, and the earlier graph whose work it can reuse."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.history import History
from lp_bench.graph.nodes import nodes_in
from lp_bench.graph.space import LinkSpace

#: A graph with fewer links than this derives everything anew, which takes only a moment.
FEW_EDGES = 2**14
#: So does one whose added rows have come to more than this share of the earlier links.
MOST_GROWTH = 0.01
_KEY = "growth"


@dataclass(frozen=True, eq=False)
class Growth:
    """How a graph of N nodes differs from an `earlier` one of M, which was derived in full.

    Attributes:
        numbers: [M] the number that each earlier node has now.
        changed: The nodes that have gained a row since, in ascending order.
        rows: How many rows were added since.
        num_nodes: N.
    """

    earlier: Graph
    numbers: Tensor
    changed: Tensor
    rows: int
    num_nodes: int

    def spread(self, values: Tensor, fill: float = 0) -> Tensor:
        """[M, ...] values of the earlier nodes -> [N, ...], with `fill` for the new nodes."""
        wide = values.new_full((self.num_nodes, *values.shape[1:]), fill)
        return wide.index_copy_(0, self.numbers, values)

    def attach_to(self, graph: Graph) -> None:
        """Say of a graph that was just made that it grew in this way."""
        graph.memo(_KEY, lambda: self)


def growth_of(graph: Graph) -> Growth | None:
    """How the graph grew, if it may reuse what was derived from an earlier one."""
    return graph.memo(_KEY, lambda: None)


def numbers_in(earlier: LinkSpace, grown: LinkSpace) -> Tensor:
    """[M] the number of each earlier node, where new nodes were put at the end of each side."""
    parts = [
        torch.arange(new.start, new.start + len(old))
        for old, new in zip(earlier.sides, grown.sides, strict=True)
    ]
    return torch.cat(parts)


def with_rows(graph: Graph, pairs: Tensor, weights: Tensor | None, times: Tensor | None) -> Graph:
    """The graph with [2, R] further rows. It needs [R] weights and times where it has its own."""
    old_weights = graph.weights
    linked = graph.with_edges(torch.cat([graph.edges, pairs], dim=1), _joined(old_weights, weights))
    history = graph.history
    if history is not None:
        assert times is not None
        all_pairs = torch.cat([history.pairs, pairs], dim=1)
        all_times = torch.cat([history.times, times])
        history = History.of(all_pairs, _joined(history.weights, weights), all_times)
    present = graph.present
    if present is not None:
        present = present | nodes_in(pairs, graph.num_nodes)
    return replace(linked, history=history, repeats=graph.repeats, present=present)


def _joined(old: Tensor | None, new: Tensor | None) -> Tensor | None:
    if old is None:
        return None
    assert new is not None
    return torch.cat([old, new.to(old.dtype)])


def note_growth(before: Graph, grown: Graph, pairs: Tensor) -> None:
    """Let `grown`, which is `before` with more nodes and these [2, R] rows, reuse earlier work.

    Growth is counted from the last graph that was derived in full, so errors never pile up, and
    what is derived does not depend on which graphs in between were used.
    """
    earlier = before
    changed = pairs.flatten()
    rows = pairs.shape[1]
    if (so_far := growth_of(before)) is not None:
        earlier = so_far.earlier
        changed = torch.cat([numbers_in(before.space, grown.space)[so_far.changed], changed])
        rows += so_far.rows
    if earlier.num_edges >= FEW_EDGES and rows <= MOST_GROWTH * earlier.num_edges:
        numbers = numbers_in(earlier.space, grown.space)
        Growth(earlier, numbers, changed.unique(), rows, grown.num_nodes).attach_to(grown)
