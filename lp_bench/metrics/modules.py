"""The metrics as torchmetrics Metrics. Scores may arrive in batches: they are ranked together."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from lp_bench.errors import require
from lp_bench.metrics.ranks import Ranks, check_metric, is_pair_metric


class LinkMetrics(Metric):
    """Several metrics from one ranking. Those that are undefined are left out."""

    higher_is_better = True
    is_differentiable = False
    full_state_update = False
    positives: list[Tensor]
    negatives: list[Tensor]

    def __init__(self, names: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.names = [check_metric("metrics", name) for name in names]
        for name in self.names:
            require(
                is_pair_metric(name),
                f"{name} needs more than the scores of positives and negatives: "
                "use auc, ap, mrr or hits@K here.",
            )
        self.add_state("positives", default=[], dist_reduce_fx="cat")
        self.add_state("negatives", default=[], dist_reduce_fx="cat")

    def update(self, positives: Tensor, negatives: Tensor) -> None:
        """Add [P] positive scores, and [Q] shared or [P, K] per-positive negative scores."""
        self.positives.append(positives.detach())
        self.negatives.append(negatives.detach())

    def compute(self) -> Any:
        """Each metric by name, over all scores so far."""
        ranks = Ranks(dim_zero_cat(self.positives), dim_zero_cat(self.negatives))
        values = ranks.metrics(self.names)
        return {name: torch.tensor(value, dtype=torch.float64) for name, value in values.items()}


class _Single(LinkMetrics):
    def compute(self) -> Tensor:
        """The metric, or NaN where it is undefined."""
        return LinkMetrics.compute(self).get(self.names[0], torch.tensor(torch.nan))


class AUC(_Single):
    """The area under the ROC curve."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(["auc"], **kwargs)


class AveragePrecision(_Single):
    """Average precision, as in scikit-learn."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(["ap"], **kwargs)


class MRR(_Single):
    """The mean reciprocal rank."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(["mrr"], **kwargs)


class HitsAtK(_Single):
    """The share of positives that rank among the best `k` against the negatives."""

    def __init__(self, k: int, **kwargs: Any) -> None:
        super().__init__([f"hits@{k}"], **kwargs)
