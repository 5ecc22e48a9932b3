"""Batches that bring the enclosing subgraphs of their pairs with them."""

from collections.abc import Iterator
from itertools import islice

import torch

from lp_bench.graph import Graph
from lp_bench.graph.subgraphs import Extractor, Subgraphs
from lp_bench.sampling.batch import Batch
from lp_bench.sampling.samplers import Sampler


class SubgraphBatch:
    """A batch, and the subgraphs of its `pairs`. This is a plain class, as `Batch` is."""

    def __init__(self, batch: Batch, subgraphs: Subgraphs) -> None:
        self.batch = batch
        self.subgraphs = subgraphs

    def to(self, device: torch.device) -> "SubgraphBatch":
        """The same on `device`."""
        if device == self.subgraphs.nodes.device:
            return self
        return SubgraphBatch(self.batch.to(device), self.subgraphs.to(device))


class SubgraphSampler(Sampler):
    """The batches of `edges`, with their subgraphs in `graph`.

    A small batch takes longer to set up than to extract, so several are extracted together.
    """

    def __init__(self, edges: Sampler, graph: Graph, extract: Extractor) -> None:
        self.edges = edges
        self.graph = graph
        self.extract = extract

    def __len__(self) -> int:
        return len(self.edges)

    def __iter__(self) -> Iterator[SubgraphBatch]:
        pairs_at_once = self.extract.pairs_at_once(self.graph)
        batches = iter(self.edges)
        for first in batches:
            further = max(pairs_at_once // len(first.pairs) - 1, 0)
            group = [first, *islice(batches, further)]
            pairs = torch.cat([batch.pairs.index for batch in group], dim=1)
            parts = self.extract(self.graph, pairs).split([len(batch.pairs) for batch in group])
            for batch, subgraphs in zip(group, parts, strict=True):
                yield SubgraphBatch(batch, subgraphs)
