"""The training edges, in batches."""

from collections.abc import Iterator

import torch
from torch import distributed

from lp_bench.graph import Batch, Graph


class EdgeBatches:
    """An epoch over a graph's edges: one batch if they fit, else shuffled ones of equal size."""

    def __init__(self, graph: Graph, batch_size: int, least_steps: int = 1) -> None:
        self.graph = graph
        self.total = min(max(-(-graph.num_edges // batch_size), least_steps), graph.num_edges)

    def __len__(self) -> int:
        return self.total

    def __iter__(self) -> Iterator[Batch]:
        """Under DDP, each process takes its own part of every batch."""
        shared, size = (
            distributed.is_available() and distributed.is_initialized(),
            self.graph.num_edges,
        )
        rank, world = (distributed.get_rank(), distributed.get_world_size()) if shared else (0, 1)
        if self.total == 1:
            yield Batch(self.graph, slice(rank, None, world), workers=world)
            return
        seed = [int(torch.randint(2**62, ()))]
        if shared:
            distributed.broadcast_object_list(seed)
        order = torch.randperm(size, generator=torch.Generator().manual_seed(seed[0]))
        for number, targets in enumerate(order.tensor_split(self.total)):
            yield Batch(
                self.graph, targets[rank % len(targets) :: world], number, self.total, world
            )
