"""`lp_bench.train`: the command line's job, from Python."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lp_bench.data.dataset import from_pyg
from lp_bench.runs.config import job_and_folder, literal
from lp_bench.runs.job import run_job
from lp_bench.runs.result import Result
from lp_bench.runs.screen import Screen


def train(
    model: str = "sgcn",
    dataset: Any = "pubmed",
    *,
    out: str | Path | None = None,
    config_dir: str | Path | None = None,
    verbose: bool = False,
    **settings: Any,
) -> Result:
    """Train and evaluate `model` on a named dataset or a PyG `Data`, and save the run in `out`.

    `settings` are the command line's. For a dotted key, pass a dict (`trainer={"max_epochs": 50}`)
    or put two underscores in place of the dot (`split__test=0.1`).
    """
    named = isinstance(dataset, str)
    words = dict(_flat({"model": model, "dataset": dataset if named else "cora", **settings}))
    words |= {} if named else {"tuned": "none"}
    job, folder = job_and_folder(
        [f"{key}={_value(value)}" for key, value in words.items()],
        [] if config_dir is None else [str(config_dir)],
    )
    if not named:
        job = replace(
            job, names=job.names | {"dataset": "memory"}, config=job.config | {"dataset": {}}
        )
    folder = folder if out is None else Path(out).expanduser().absolute()
    return run_job(job, folder, Screen(quiet=not verbose), None if named else from_pyg(dataset))


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        name = prefix + key.replace("__", ".")
        if isinstance(value, Mapping):
            yield from _flat(value, f"{name}.")
        else:
            # A constructor rejects arguments it does not know, so nested keys need no plus sign.
            nested = name.startswith(("trainer.", "model.", "dataset.args."))
            yield "++" * nested + name, value


def _value(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return literal(os.fspath(value))
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_value, value))}]"
    return "null" if value is None else str(value)
