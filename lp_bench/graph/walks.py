"""Uniform random walks."""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph


def step(graph: Graph, nodes: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """A random neighbour of each node. An isolated node stays where it is.

    With a CPU `generator`, the choices are the same on every device.
    """
    pattern = graph.adjacency.pattern
    if not len(pattern.col):
        return nodes
    degrees = pattern.sizes.take(nodes)
    device = (nodes if generator is None else generator).device
    draws = torch.randint(2**31, nodes.shape, generator=generator, device=device).to(nodes.device)
    place = pattern.ptr.take(nodes) + (draws.mul_(degrees) >> 31)
    return torch.where(degrees > 0, pattern.col.take(place.clamp_(max=len(pattern.col) - 1)), nodes)


def random_walks(
    graph: Graph, starts: Tensor, length: int, generator: torch.Generator | None = None
) -> Tensor:
    """[...] starts -> [..., length] visited nodes, without the start."""
    visited = [starts]
    for _ in range(length):
        visited.append(step(graph, visited[-1], generator))
    return torch.stack(visited[1:], dim=-1)
