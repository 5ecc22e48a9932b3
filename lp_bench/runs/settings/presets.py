"""Tables that give a few settings for each dataset and model, such as a paper's."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from lp_bench.checks import choice
from lp_bench.runs.settings.composing import CONF


def preset_values(
    name: str, dataset: str, model: str, config_dirs: Sequence[str]
) -> dict[str, Any]:
    """The row of conf/presets/NAME.csv for this dataset and model. It is empty if there is none."""
    tables: dict[str, Path] = {}
    for folder in (*config_dirs, str(CONF)):
        tables |= {path.stem: path for path in Path(folder).glob("presets/*.csv")}
    path = tables[choice("preset", name, sorted(tables))]
    values: dict[str, Any] = {}
    with path.open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            if row["dataset"] == dataset and row["model"] == model:
                values |= {key: yaml.safe_load(text) for key, text in row.items() if text}
    return values
