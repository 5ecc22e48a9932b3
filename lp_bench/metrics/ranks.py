"""Raw scores are ranked once, over a whole stage. Every metric is a function of those ranks."""

import math
import re
from functools import cached_property

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.metrics.lists import is_list_metric


def is_pair_metric(name: object) -> bool:
    """Whether `name` is a metric of positives ranked against negatives."""
    return bool(re.fullmatch(r"auc|ap|mrr|hits@[1-9]\d*", str(name)))


def check_metric(setting: str, name: object) -> str:
    """Return `name`, the value of a `setting`, if it is a metric of pairs or of lists."""
    require(
        is_pair_metric(name) or is_list_metric(name),
        f"Unknown metric '{name}' in {setting}: "
        "use auc, ap, mrr, hits@K, recall@K, ndcg@K or precision@K.",
    )
    return str(name)


def is_defined(name: str, negatives: int) -> bool:
    """Hits@K needs K negatives to rank against."""
    return int(name.partition("@")[2] or 1) <= negatives


def check_finite(scores: Tensor) -> None:
    require(
        scores.numel() == 0 or all(map(math.isfinite, scores.aminmax())),
        "The model diverged: its scores are not finite. "
        "Use a lower lr, fewer layers or normalize=l2.",
    )


class Ranks:
    """[P] positive scores against [Q] shared negatives, or against [P, K] of their own."""

    def __init__(self, positives: Tensor, negatives: Tensor) -> None:
        check_finite(positives)
        check_finite(negatives)
        self.positives, self.negatives = positives, negatives

    @cached_property
    def _sorted(self) -> Tensor:
        return ascending(self.positives)

    @cached_property
    def _pooled(self) -> tuple[Tensor, Tensor]:
        """For the sorted positives: how many of all negatives score higher, and no lower."""
        negatives = ascending(self.negatives.flatten())
        higher = len(negatives) - torch.searchsorted(negatives, self._sorted, right=True)
        return higher, len(negatives) - torch.searchsorted(negatives, self._sorted)

    @cached_property
    def _ranks(self) -> Tensor:
        """The mean of the optimistic and the pessimistic rank."""
        if self.negatives.dim() == 1:
            higher, no_lower = self._pooled
        else:
            own = self.positives.unsqueeze(1)
            higher, no_lower = (self.negatives > own).sum(1), (self.negatives >= own).sum(1)
        return (higher + no_lower).double() / 2 + 1

    def auc(self) -> float:
        higher, no_lower = self._pooled
        return 1 - int((higher + no_lower).sum()) / (2 * len(higher) * self.negatives.numel())

    def ap(self) -> float:
        found = len(self._sorted) - torch.searchsorted(self._sorted, self._sorted).double()
        return float((found / (found + self._pooled[1])).mean())

    def mrr(self) -> float:
        return float(self._ranks.reciprocal().mean())

    def hits(self, k: int) -> float:
        """Against shared negatives, a hit is strictly above the K-th highest of them."""
        hits = self._pooled[1] < k if self.negatives.dim() == 1 else self._ranks <= k
        return int(hits.sum()) / len(hits)

    def metric(self, name: str) -> float:
        kind, _, k = name.partition("@")
        return self.hits(int(k)) if k else getattr(self, kind)()

    def metrics(self, names: list[str]) -> dict[str, float]:
        """Those of `names` that are defined for these scores."""
        negatives = self.negatives.shape[-1] if len(self.positives) else 0
        return {name: self.metric(name) for name in names if is_defined(name, negatives)}
