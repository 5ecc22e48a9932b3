"""Evaluation protocols as LightningDataModules."""

from lp_bench.data.splits.base import Split
from lp_bench.data.splits.connected import ConnectedSplit
from lp_bench.data.splits.given import GivenSplit
from lp_bench.data.splits.heart import HeartSplit
from lp_bench.data.splits.official import OfficialSplit
from lp_bench.data.splits.production import ColdStartSplit, ProductionSplit
from lp_bench.data.splits.random import RandomSplit
from lp_bench.data.splits.stages import Stages
from lp_bench.data.splits.temporal import TemporalSplit
from lp_bench.data.splits.walkpool import WalkPoolSplit

__all__ = [
    "ColdStartSplit",
    "ConnectedSplit",
    "GivenSplit",
    "HeartSplit",
    "OfficialSplit",
    "ProductionSplit",
    "RandomSplit",
    "Split",
    "Stages",
    "TemporalSplit",
    "WalkPoolSplit",
]
