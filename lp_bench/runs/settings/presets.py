"""Tables that give settings for each dataset and model, such as a paper's."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from lp_bench.checks import choice, unknown
from lp_bench.errors import require
from lp_bench.runs.settings.composing import CONF
from lp_bench.runs.settings.job import MODEL_SHORTHANDS, Job

#: These columns say which jobs a row is for.
_JOB_COLUMNS = ("dataset", "split", "model")
#: The job's sampler, and how many settings validation compared. All other columns set the model.
_OTHER_COLUMNS = ("negatives", "tried")


def preset_values(name: str, job: dict[str, str], config_dirs: Sequence[str]) -> dict[str, Any]:
    """The settings that a preset has for the `job`, which names a dataset, a split and a model.

    An empty cell matches every job and sets nothing. Later rows override earlier ones.
    """
    values: dict[str, Any] = {}
    for path in _tables(name, config_dirs):
        with path.open(encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                filled = {column: text for column, text in row.items() if column and text}
                if all(filled.pop(column, job[column]) == job[column] for column in _JOB_COLUMNS):
                    values |= {key: _value_of(text) for key, text in filled.items()}
    return values


def settings_tried(job: Job) -> int | None:
    """How many settings validation compared to choose the job's row of its preset, if that says."""
    if job.origin.preset is None:
        return None
    return preset_values(job.origin.preset, job.names, job.origin.config_dirs).get("tried")


def _tables(name: str, config_dirs: Sequence[str]) -> list[Path]:
    """presets/NAME.csv, and then the tables in presets/NAME/, of the last folder that has any."""
    presets: dict[str, list[Path]] = {}
    for folder in (*config_dirs, str(CONF)):
        found = {path.stem: [path] for path in Path(folder).glob("presets/*.csv")}
        for path in sorted(Path(folder).glob("presets/*/*.csv")):
            found.setdefault(path.parent.name, []).append(path)
        presets |= found
    return presets[choice("preset", name, sorted(presets))]


def _value_of(text: str) -> Any:
    """A cell as YAML. YAML would take `1e-4` for text, as it lacks a decimal point."""
    value = yaml.safe_load(text)
    if isinstance(value, str):
        try:
            return float(value)
        except ValueError:
            pass
    return value


def apply_preset(settings: dict[str, Any], preset: dict[str, Any], typed: set[str]) -> None:
    """Write the preset into a model's `settings`, except for the keys that the user `typed`."""
    for key, value in preset.items():
        if key in _OTHER_COLUMNS:
            continue
        if key in MODEL_SHORTHANDS and key not in settings:  # As on the command line.
            continue
        *groups, name = key.split(".")
        if f"model.{key}" in typed or f"model.{key.partition('.')[0]}" in typed:
            continue
        group = settings
        for part in groups:
            require(isinstance(group.get(part), dict), unknown("column of the preset", key, []))
            group = group[part]
        group[name] = value
