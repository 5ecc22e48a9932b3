"""All that a model may know while it trains."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from lp_bench.errors import require, wrong_output
from lp_bench.graph import Graph
from lp_bench.graph.stage import Arrivals
from lp_bench.sampling.negatives import NegativeSampler, UniformNegatives


@dataclass(frozen=True)
class Training:
    """The training graph, the new nodes to expect at test time, and the source of negatives."""

    graph: Graph
    arrivals: Arrivals | None = None
    negatives: NegativeSampler = field(default_factory=UniformNegatives)

    def draw_negatives(self, graph: Graph, positives: Tensor, per_positive: int = 1) -> Tensor:
        """[2, P x per_positive] pairs from `negatives`, checked for their shape."""
        drawn = self.negatives.sample(graph, positives, per_positive)
        wanted = [2, positives.shape[1] * per_positive]
        if not isinstance(drawn, Tensor) or list(drawn.shape) != wanted:
            raise wrong_output(self.negatives, "sample", str(wanted), drawn)
        if not isinstance(self.negatives, UniformNegatives):  # Those are nodes by construction.
            require(
                not drawn.is_floating_point() and ((drawn >= 0) & (drawn < graph.num_nodes)).all(),
                f"{type(self.negatives).__name__}.sample must return node numbers from 0 to "
                f"{graph.num_nodes - 1}: mend it.",
            )
        return drawn

    def to(self, device: torch.device) -> "Training":
        """The same, with the graph on `device`."""
        if device == self.graph.device:
            return self
        return replace(self, graph=self.graph.to(device))
