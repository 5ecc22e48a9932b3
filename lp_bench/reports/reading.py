"""Finding the results under some folders, and the jobs there that gave none."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from lp_bench.errors import LPBenchError, require
from lp_bench.reports.notes import Note, Topic
from lp_bench.runs.output.result import RESULT_FILE, Result

_TRACEBACK_FILE = "error.txt"
_FAILURE_FILE = "error.json"
_UNFINISHED_PREFIX = ".partial-"


class Failure(NamedTuple):
    """A job that failed. `config` holds its settings, as a result's does."""

    model: str
    dataset: str
    split: str
    reason: str
    config: dict[str, Any]


def read_results(folders: list[Path]) -> tuple[list[Result], list[Note]]:
    """Every result under `folders`, and a note on each job that failed, stopped or is damaged."""
    for folder in folders:
        require(folder.is_dir(), f"There is no folder {folder}: check runs=.")

    results = []
    notes = []
    for path in _find(folders, RESULT_FILE):
        try:
            results.append(Result.read(path.parent))
        except LPBenchError as error:
            notes.append(Note(Topic.LEFT_OUT, str(error)))

    failed = {path.parent for path in _find(folders, _TRACEBACK_FILE)}
    for job in sorted(failed):
        notes.append(Note(Topic.FAILED, _describe_failure(job)))

    for path in _find(folders, f"{_UNFINISHED_PREFIX}*"):
        if path.parent not in failed:
            notes.append(Note(Topic.LEFT_OUT, f"The job in {path.parent} has not finished."))
    return results, notes


def read_failures(folders: list[Path]) -> list[Failure]:
    """The failed jobs under `folders` whose settings are on record."""
    failures = [_read_failure(path.parent) for path in _find(folders, _FAILURE_FILE)]
    return [failure for failure in failures if failure and "dataset" in failure.config]


def _find(folders: list[Path], pattern: str) -> list[Path]:
    """The matching paths, each once even where the folders overlap."""
    paths: dict[Path, Path] = {}
    for folder in folders:
        for path in sorted(folder.rglob(pattern)):
            if not path.parent.name.startswith(_UNFINISHED_PREFIX):
                paths.setdefault(path.resolve(), path)
    return list(paths.values())


def _read_failure(job: Path) -> Failure | None:
    try:
        content = json.loads((job / _FAILURE_FILE).read_bytes())
        names = [str(content[key]) for key in ("model", "dataset", "split", "reason")]
        config = dict(content.get("config", {}))
    except (OSError, ValueError, KeyError, TypeError):
        return None
    model, dataset, split, reason = names
    return Failure(model, dataset, split, reason, config)


def _describe_failure(job: Path) -> str:
    failure = _read_failure(job)
    if failure:
        what = f"{failure.model} on {failure.dataset} under split={failure.split}"
        return f"{what}, in {job}: {failure.reason}"
    # Version 0.1.0 left only a traceback, whose last line holds the reason.
    traceback = (job / _TRACEBACK_FILE).read_text(encoding="utf-8", errors="replace")
    last_line = traceback.strip().rpartition("\n")[2]
    return f"The job in {job}: {last_line}"


def models_beside(result: Result) -> tuple[list[Result], list[Note]]:
    """The teacher and baselines that a job measured, each as a result of its own."""
    results = []
    notes = []
    for name in result["beside"]:
        try:
            results.append(_as_result(result, name))
        except (ValueError, KeyError, TypeError, AttributeError):
            reason = f"{name} in {result.path} is damaged: run that job again."
            notes.append(Note(Topic.LEFT_OUT, reason))
    return results, notes


def short_name(model: str) -> str:
    """A model's name. A teacher from a run folder goes by the last part of that path."""
    return Path(model).name or model


def _as_result(job: Result, name: str) -> Result:
    entry = job["beside"][name]
    runs = []
    for job_run, run in zip(job["runs"], entry["runs"], strict=True):
        job_run_parts = {key: job_run[key] for key in ("split_hash", "pairs") if key in job_run}
        seconds = run.get("seconds", {})
        numbers = [*run["valid"].values(), *run["test"].values(), *seconds.values()]
        if run["seed"] != job_run["seed"] or not all(map(math.isfinite, numbers)):
            raise ValueError("not a run of this job")
        runs.append(job_run_parts | run | {"seconds": seconds})

    inherited = ("dataset", "split", "negatives", "trainer", "metrics", "exact_lists")
    config = {key: value for key, value in job["config"].items() if key in inherited}
    # A teacher that was loaded from a run folder has no settings here, so that folder identifies it.
    config["model"] = job.get("companions", {}).get(name, {"run": name})
    own_parts = {
        "model": short_name(name),
        "config": config,
        "runs": runs,
        "code": {"version": entry["code"]["version"], "digest": entry["code"]["digest"]},
        "approximations": list(entry["approximations"]),
        "warnings": list(entry["warnings"]),
        "teacher": None,
        "tuned": "none" if job.get("tuned") == "none" else None,
        "tried": None,
        "beside": {},
        "measured_beside": job["model"],
    }
    return Result(job | own_parts, job.folder)
