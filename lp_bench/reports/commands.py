"""The command line that computes a candidate again."""

import re
import shlex
from typing import Any

from lp_bench.reports.candidates import Candidate, is_directed
from lp_bench.runs.output.result import flattened
from lp_bench.runs.settings.overrides import literal

_IN_MEMORY = "(in memory)"
_PLAIN_WORD = re.compile(r"[\w@./-]+", re.ASCII)
# Words that Hydra would read as something other than text.
_NUMBER_OR_KEYWORD = re.compile(r"[\d_.e-]+|true|false|null|-?inf|-?nan", re.IGNORECASE)


def rerun_command(candidate: Candidate) -> str:
    """A shell command that spells out the stored settings, so that it survives changed defaults.

    It is empty where no command could do it: for outside scores, for a graph that was passed in
    Python, and for a teacher that was loaded from its run folder.
    """
    result = candidate.result
    config = candidate.config
    in_memory = config["dataset"].get("edges") == _IN_MEMORY
    if result.get("outside") or in_memory or "_target_" not in config["model"]:
        return ""

    settings = {axis: result[axis] for axis in ("dataset", "split", "model")}
    settings["seed"] = min(candidate.runs)
    settings["runs"] = max(candidate.runs) - min(candidate.runs) + 1
    if result["dataset"] == "file":  # Such a job has baselines by default.
        settings["beside"] = []
    if result.get("tuned") == "none":
        settings["tuned"] = "none"
    if result["teacher"] is not None:
        settings["teacher"] = result["teacher"]
    elif config.get("teacher") == "none":
        settings["teacher"] = "none"
    for key in ("metrics", "exact_lists", "folds", "label", "plugin"):
        if config.get(key):
            settings[key] = config[key]

    # Two plus signs set a key whether or not today's YAML files have it.
    for key, value in _group_settings(candidate).items():
        settings[f"++{key}"] = value
    words = [f"{key}={_hydra_value(value)}" for key, value in settings.items()]
    return shlex.join(["python", "-m", "lp_bench", *words])


def _group_settings(candidate: Candidate) -> dict[str, Any]:
    """All of the model's settings, and those of the other groups that are set."""
    config = candidate.config
    dataset = config["dataset"]
    if candidate.result["dataset"] not in ("file", "pyg"):  # A benchmark's name says the rest.
        sampled = dataset.get("sample")
        dataset = {key: dataset[key] for key in ("sample", "sample_seed") if sampled}
        if is_directed(candidate.result):
            dataset["directed"] = True

    groups = {"dataset": dataset, "split": config["split"], "trainer": config["trainer"]}
    groups["negatives"] = config.get("negatives")
    if config.get("sampling", {}).get("fanout"):
        groups["sampling"] = config["sampling"]
    settings = {key: value for key, value in flattened(groups).items() if value is not None}
    settings |= flattened({"model": config["model"]})
    classes = ("dataset._target_", "split._target_", "model._target_")
    return {key: value for key, value in settings.items() if key not in classes}


def _hydra_value(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{','.join(map(_hydra_value, value))}]"
    if isinstance(value, dict):
        items = [f"{key}:{_hydra_value(item)}" for key, item in value.items()]
        return "{" + ",".join(items) + "}"
    if not isinstance(value, str):
        return str(value).lower()
    if _PLAIN_WORD.fullmatch(value) and not _NUMBER_OR_KEYWORD.fullmatch(value):
        return value
    return literal(value)
