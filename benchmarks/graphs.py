"""Generated graphs of kinds and sizes that the named datasets lack. conf/dataset/ names them."""

import torch

from lp_bench.data.dataset import Dataset, Events
from lp_bench.graph import Graph


def generated(links: int, degree: int = 10, features: int = 128, tail: float = 2.0) -> Dataset:
    """Nodes draw links in proportion to a power law with exponent 1 + `tail`.

    Features are dense, and an edge's time is its number.
    """
    generator, nodes = torch.Generator().manual_seed(0), 2 * links // degree
    draws = torch.rand(2, links, generator=generator, dtype=torch.float64)
    ranks = draws.pow_(tail / (tail - 1)).mul_(nodes).long()
    index = torch.randperm(nodes, generator=generator)[ranks]
    x = torch.randn(nodes, features, generator=generator) if features else None
    events = Events(index, None, torch.arange(links))
    return Dataset(Graph.of(nodes, index, features=x), events=events)
