"""Uniform negatives that share their nodes, for models whose cost follows a batch's nodes."""

import math

import torch
from torch import Tensor

from lp_bench.graph import Graph
from lp_bench.sampling.negatives import UniformNegatives

_USES_OF_A_NODE = 8
_SMALLEST_POOL = 128


class PooledNegatives(UniformNegatives):
    """The ends of a few uniform non-edges, paired again at random.

    Where that gives no possible new link, the non-edge itself stands in.
    """

    def sample(self, graph: Graph, positives: Tensor, per_positive: int = 1) -> Tensor:
        total = positives.shape[1] * per_positive
        pool = graph.non_edges.sample(max(math.ceil(total / _USES_OF_A_NODE), _SMALLEST_POOL))
        first, second = torch.randint(pool.shape[1], (2, total), device=graph.device)
        mixed = torch.stack([pool[0, first], pool[1, second]])
        is_new_link = graph.space.allows(mixed) & ~graph.has_edges(mixed)
        return torch.where(is_new_link, mixed, pool[:, first])
