"""Losses. Those for distillation are from "Linkless Link Prediction" (Guo et al., 2023).

They compare the student's and the teacher's [A, C] probabilities: C context nodes for each anchor.
"""

import math

import torch
from torch import Tensor, nn

_COMPARISONS = 2**20  # Per pass of the rank loss.


def label_loss(logits: Tensor, positives: int) -> Tensor:
    """Binary cross-entropy, where the first `positives` logits belong to links."""
    labels = torch.zeros_like(logits)
    labels[:positives] = 1
    return nn.functional.binary_cross_entropy_with_logits(logits, labels)


def rank_loss(student: Tensor, teacher: Tensor, margin: float) -> Tensor:
    """The mean over i < j of max(0, δ - r (ŷ_i - ŷ_j)), for each anchor's context nodes i and j.

    ŷ is the student's probability and δ the margin. r is 1 or -1 as the teacher prefers i or j, and
    0 if its two probabilities are within δ. So a comparison costs nothing if the student meets it,
    which means that it keeps the teacher's order by δ. Otherwise it costs δ - r (ŷ_i - ŷ_j).

    That is linear in ŷ, so only each node's slope is kept and autograd never sees a C x C tensor.
    """
    anchors, context = student.shape
    comparisons = anchors * math.comb(context, 2)
    if not comparisons:
        return student.sum() * 0
    step = math.ceil(_COMPARISONS / context**2)
    slopes = []
    met = student.new_zeros((), dtype=torch.float64)
    for taught, guessed in zip(teacher.split(step), student.detach().split(step), strict=True):
        # Both are 1 at [a, i, j] where they hold. Floats are faster here than boolean masks.
        preferred = _differences(taught).gt_(margin)
        violated = _differences(guessed).lt_(margin).mul_(preferred)
        too_low = violated.sum(2)
        too_high = violated.sum(1)
        slopes.append(too_high - too_low)
        met += preferred.sum() - too_low.sum()
    unmet = (comparisons - met).to(student.dtype)
    return ((student * torch.cat(slopes)).sum() + margin * unmet) / comparisons


def _differences(y: Tensor) -> Tensor:
    """[A, C] -> [A, C, C] values y_i - y_j."""
    return y[:, :, None] - y[:, None, :]


def distribution_loss(student: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
    """The mean over anchors of τ² KL(softmax(y / τ) ‖ softmax(ŷ / τ))."""
    guessed = (student / temperature).log_softmax(1)
    taught = (teacher / temperature).log_softmax(1)
    divergence = nn.functional.kl_div(guessed, taught, reduction="batchmean", log_target=True)
    return temperature**2 * divergence


def representation_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """1 - the mean cosine between [N, H] embeddings."""
    return 1 - nn.functional.cosine_similarity(student, teacher).mean()
