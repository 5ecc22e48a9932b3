"""Uniform random walks."""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph

_DRAW_BITS = 31


def step(graph: Graph, nodes: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """[...] nodes -> [...] a random neighbour of each. An isolated node stays where it is.

    With a CPU `generator`, the choices are the same on every device.
    """
    pattern = graph.adjacency.pattern
    if not graph.num_edges:
        return nodes
    degrees = pattern.sizes.take(nodes)
    device = nodes.device if generator is None else generator.device
    draws = torch.randint(2**_DRAW_BITS, nodes.shape, generator=generator, device=device)
    # A draw is a fraction of 2**31, and the same fraction of the degree picks the neighbour.
    choices = (draws.to(nodes.device) * degrees) >> _DRAW_BITS
    places = pattern.ptr.take(nodes) + choices
    places.clamp_(max=len(pattern.col) - 1)  # An isolated node may point past the last edge.
    return torch.where(degrees > 0, pattern.col.take(places), nodes)


def random_walks(
    graph: Graph, starts: Tensor, length: int, generator: torch.Generator | None = None
) -> Tensor:
    """[...] starts -> [..., length] visited nodes, without the start."""
    visited = [starts]
    for _ in range(length):
        visited.append(step(graph, visited[-1], generator))
    return torch.stack(visited[1:], dim=-1)
