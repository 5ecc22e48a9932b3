"""Generated graphs of kinds and sizes that the named datasets lack."""

import torch
from torch_geometric.data import Data


def generated(edges: int, degree: int = 10, features: int = 128, tail: float = 2.0) -> Data:
    """Nodes draw links in proportion to a power law with exponent 1 + `tail`. Features are dense."""
    generator, nodes = torch.Generator().manual_seed(0), 2 * edges // degree
    ranks = nodes * torch.rand(2, edges, generator=generator, dtype=torch.float64) ** (
        tail / (tail - 1)
    )
    index = torch.randperm(nodes, generator=generator)[ranks.long()]
    x = torch.randn(nodes, features, generator=generator) if features else None
    return Data(x=x, edge_index=index, num_nodes=nodes)


KINDS = {
    "dense_features": lambda: generated(100_000, tail=10),
    "heavy_tail": lambda: generated(100_000, tail=1.3),
    "no_features": lambda: generated(40_000, features=0),
    "collab_size": lambda: generated(1_200_000),
}
