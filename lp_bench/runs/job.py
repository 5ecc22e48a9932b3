"""One job: its seeds run, or are picked up from an interrupted attempt, and its folder is written."""

import json
import os
import platform
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch

from lp_bench import __version__
from lp_bench.data.dataset import Dataset
from lp_bench.data.saving import save_dataset
from lp_bench.runs.building import build
from lp_bench.runs.memory import explained_exhaustion, reuse_freed_memory, within_capacity
from lp_bench.runs.output.exchange import SAVED_FILES
from lp_bench.runs.output.result import (
    CURVES_FILE,
    GRAPH_FILE,
    MODEL_FILE,
    REFIT_FILE,
    RESULT_FILE,
    RESULT_FORMAT,
    Result,
    best_run,
    seed_folder,
    summarize,
)
from lp_bench.runs.output.screen import Screen
from lp_bench.runs.output.tracking import Tracker
from lp_bench.runs.seeds import SeedRunner
from lp_bench.runs.settings.config import Job
from lp_bench.runs.settings.identity import job_key
from lp_bench.storage.arrays import is_whole
from lp_bench.storage.tensors import digest
from lp_bench.storage.writing import staged, write_json

_PART_FILE = "part.json"
_OWN_FILES = (
    REFIT_FILE,
    *(f"seed_[0-9]*/{name}" for name in (MODEL_FILE, CURVES_FILE, *SAVED_FILES)),
)


@explained_exhaustion()
@within_capacity()
def run_job(
    job: Job,
    folder: Path,
    screen: Screen,
    dataset: Dataset | None = None,
    sweep: Path | None = None,
    trainer: dict[str, Any] | None = None,
) -> Result:
    """`dataset` and `trainer` replace the job's own. `sweep` is the folder of the job's sweep."""
    reuse_freed_memory()
    key = job_key(job) if dataset is None else uuid.uuid4().hex[:16]
    seeds = SeedRunner(job, screen, dataset, trainer or job.config["trainer"])
    tracker, result = build("logger", job.config["logger"], job, folder, sweep), None
    try:
        attempt = digest(key, seeds.companions) if dataset is None else None
        with staged(folder, RESULT_FILE, attempt, _OWN_FILES) as scratch:
            parts = [_part(seeds, seed, seed_folder(scratch, seed), tracker) for seed in job.seeds]
            content = _content(job, key, parts)
            best = best_run(content["runs"], content["monitor"])
            split = seeds.split(best["seed"])
            # A split may fit the features again, and `split.files` brings a graph of its own.
            source = seeds.dataset if split.dataset.official is None else split.dataset
            content["companions"] = seeds.companions
            content |= {"graph": source.fingerprint, "input": source.notes}
            save_dataset(scratch / GRAPH_FILE, split.dataset)
            if job.config["refit"]:
                seeds.refit(split, best["best_epoch"], scratch / REFIT_FILE)
            write_json(scratch / RESULT_FILE, content)
            for seed in job.seeds:
                (seed_folder(scratch, seed) / _PART_FILE).unlink()
        result = Result(content, folder)
    finally:
        tracker.finish(result)
    screen.end(result)
    return result


def _part(seeds: SeedRunner, seed: int, folder: Path, tracker: Tracker) -> dict[str, Any]:
    """The seed's part of the result, from an interrupted attempt if that finished it."""
    part = None
    with suppress(FileNotFoundError, ValueError):
        part = json.loads((folder / _PART_FILE).read_bytes())
    if part is None or not is_whole(folder / MODEL_FILE):
        write_json(folder / _PART_FILE, part := seeds.run(seed, folder, tracker))
    seeds.screen.run(part["run"], part["monitor"])
    return part


def _content(job: Job, key: str, parts: list[dict[str, Any]]) -> dict[str, Any]:
    runs, first = [part["run"] for part in parts], parts[0]
    beside = {name: [part["beside"][name] for part in parts] for name in first["beside"]}
    return {
        "format": RESULT_FORMAT,
        **job.names,
        "protocol": first["protocol"],
        "monitor": first["monitor"] if all(first["monitor"] in r["valid"] for r in runs) else "auc",
        "tuned": job.tuned,
        "key": key,
        "config": job.config,
        "environment": environment(),
        "runs": runs,
        "summary": summarize(runs),
        "beside": {name: {"runs": own, "summary": summarize(own)} for name, own in beside.items()},
    }


def environment() -> dict[str, Any]:
    return {
        "lp_bench": __version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "pytorch_lightning": pytorch_lightning.__version__,
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_initialized() else None,
    }
