"""Losses. The distillation losses compare [A, C] probabilities: C context nodes per anchor."""

import torch
from torch import Tensor, nn

_COMPARISONS = 2**20  # Per pass of the rank loss.


def label_loss(logits: Tensor, positives: int) -> Tensor:
    """Binary cross-entropy, where the first `positives` logits belong to links."""
    labels = torch.zeros_like(logits)
    labels[:positives] = 1
    return nn.functional.binary_cross_entropy_with_logits(logits, labels)


def rank_loss(student: Tensor, teacher: Tensor, margin: float) -> Tensor:
    """The mean over i < j of max(0, δ - r (ŷ_i - ŷ_j)), where r is the teacher's order, or 0 within δ.

    The loss is linear in ŷ once the violated pairs are known, so only each node's count of them
    is kept and autograd never sees a C x C tensor.
    """
    anchors, size = student.shape
    total = anchors * (size * (size - 1) // 2)
    if not total:
        return student.sum() * 0
    slopes, met, step = [], student.new_zeros((), dtype=torch.float64), -(-_COMPARISONS // size**2)
    for y, guess in zip(teacher.split(step), student.detach().split(step), strict=True):
        # In-place comparisons on floats are several times faster than boolean masks.
        ordered = (y[:, :, None] - y[:, None, :]).gt_(margin)
        violated = (guess[:, :, None] - guess[:, None, :]).lt_(margin).mul_(ordered)
        above = violated.sum(2)
        slopes.append(violated.sum(1) - above)
        met += ordered.sum() - above.sum()
    return ((student * torch.cat(slopes)).sum() + margin * (total - met).to(student.dtype)) / total


def distribution_loss(student: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
    """The mean over anchors of τ² KL(softmax(y / τ) ‖ softmax(ŷ / τ))."""
    guess, target = ((y / temperature).log_softmax(1) for y in (student, teacher))
    return temperature**2 * nn.functional.kl_div(
        guess, target, reduction="batchmean", log_target=True
    )


def representation_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """1 - the mean cosine between [N, H] embeddings."""
    return 1 - nn.functional.cosine_similarity(student, teacher).mean()
