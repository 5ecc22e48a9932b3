"""`lp_bench.train`: the command line's job, from Python."""

import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lp_bench.errors import LPBenchWarning, require
from lp_bench.host import host_preserved
from lp_bench.reports.run_page import write_page
from lp_bench.runs.job import run_job
from lp_bench.runs.output.result import Result
from lp_bench.runs.output.screen import Screen
from lp_bench.runs.settings.composing import options
from lp_bench.runs.settings.config import job_and_folder
from lp_bench.runs.settings.overrides import literal
from lp_bench.runs.training.hardware import Hardware

_IN_MEMORY = "(in memory)"
# The settings under these keys are checked by whatever takes them, so Hydra may add new ones.
_OPEN_GROUPS = ("trainer.", "model.", "dataset.args.", "dataset.columns.")


def train(
    model: Any = None,
    dataset: Any = None,
    *,
    features: Any = None,
    out: str | Path | None = None,
    config_dir: str | Path | None = None,
    verbose: bool = False,
    **settings: Any,
) -> Result:
    """Train and evaluate a model, and save the run.

    Threads may call this at the same time. Their jobs then take turns.

    Args:
        model: A model's name. The default is `ranker` for your own graph, and else `sgcn`.
        dataset: A benchmark's name, or your own graph: a path, a pandas or Polars frame, a list of
            pairs, an array, a SciPy matrix, a networkx graph or a PyG `Data`. It may come first.
        features: The node features of your own graph, as a path, a frame or an array.
        out: The run folder. The default is `outputs/DATE/TIME`.
        config_dir: A folder with YAML files of your own, laid out like `conf/`.
        verbose: Whether to print what the command line prints. A notebook shows progress anyway.
        settings: Any setting of the command line. For a dotted key, pass a dict, as in
            `trainer={"max_epochs": 50}`, or write two underscores, as in `split__test=0.1`.

    Returns:
        The content of result.json, with its keys also as attributes.

    Raises:
        LPBenchError: For bad input. A doubtful result raises an `LPBenchWarning` instead.
    """
    config_dirs = [] if config_dir is None else [str(config_dir)]
    if dataset is None and _is_graph(model):
        model, dataset = None, model
    require(
        model is None or isinstance(model, str),
        "model must be one name, such as 'ra'. To compare several, add beside=['aa', 'cn'].",
    )
    words = {} if model is None else {"model": model}
    objects = {}
    if isinstance(dataset, str) and _names_a_dataset(dataset, config_dirs):
        words["dataset"] = dataset
    elif dataset is not None:
        objects["edges"] = dataset
    if features is not None:
        objects["features"] = features
    for key, value in list(objects.items()):
        is_path = isinstance(value, str | os.PathLike)
        words[f"dataset.{key}"] = objects.pop(key) if is_path else _IN_MEMORY
    words |= dict(_flat(settings))
    require(
        features is None or "dataset.edges" in words,
        "features= goes with a graph of your own: pass that as dataset=.",
    )

    with host_preserved():
        job, folder = job_and_folder([_word(*item) for item in words.items()], config_dirs)
        if out is not None:
            folder = Path(out).expanduser().absolute()
        hardware = Hardware.of(job.trainer)
        result = run_job(job, folder, hardware, Screen(quiet=not verbose), objects)
        if not hardware.team.leads:
            return result
        sentences = write_page(result, str(hardware.device))
    if not verbose:
        sentences += filter(None, [hardware.note, *result["warnings"]])
    for sentence in sentences:
        warnings.warn(sentence, LPBenchWarning, stacklevel=2)
    return result


def _is_graph(first_argument: Any) -> bool:
    """Whether `train` was given a graph where a model's name may stand."""
    if isinstance(first_argument, str):
        return _looks_like_a_path(first_argument)
    if isinstance(first_argument, list | tuple):
        return not any(isinstance(item, str) for item in first_argument)
    return first_argument is not None


def _names_a_dataset(text: str, config_dirs: list[str]) -> bool:
    """A mistyped name counts too, so that the error suggests the right one."""
    if text in options("dataset", config_dirs):
        return True
    return not _looks_like_a_path(text) and not Path(text).is_file()


def _looks_like_a_path(text: str) -> bool:
    return "." in text or Path(text).name != text


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested dicts and double underscores, as dotted keys."""
    for key, value in settings.items():
        name = prefix + key.replace("__", ".")
        if isinstance(value, Mapping):
            yield from _flat(value, f"{name}.")
        else:
            yield name, value


def _word(key: str, value: Any) -> str:
    """A setting as a word of Hydra's command line."""
    add_if_new = "++" if key.startswith(_OPEN_GROUPS) else ""
    return f"{add_if_new}{key}={_spelled(key, value)}"


def _spelled(key: str, value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, str | os.PathLike):
        return literal(os.fspath(value))
    if isinstance(value, list | tuple):
        return f"[{','.join(_spelled(key, item) for item in value)}]"
    if isinstance(value, Mapping):  # As an item of a list.
        items = (f"{name}:{_spelled(key, item)}" for name, item in value.items())
        return "{" + ",".join(items) + "}"
    require(
        isinstance(value, int | float | np.number | np.bool_),
        f"{key} cannot be a {type(value).__name__}: give a number, a text, a path, a list or a dict.",
    )
    return str(value)
