"""The split of DirLinkBench (He et al., 2025), whose training graph stays connected."""

import numpy as np
import scipy.sparse
import torch
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.downsample import restricted
from lp_bench.data.splits.base import Split
from lp_bench.data.splits.random import RandomSplit
from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph


class ConnectedSplit(RandomSplit):
    """A random split of the largest weak component, in which a spanning tree is never held out."""

    def __init__(
        self,
        dataset: Dataset,
        seed: int = 0,
        valid: float = 0.05,
        test: float = 0.15,
        valid_edges_at_test: bool = False,
    ) -> None:
        component = restricted(dataset, largest_component(dataset.graph))
        super().__init__(component, seed, valid, test, valid_edges_at_test)
        self.always_trained = spanning_tree(component.graph)

    def folds(self, number: int) -> list[Split]:
        raise LPBenchError("folds= would hold out the spanning tree too: use split=random.")


def largest_component(graph: Graph) -> Tensor:
    """The [N] mask of the largest set of nodes that links join, whichever way they point."""
    _, labels = connected_components(graph.adjacency.to_scipy(), directed=False)
    return torch.from_numpy(labels == np.bincount(labels).argmax())


def spanning_tree(graph: Graph) -> Tensor:
    """The [E] mask of the edges that lie, either way round, on one spanning tree.

    As in DirLinkBench, it is the tree that Kruskal's algorithm finds in the sorted edges.
    """
    undirected = graph.undirected
    places = np.arange(1.0, undirected.num_edges + 1)
    shape = (graph.num_nodes, graph.num_nodes)
    costs = scipy.sparse.csr_array((places, tuple(undirected.edges.int().numpy())), shape)
    pairs = torch.from_numpy(np.stack(minimum_spanning_tree(costs).nonzero()))
    return undirected.with_edges(pairs).has_edges(graph.edges)
