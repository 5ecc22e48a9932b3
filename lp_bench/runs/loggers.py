"""Learning curves on disk."""

import csv
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger

from lp_bench.storage import atomic

_WRITE_SECONDS = 10


class CsvLogger(Logger):
    """Rewrites `curves.csv` whole and by the clock, so it is cheap and never half-written."""

    name, version = "csv", 0

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.path = folder / "curves.csv"
        self.rows: list[Mapping[str, Any]] = []
        self._due = time.monotonic() + _WRITE_SECONDS

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """result.json holds the settings."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.rows.append(metrics)
        if time.monotonic() > self._due:
            self.finalize("running")

    def finalize(self, status: str) -> None:
        if self.rows:
            columns = list(dict.fromkeys(key for row in self.rows for key in row))
            with atomic(self.path) as scratch, scratch.open("w", newline="") as file:
                writer = csv.DictWriter(file, columns)
                writer.writeheader()
                writer.writerows(self.rows)
        self._due = time.monotonic() + _WRITE_SECONDS
