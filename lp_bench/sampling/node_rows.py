"""Some nodes of a graph, as a model that reads no edges needs them."""

import torch
from torch import Tensor

from lp_bench.graph import Graph


def feature_rows(graph: Graph, nodes: Tensor) -> Graph:
    """[B] ascending nodes -> a graph of those nodes with their features, and without edges."""
    assert graph.features is not None
    sizes = [len(nodes)]
    if graph.space.bipartite:
        sources = int(torch.count_nonzero(nodes < graph.space.sources.stop))
        sizes = [sources, len(nodes) - sources]
    return Graph(graph.space.resized(sizes), graph.edges[:, :0], features=graph.features[nodes])
