"""Binary cross-entropy over a whole table of logits, of which few have a target above 0."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from lp_bench.nn.gradients import with_gradients


def block_loss(
    logits: Tensor, cells: Tensor, targets: Tensor, weight: float, without_diagonal: bool
) -> Tensor:
    """The mean over the rows of [A, C] logits x of Σ w t softplus(-x) + (1 - t) softplus(x).

    t is 0 except for the [T] `targets` in these `cells`, which are counted row by row, and w is
    `weight`. The gradient is worked out here, as autograd would pass over the table several times.
    """
    table = logits.detach().clone(memory_format=torch.contiguous_format)
    if without_diagonal:
        table.fill_diagonal_(-torch.inf)
    listed = table.take(cells)
    # The first sum takes every target for 0, and the second corrects that.
    total = (
        softplus(table).sum() + (targets * (weight * softplus(-listed) - softplus(listed))).sum()
    )
    chances = listed.sigmoid()
    slopes = table.sigmoid_()
    slopes.view(-1).index_copy_(
        0, cells, (1 - targets) * chances - weight * targets * (1 - chances)
    )
    return with_gradients(total, [logits], [slopes]) / max(len(logits), 1)
