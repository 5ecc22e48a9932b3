"""A view and a negative sampler from outside the package."""

import torch
from torch import Tensor

from lp_bench.graph import Graph, Pairs
from lp_bench.graph.views import ViewContext, view
from lp_bench.sampling import NegativeSampler


@view("degrees")
def degree_gap(context: ViewContext, pairs: Pairs, *, power: float = 0.5) -> Tensor:
    """|d_u^power - d_v^power|, which is small where the two ends are alike in degree."""
    sizes = context.graph.degrees.float() ** power
    return (sizes[pairs.u] - sizes[pairs.v]).abs()


class ShuffledEnds(NegativeSampler):
    """Joins each source to the target of another positive, so popular nodes are common in both.

    Args:
        share: The share of negatives that is made this way. The others are uniform.
    """

    def __init__(self, share: float) -> None:
        self.share = share

    def sample(self, graph: Graph, positives: Tensor, per_positive: int = 1) -> Tensor:
        sources, targets = positives.repeat(1, per_positive)
        order = torch.randperm(len(targets), device=graph.device)
        shuffled = torch.stack([sources, targets[order]])
        is_negative = graph.space.allows(shuffled) & ~graph.has_edges(shuffled)
        is_chosen = torch.rand(len(sources), device=graph.device) < self.share
        return torch.where(is_negative & is_chosen, shuffled, graph.non_edges.sample(len(sources)))
