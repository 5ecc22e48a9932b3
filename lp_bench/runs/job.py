"""One job, from its settings to its run folder. Start reading here."""

import json
import time
import uuid
from pathlib import Path
from typing import Any

from lp_bench.data.saving import save_dataset
from lp_bench.errors import LPBenchError
from lp_bench.metrics import check_metric
from lp_bench.runs.adapting import adapted_to
from lp_bench.runs.building import build, import_plugin, load_dataset, model_arguments
from lp_bench.runs.memory import explained_exhaustion
from lp_bench.runs.output.exchange import SAVED_FILES
from lp_bench.runs.output.result import (
    CURVES_FILE,
    GRAPH_FILE,
    MODEL_FILE,
    PAGE_FILE,
    REFIT_FILE,
    RESULT_FILE,
    Result,
    best_run,
    seed_folder,
)
from lp_bench.runs.output.screen import Screen
from lp_bench.runs.output.tracking import Tracker
from lp_bench.runs.record import checksums, describe_input, make_record
from lp_bench.runs.seeds import Setup, refit_on_all_edges, run_seed
from lp_bench.runs.settings.identity import job_key
from lp_bench.runs.settings.job import Job
from lp_bench.runs.training.companions import FinishedRun, NamedModel, find_baselines, find_teacher
from lp_bench.runs.training.hardware import Hardware
from lp_bench.storage.arrays import is_whole
from lp_bench.storage.formats import MODEL
from lp_bench.storage.tensors import digest
from lp_bench.storage.writing import exclusive, staged, write_json

#: A finished seed's share of the result, kept until the whole job has finished.
_PART_FILE = "part.json"
#: The files of an earlier run in the same folder that a new one may not replace, and so removes.
_OWN_FILES = (
    PAGE_FILE,
    REFIT_FILE,
    *(f"seed_[0-9]*/{name}" for name in (MODEL_FILE, CURVES_FILE, *SAVED_FILES)),
)


def run_job(
    job: Job,
    folder: Path,
    hardware: Hardware,
    screen: Screen,
    objects: dict[str, Any] | None = None,
    sweep: Path | None = None,
) -> Result:
    """Load the dataset, run each seed, and write the run folder.

    Args:
        objects: Python objects in place of the dataset's `edges` or `features` files.
        sweep: The folder of the sweep that the job belongs to.
    """
    with explained_exhaustion(), exclusive(folder):
        started = time.perf_counter()
        # No later job can tell whether its objects are the same, so such a job never resumes.
        key = uuid.uuid4().hex[:16] if objects else job_key(job)
        import_plugin(job.plugin)
        _check_before_loading(job)
        dataset = load_dataset(job, objects)
        job = adapted_to(job, dataset)
        loading_seconds = time.perf_counter() - started

        teacher = find_teacher(job)
        baselines = find_baselines(job)
        tracker: Tracker = build("logger", job.logger.settings, job, folder, sweep)
        setup = Setup(job, key, dataset, hardware, teacher, baselines, screen, tracker)
        result = None
        try:
            if hardware.note:
                screen.line("Note", hardware.note)
            if isinstance(teacher, FinishedRun):
                for seed in job.seeds:  # Every seed is checked before the first one trains.
                    teacher.check(setup.split(seed))
            result = _run_and_save(setup, folder, loading_seconds, resumable=not objects)
        finally:
            tracker.finish(result)
    screen.conclude(result)
    return result


def _check_before_loading(job: Job) -> None:
    """The checks that need torch, and so could not be made when the `Job` was."""
    for name in job.metrics:
        check_metric("metrics", name)
    model_arguments(job)  # It refuses a setting that the model does not take.


def _run_and_save(setup: Setup, folder: Path, loading_seconds: float, resumable: bool) -> Result:
    job = setup.job
    with staged(
        folder, RESULT_FILE, _attempt_key(setup) if resumable else None, _OWN_FILES
    ) as pending:
        parts = []
        for seed in job.seeds:
            parts.append(_finished_part(setup, seed, seed_folder(pending, seed), loading_seconds))
            setup.screen.seed_finished(parts[-1]["run"], parts[-1]["monitor"])
            loading_seconds = 0.0  # The dataset was loaded once, and the first seed counts that.

        record = make_record(setup, parts)
        best = best_run(record["runs"], record["monitor"])
        split = setup.split(best["seed"])
        record |= describe_input(setup.dataset, split)
        save_dataset(pending / GRAPH_FILE, split.dataset)
        if job.refit:
            tested = seed_folder(pending, best["seed"]) / MODEL_FILE
            refit_on_all_edges(setup, split, tested, best["best_epoch"], pending / REFIT_FILE)

        record["files"] = checksums(pending)
        write_json(pending / RESULT_FILE, record)
        for seed in job.seeds:
            (seed_folder(pending, seed) / _PART_FILE).unlink()
    return Result(record, folder)


def _attempt_key(setup: Setup) -> str:
    """An interrupted attempt is continued only if its companions were the same as well."""
    named = [other for other in (setup.teacher, *setup.baselines) if isinstance(other, NamedModel)]
    return digest(setup.key, [(other.job.model.settings, other.code) for other in named])


def _finished_part(setup: Setup, seed: int, folder: Path, loading_seconds: float) -> dict[str, Any]:
    """The seed's part of the result, from an interrupted attempt if that had finished it."""
    try:
        part = json.loads((folder / _PART_FILE).read_bytes())
        is_ours = part["key"] == setup.key and part["run"]["seed"] == seed
        if is_ours and part["files"] == checksums(folder) and is_whole(folder / MODEL_FILE, MODEL):
            return part
    except (OSError, ValueError, KeyError, TypeError, LPBenchError):
        pass
    part = run_seed(setup, seed, folder, loading_seconds)
    part |= {"key": setup.key, "files": checksums(folder)}
    write_json(folder / _PART_FILE, part)
    return part
