"""All that a model may know while it trains."""

from dataclasses import dataclass, field, replace

import torch

from lp_bench.graph import Graph
from lp_bench.graph.stage import Arrivals
from lp_bench.sampling.negatives import NegativeSampler, UniformNegatives


@dataclass(frozen=True)
class Training:
    """The training graph, the new nodes to expect at test time, and the source of negatives."""

    graph: Graph
    arrivals: Arrivals | None = None
    negatives: NegativeSampler = field(default_factory=UniformNegatives)

    def to(self, device: torch.device) -> "Training":
        """The same, with the graph on `device`."""
        if device == self.graph.device:
            return self
        return replace(self, graph=self.graph.to(device))
