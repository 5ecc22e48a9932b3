"""Blocks of nodes, in which a model scores every pair at once."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from lp_bench.graph import Csr, Graph
from lp_bench.sampling.node_rows import feature_rows
from lp_bench.sampling.samplers import Sampler

_EDGE_ENDS_SHARE = 1 / 8  # Of a block's nodes. Uniform nodes alone would seldom be linked.
_SIZE_STEP = 128  # Matrix products are fastest on few different sizes, each a multiple of this.


class Block:
    """B nodes as a `graph` without edges, and the [2, T] `pairs` of them with a target above 0.

    Without direction, a pair is listed both ways round. The `targets` are [T].
    This is a plain class, as Lightning takes tuples and dataclasses apart.
    """

    def __init__(self, graph: Graph, pairs: Tensor, targets: Tensor) -> None:
        self.graph = graph
        self.pairs = pairs
        self.targets = targets

    def to(self, device: torch.device) -> "Block":
        """The same block on `device`."""
        return Block(self.graph.to(device), self.pairs.to(device), self.targets.to(device))


class BlockSampler(Sampler):
    """Random blocks of about `size` nodes, which together are as many nodes as the graph has.

    Args:
        targets: [N, N] what a model should learn for each pair. It is 0 for most.
    """

    def __init__(self, graph: Graph, targets: Csr, size: int) -> None:
        self.graph = graph
        self.targets = targets
        self.size = size
        self.steps = math.ceil(len(graph.present_nodes) / size)

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Block]:
        """Under DDP, each process draws blocks of its own."""
        # For each node of the present block its place there, and for the others -1.
        places = torch.full((self.graph.num_nodes,), -1, device=self.graph.device)
        for _ in range(self.steps):
            nodes = self._nodes()
            places[nodes] = torch.arange(len(nodes), device=nodes.device)
            rows = self.targets[nodes]
            columns = places.index_select(0, rows.pattern.col)
            places[nodes] = -1
            inside = (columns >= 0).nonzero().squeeze(1)
            pairs = torch.stack([rows.pattern.row[inside], columns[inside]])
            yield Block(feature_rows(self.graph, nodes), pairs, rows.values[inside])

    def _nodes(self) -> Tensor:
        """[B] different nodes in ascending order: the ends of random edges, and uniform ones."""
        graph = self.graph
        present = graph.present_nodes
        if len(present) <= self.size:
            return present
        edge_count = math.ceil(self.size * _EDGE_ENDS_SHARE / 2)
        ends = graph.edges[:, torch.randint(graph.num_edges, (edge_count,), device=graph.device)]
        uniform = present[torch.randint(len(present), (self.size,), device=graph.device)]
        nodes = torch.cat([ends.flatten(), uniform]).unique()
        kept = min(len(nodes), self.size)
        if kept > _SIZE_STEP:
            kept -= kept % _SIZE_STEP
        return nodes[torch.randperm(len(nodes), device=graph.device)[:kept]].sort().values
