"""From numbered pairs and their scores to the table that the user gets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from torch import Tensor

from lp_bench.checks import number
from lp_bench.data.dataset import Dataset
from lp_bench.data.files.tables import SIDES
from lp_bench.errors import require
from lp_bench.metrics.calibration import MISSING, Calibration
from lp_bench.serving.names import Names
from lp_bench.serving.node_columns import NodeColumns
from lp_bench.serving.via import joined, via_nodes

Show = str | Sequence[str]
_NOT_PROBABILITIES = "Scores rank pairs; they are not probabilities."
_TRAIN_AGAIN = (
    "For those, train again with a list metric, such as metrics=[recall@20,auc]. "
    "There are none under split=cold_start or with new_nodes."
)


class Answers:
    """Builds the tables of one graph, with the columns that a call asks for."""

    def __init__(self, dataset: Dataset, names: Names, calibration: Calibration | None) -> None:
        self.dataset = dataset
        self.names = names
        self.calibration = calibration

    def missing_share(self, missing: float | None) -> float:
        """The setting `missing`, checked, or its default."""
        if missing is None:
            return MISSING
        require(
            self.calibration, f"missing is for probabilities, and this run has none. {_TRAIN_AGAIN}"
        )
        assert self.calibration is not None
        require(
            not self.calibration.is_of_next_period,
            "With times, a probability is that of a link in the next period: leave out missing.",
        )
        return number("missing", missing, below=1)

    def titles(self, show: Show) -> list[str]:
        """The titles of the node table that `show` names."""
        return self._node_columns.titles(show) if len(show) else []

    def offers(self, pairs: Tensor, scores: Tensor, places: Tensor, missing: float) -> pd.DataFrame:
        """The table of [2, P] offered pairs, with their [P] scores and places in their lists."""
        frame = self.names.frame(pairs, scores).assign(rank=places.numpy() + 1)
        if self.calibration is not None:
            chances = self.calibration.probabilities(scores.numpy(), missing)
            frame["probability"] = chances.astype(np.float32)
        return frame

    def describe(
        self, frame: pd.DataFrame, pairs: Tensor, explain: bool, titles: list[str]
    ) -> None:
        """Add `via` for the [2, P] pairs if they are to be explained, and the node table's `titles`."""
        if explain:
            via = via_nodes(self.dataset.graph, pairs)
            frame["via"] = as_text(joined(self.names.all.take(via.flatten().numpy()), via))
        for title in titles:
            for end, nodes in zip(SIDES, pairs, strict=True):
                frame[f"{end}_{title}"] = self._node_columns.of(nodes, title)
            if explain:
                texts = self._node_columns.of(via.flatten(), title)
                frame[f"via_{title}"] = as_text(joined(texts, via))

    def meaning(self, frame: pd.DataFrame, missing: float | None) -> str:
        """A sentence on what the numbers of a table mean."""
        if self.calibration is None:
            return f"{_NOT_PROBABILITIES} {_TRAIN_AGAIN}"
        if "probability" not in frame:
            return _NOT_PROBABILITIES
        if self.calibration.is_of_next_period:
            return "probability is the chance of a link within as many new rows as validation had."
        percent = 100 * self.missing_share(missing)
        return f"probability is the chance of a link, if the data lacks {percent:g}% of all links."

    @cached_property
    def _node_columns(self) -> NodeColumns:
        return NodeColumns(self.dataset, self.names)


def as_text(values: list[str]) -> pd.Index:
    """A column of texts, which has that type even in a table without rows."""
    return pd.Index(values, dtype=str)
