"""From the rows of a list to a graph: repeats are merged, and the direction is kept or dropped."""

from dataclasses import replace
from typing import NamedTuple

import scipy.sparse
import torch
from torch import Tensor

from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, LinkSpace
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.graph.on_disk import on_disk_if_huge

UNDIRECTED_BENCHMARK = "this benchmark is published without directions"
_SAME_WEIGHT = 1e-6  # Relative; it allows for rounding to float32.


class Merged(NamedTuple):
    """A graph, what each of R rows adds to its link's weight, and a note on the merging."""

    graph: Graph
    weights: Tensor | None
    note: str
    #: How many different ordered pairs the rows hold, and how many of those lack their reverse.
    ordered: int
    one_way: int

    @property
    def looks_directed(self) -> bool:
        """An undirected list has each link once, or each link both ways. This one has neither."""
        return 0 < self.one_way < self.ordered

    @property
    def one_way_share(self) -> str:
        share = self.one_way / max(self.ordered, 1)
        return f"{self.one_way:,} of {self.ordered:,} links are one-way ({share:.1%})"

    @property
    def direction_hint(self) -> str:
        return f"{self.one_way_share}: to keep their direction, set dataset.directed=true"


def merge_rows(space: LinkSpace, pairs: Tensor, weights: Tensor | None) -> Merged:
    """Merge [2, R] rows with [R] weights into links. The weights of a link's rows add up.

    But rows that list every link in both directions with the same weight, as a symmetric matrix
    does, hold an undirected graph twice, which counts once.
    """
    how = ""
    if weights is not None:
        how = ", adding weights"
        if not space.directed and is_mirrored(space.num_nodes, pairs, weights):
            weights = weights.double() / 2
            how = ", which mirror each other and count once"
    graph = Graph.on(space, pairs, weights)
    graph = replace(graph, edges=on_disk_if_huge(graph.edges, graph.num_edges))
    if graph.weights is not None and (graph.weights == 1).all():
        graph = replace(graph, weights=None)
        weights = None
        how = ""

    is_loop = pairs[0] == pairs[1]
    loops = int(is_loop.sum())
    ordered_keys = ascending((pairs[0] * space.num_nodes + pairs[1])[~is_loop])
    ordered = len(ordered_keys.unique_consecutive())
    mutual = ordered - graph.undirected.num_edges
    merged = f"merged {len(ordered_keys) - ordered:,} duplicates"
    if space.directed:
        note = f"links are directed: {merged}"
    else:
        note = f"links are undirected: {merged} and {mutual:,} reverse directions"
    note += f"{how}; dropped {loops:,} self-loops"
    return Merged(graph, weights, note, ordered, one_way=ordered - 2 * mutual)


def is_mirrored(num_nodes: int, pairs: Tensor, weights: Tensor | None) -> bool:
    """Whether each pair has the same weight, or the same number of rows, in both directions."""
    weights = torch.ones(pairs.shape[1]) if weights is None else weights
    weights = weights.double()
    leaving, arriving = (torch.bincount(ends, weights, num_nodes) for ends in pairs)
    if not torch.allclose(leaving, arriving, rtol=2 * _SAME_WEIGHT, atol=0):
        return False  # This settles nearly every other list, at little cost.
    entries = (weights.numpy(), tuple(pairs.numpy()))
    matrix = scipy.sparse.csr_array(entries, (num_nodes, num_nodes))
    return not (abs(matrix - matrix.T) > _SAME_WEIGHT * matrix).nnz


def refuse_direction(asked: bool | None, cause: str) -> None:
    """Stop if `dataset.directed` asks for a direction that, for this `cause`, the links lack."""
    if asked:
        raise LPBenchError(
            f"dataset.directed=true is not possible: {cause}. Leave the setting out."
        )
