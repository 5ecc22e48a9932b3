"""A directed graph as a bipartite one, in which every node is there as a source and as a target."""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.growth import Growth, growth_of
from lp_bench.graph.space import LinkSpace


def by_role(graph: Graph) -> Graph:
    """The graph of 2N nodes in which u → v is the link between u and N + v.

    Whatever recommends items to users then recommends targets to sources.
    """

    def make() -> Graph:
        space = LinkSpace.of(2 * graph.num_nodes, left=graph.num_nodes)
        roles = Graph(space, role_pairs(graph, graph.edges), graph.weights)
        if growth := growth_of(graph):
            numbers = torch.cat([growth.numbers, growth.numbers + graph.num_nodes])
            changed = torch.cat([growth.changed, growth.changed + graph.num_nodes])
            earlier = by_role(growth.earlier)
            Growth(earlier, numbers, changed, growth.rows, roles.num_nodes).attach_to(roles)
        return roles

    return graph.memo("by role", make)


def role_pairs(graph: Graph, pairs: Tensor) -> Tensor:
    """[2, P] pairs of the directed graph, as pairs of `by_role(graph)`."""
    return torch.stack([pairs[0], pairs[1] + graph.num_nodes])
