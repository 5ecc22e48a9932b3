"""Evaluation protocols as LightningDataModules."""

from lp_bench.data.splits.base import Split, Stages
from lp_bench.data.splits.random import RandomSplit

__all__ = ["RandomSplit", "Split", "Stages"]
