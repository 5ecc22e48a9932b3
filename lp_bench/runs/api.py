"""`lp_bench.train`: the command line's job, from Python."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lp_bench.data.dataset import from_pyg
from lp_bench.errors import require
from lp_bench.runs.building import COMMON_DATASET_KEYS, make_dataset, sampled
from lp_bench.runs.job import run_job
from lp_bench.runs.output.result import Result
from lp_bench.runs.output.screen import Screen
from lp_bench.runs.settings.config import job_and_folder
from lp_bench.runs.settings.overrides import literal


def train(
    model: str | None = None,
    dataset: Any = "pubmed",
    *,
    features: Any = None,
    out: str | Path | None = None,
    config_dir: str | Path | None = None,
    verbose: bool = False,
    **settings: Any,
) -> Result:
    """Train and evaluate `model`, and save the run in `out`.

    The default model is `fusion` for your own graph and `sgcn` for a benchmark.

    `dataset` is a name, a PyG `Data`, or an edge list as a DataFrame or a `Path`. An edge list's
    `features` are a DataFrame, an array or a file. `settings` are the command line's. For a dotted
    key, pass a dict (`trainer={"max_epochs": 50}`) or write two underscores (`split__test=0.1`).
    """
    words, name = dict(_flat(settings)), dataset
    objects = {"features": features} if features is not None else {}
    listed = isinstance(dataset, os.PathLike) or hasattr(dataset, "iloc")
    if listed:
        objects["edges"] = dataset
    if not isinstance(dataset, str):
        name, words["dataset.edges"] = "file", "(in memory)"
    require(
        features is None or listed or (isinstance(dataset, str) and name == "file"),
        "features= goes with an edge list. A PyG Data holds its features in x.",
    )
    for key, value in list(objects.items()):
        if isinstance(value, str | os.PathLike):
            words[f"dataset.{key}"] = objects.pop(key)
    job, folder = job_and_folder(
        [
            f"{key}={_value(value)}"
            for key, value in (
                {"dataset": name} | ({"model": model} if model else {}) | words
            ).items()
        ],
        [] if config_dir is None else [str(config_dir)],
    )
    given = None
    if objects:
        given = make_dataset(job.config["dataset"] | objects)
    elif not (listed or isinstance(dataset, str)):
        common = {"dataset.edges", *(f"dataset.{key}" for key in COMMON_DATASET_KEYS)}
        for key in words.keys() - common:
            require(not key.startswith("dataset."), f"{key} is for edge lists, not for a PyG Data.")
        given = sampled(from_pyg(dataset), job.config["dataset"])
    folder = folder if out is None else Path(out).expanduser().absolute()
    return run_job(job, folder, Screen(quiet=not verbose), given)


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        name = prefix + key.replace("__", ".")
        if isinstance(value, Mapping):
            yield from _flat(value, f"{name}.")
        else:
            # A constructor rejects arguments it does not know, so nested keys need no plus sign.
            nested = name.startswith(("trainer.", "model.", "dataset.args.", "dataset.columns."))
            yield "++" * nested + name, value


def _value(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return literal(os.fspath(value))
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_value, value))}]"
    return "null" if value is None else str(value)
