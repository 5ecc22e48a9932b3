"""Raw scores are ranked once, over a whole stage. Every metric is a function of those ranks."""

import math
import re
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.metrics.direction import DIRECTION
from lp_bench.metrics.lists import is_list_metric, is_top_metric


def is_pair_metric(name: object) -> bool:
    """Whether `name` is a metric of positives ranked against negatives."""
    return bool(re.fullmatch(r"auc|ap|mrr|hits@[1-9]\d*", str(name)))


def check_metric(setting: str, name: object) -> str:
    """Return `name`, the value of a `setting`, if it is a metric that the setting can take."""
    if name == DIRECTION:
        require(
            setting == "metrics",
            f"{setting}={name} would select a model by the way of a link alone, and not by "
            f"whether it exists: list {name} in metrics, and choose another {setting}.",
        )
        return DIRECTION
    require(
        setting == "metrics" or not is_top_metric(name),
        f"{setting}={name} would rank the whole graph after every epoch: "
        f"list {name} in metrics, and choose another {setting}, such as ndcg@20.",
    )
    require(
        is_pair_metric(name) or is_list_metric(name),
        f"Unknown metric '{name}' in {setting}: "
        "use auc, ap, mrr, hits@K, recall@K, ndcg@K, precision@K, top@N or direction.",
    )
    return str(name)


def is_defined(name: str, negatives: int) -> bool:
    """Whether so many negatives are enough for a metric of pairs. Hits@K needs K of them."""
    kind, _, k = name.partition("@")
    needed = int(k) if kind == "hits" else 1
    return negatives >= needed


def check_finite(scores: Tensor) -> None:
    """Refuse scores that are infinite or not a number."""
    require(
        scores.numel() == 0 or all(map(math.isfinite, scores.aminmax())),
        "The model diverged: its scores are not finite. "
        "Use a lower lr, fewer layers or normalize=l2.",
    )


class Outranked(NamedTuple):
    """For each positive, how many negatives score `higher`, and how many score `no_lower`."""

    higher: Tensor
    no_lower: Tensor


class Ranks:
    """[P] positive scores against [Q] shared negatives, or against [P, K] of their own."""

    def __init__(self, positives: Tensor, negatives: Tensor) -> None:
        check_finite(positives)
        check_finite(negatives)
        self.positives = positives
        self.negatives = negatives
        self.shared = negatives.dim() == 1

    @cached_property
    def _sorted_positives(self) -> Tensor:
        return ascending(self.positives)

    @cached_property
    def _among_all(self) -> Outranked:
        """The sorted positives against all negatives, whether those are shared or not."""
        negatives = ascending(self.negatives.flatten())
        no_higher = torch.searchsorted(negatives, self._sorted_positives, right=True)
        lower = torch.searchsorted(negatives, self._sorted_positives)
        return Outranked(higher=len(negatives) - no_higher, no_lower=len(negatives) - lower)

    @cached_property
    def _ranks(self) -> Tensor:
        """[P] means of the optimistic and the pessimistic rank."""
        if self.shared:
            higher, no_lower = self._among_all
        else:
            higher = (self.negatives > self.positives[:, None]).sum(1)
            no_lower = (self.negatives >= self.positives[:, None]).sum(1)
        return (higher + no_lower).double() / 2 + 1

    def auc(self) -> float:
        """The chance that a positive scores above a negative. A tie counts as half."""
        higher, no_lower = self._among_all
        comparisons = len(self.positives) * self.negatives.numel()
        return 1 - int((higher + no_lower).sum()) / (2 * comparisons)

    def ap(self) -> float:
        """Average precision: the mean precision of the pairs that score no lower than a positive."""
        positives = self._sorted_positives
        true_positives = len(positives) - torch.searchsorted(positives, positives).double()
        false_positives = self._among_all.no_lower
        return float((true_positives / (true_positives + false_positives)).mean())

    def mrr(self) -> float:
        """The mean of 1 / rank."""
        return float(self._ranks.reciprocal().mean())

    def hits(self, k: int) -> float:
        """The share of positives with a rank of k or better.

        Against shared negatives, a hit is strictly above the k-th highest of them, as in OGB.
        """
        hits = self._among_all.no_lower < k if self.shared else self._ranks <= k
        return int(hits.sum()) / len(hits)

    def metric(self, name: str) -> float:
        """The metric called auc, ap, mrr or hits@K."""
        kind, _, k = name.partition("@")
        if kind == "hits":
            return self.hits(int(k))
        return {"auc": self.auc, "ap": self.ap, "mrr": self.mrr}[name]()

    def metrics(self, names: list[str]) -> dict[str, float]:
        """Those of `names` that are defined for these scores. Only metrics of pairs can be."""
        negatives = self.negatives.shape[-1] if len(self.positives) else 0
        of_pairs = [name for name in names if is_pair_metric(name)]
        return {name: self.metric(name) for name in of_pairs if is_defined(name, negatives)}
