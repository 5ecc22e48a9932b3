"""Ranks of positives among negatives, and the metrics derived from them."""

from lp_bench.metrics.direction import DIRECTION, direction_share
from lp_bench.metrics.modules import AUC, MRR, AveragePrecision, HitsAtK, LinkMetrics
from lp_bench.metrics.ranks import Ranks, check_metric, is_defined

__all__ = [
    "AUC",
    "DIRECTION",
    "MRR",
    "AveragePrecision",
    "HitsAtK",
    "LinkMetrics",
    "Ranks",
    "check_metric",
    "direction_share",
    "is_defined",
]
