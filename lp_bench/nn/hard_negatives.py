"""The loss over many negatives, estimated from the few that a model finds hardest.

Hits@K is decided by the highest negatives, and a uniform batch holds about one of those. So the
inner product, which costs little, ranks a whole table of pairs, and the decoder sees a sample in
which high ranks are common. Importance weights undo that, so the loss stays the one over all pairs.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from lp_bench.graph.kernels.indexing import descending_order

_EVEN_SHARE = 1 / 2000  # Within about this share of the top, all ranks have the same chance.


def hard_sample(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """[n] scores -> [count] places, and their [count] importance weights, whose mean is about 1.

    The rank r is drawn with a chance that falls as 1 / (r + r₀).
    """
    total = len(scores)
    first_ranks = _EVEN_SHARE * total  # r₀
    span = math.log1p(total / first_ranks)
    draws = torch.rand(count, device=scores.device)
    ranks = (first_ranks * torch.expm1(draws * span)).floor_().clamp_(max=total - 1)
    chances = torch.log1p(1 / (ranks + first_ranks)) / span
    return descending_order(scores)[ranks.long()], 1 / (total * chances)


def weighted_negative_loss(logits: Tensor, weights: Tensor) -> Tensor:
    """The mean cross-entropy of pairs with the label 0, each times its weight."""
    return (weights * softplus(logits)).mean()
