"""Training negatives that spare the nodes without edges."""

from dataclasses import replace
from functools import partial

from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph import Graph
from lp_bench.graph.nodes import nodes_in
from lp_bench.sampling.negatives import NegativeSampler


class LinkedNegatives(NegativeSampler):
    """Uniform among the unlinked pairs of two nodes that each have a training edge.

    A node whose edges are all held out occurs in no positive. If it occurs in negatives, a model
    with a vector for each node learns that it never links, and ranks its held-out edges last.
    """

    def sample(self, graph: Graph, positives: Tensor, per_positive: int = 1) -> Tensor:
        linked = graph.memo("linked nodes only", partial(_with_linked_nodes_only, graph))
        return linked.non_edges.sample(positives.shape[1] * per_positive)


def _with_linked_nodes_only(graph: Graph) -> Graph:
    """The graph with the same numbering, in which nodes without edges are not present."""
    linked = replace(graph, present=nodes_in(graph.edges, graph.num_nodes))
    require(
        linked.non_edges.size,
        "The nodes that have an edge are all linked to each other, so negatives=linked has no pair "
        "to draw: use negatives=uniform.",
    )
    return linked
