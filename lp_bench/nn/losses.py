"""Losses on labelled pairs, and those of "Linkless Link Prediction" (Guo et al., 2023).

The latter compare the student's and the teacher's [A, C] probabilities: C context nodes for each anchor.
"""

import math

import torch
from torch import Tensor, nn

from lp_bench.graph.kernels.chunks import items_at_once

_COMPARISONS = 2**20  # Per pass of the rank loss.


def balanced_cross_entropy(logits: Tensor, labels: Tensor, negatives_per_positive: int) -> Tensor:
    """Binary cross-entropy, in which the positives together weigh as much as the negatives."""
    labels = labels.to(logits.dtype)
    if negatives_per_positive == 1:
        return nn.functional.binary_cross_entropy_with_logits(logits, labels)
    positive_weight = logits.new_tensor(negatives_per_positive)
    mean_weight = 2 * negatives_per_positive / (1 + negatives_per_positive)
    loss = nn.functional.binary_cross_entropy_with_logits(
        logits, labels, pos_weight=positive_weight
    )
    return loss / mean_weight


def pairwise_loss(scores: Tensor) -> Tensor:
    """The mean of (1 - (s⁺ - s⁻))², for [P, 1 + K] scores of a positive and then its negatives.

    This is the squared stand-in for AUC of "Pairwise Learning for Neural Link Prediction" (PLNLP;
    Wang et al., 2021).
    """
    margins = scores[:, :1] - scores[:, 1:]
    return (1 - margins).square().mean()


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
    step = math.ceil(items_at_once(student.device, _COMPARISONS, bytes_each=32) / context**2)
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
