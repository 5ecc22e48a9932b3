"""One job, from its settings to its run folder. Start reading here."""

import json
import time
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lp_bench.data.dataset import Dataset
from lp_bench.data.saving import save_dataset
from lp_bench.data.splits import HeartSplit, Split
from lp_bench.errors import LPBenchError
from lp_bench.metrics import check_metric
from lp_bench.runs.adapting import adapted_to
from lp_bench.runs.building import (
    build,
    build_split,
    forget_dataset,
    import_plugin,
    load_dataset,
    model_arguments,
)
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
from lp_bench.runs.training.joining import joined
from lp_bench.runs.training.spawning import RANK_REMEDY, on_spawned_ranks
from lp_bench.storage.arrays import is_whole
from lp_bench.storage.formats import MODEL
from lp_bench.storage.tensors import digest
from lp_bench.storage.writing import exclusive, staged, write_json

Objects = dict[str, Any] | None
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
    objects: Objects = None,
    sweep: Path | None = None,
) -> Result:
    """Load the dataset, run each seed, and write the run folder.

    On several devices, each has a process of its own, its rank. Only rank 0 writes.

    Args:
        objects: Python objects in place of the dataset's `edges` or `features` files.
        sweep: The folder of the sweep that the job belongs to.
    """
    if hardware.processes > 1:
        forget_dataset()  # Each rank loads its own.
        task = partial(_run_as_spawned_rank, job, folder, screen.quiet, objects, sweep)
        record = on_spawned_ranks(task, hardware)
        result = Result(record, folder)
    elif hardware.launch is not None:
        with joined(hardware.launch, hardware.device), explained_exhaustion():
            result = _run_as_rank(job, folder, hardware, screen, objects, sweep)
    else:
        with explained_exhaustion():
            result = _lead(job, folder, hardware, screen, objects, sweep)
    if hardware.team.leads:
        screen.conclude(result)
    return result


def _run_as_spawned_rank(
    job: Job, folder: Path, quiet: bool, objects: Objects, sweep: Path | None, hardware: Hardware
) -> dict[str, Any]:
    screen = Screen(quiet or not hardware.team.leads)
    with explained_exhaustion(RANK_REMEDY):
        return dict(_run_as_rank(job, folder, hardware, screen, objects, sweep))


def _run_as_rank(
    job: Job, folder: Path, hardware: Hardware, screen: Screen, objects: Objects, sweep: Path | None
) -> Result:
    """Every rank loads the data and computes, and all get the result that rank 0 saves."""
    team = hardware.team
    team.require_same((job_key(job), hardware.device.type), "their settings, files or code")
    run_folder = team.broadcast(folder)
    if team.leads:
        record = dict(_lead(job, folder, hardware, screen, objects, sweep))
        return Result(team.broadcast(record), folder)
    if folder != run_folder:  # Hydra has made an empty folder, named after this rank's own clock.
        with suppress(OSError):
            folder.rmdir()
    _follow(job, run_folder, hardware, objects)
    return Result(team.broadcast(), run_folder)


def _lead(
    job: Job, folder: Path, hardware: Hardware, screen: Screen, objects: Objects, sweep: Path | None
) -> Result:
    """The whole job, in a process on its own or on rank 0."""
    with exclusive(folder):
        started = time.perf_counter()
        # No later job can tell whether its objects are the same, so such a job never resumes.
        key = uuid.uuid4().hex[:16] if objects else job_key(job)
        job, dataset = _load_inputs(job, objects)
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
    return result


def _follow(job: Job, folder: Path, hardware: Hardware, objects: Objects) -> None:
    """Compute with rank 0 the seeds that it has left to run, and the refit. Nothing is written."""
    team = hardware.team
    job, dataset = _load_inputs(job, objects)
    teacher = find_teacher(job)
    baselines = find_baselines(job)
    screen = Screen(quiet=True)
    setup = Setup(
        job, "", dataset, hardware, teacher, baselines, screen, Tracker(job, folder, None)
    )
    for seed in job.seeds:
        is_finished = team.broadcast()
        if not is_finished:
            run_seed(setup, seed, seed_folder(folder, seed), loading_seconds=0.0)
    if job.refit:
        best = team.broadcast()
        _refit(setup, setup.split(best["seed"]), best["best_epoch"], folder)


def prepare_inputs(job: Job) -> None:
    """Do the slow work that needs no GPU and that `run_job` will find done.

    The dataset stays in memory, and HeaRT's negatives stay in the cache.
    """
    with explained_exhaustion():
        job, dataset = _load_inputs(job)
        for seed in job.seeds:
            split = build_split(job, dataset, seed)
            if not isinstance(split, HeartSplit):
                return
            _ = split.stages


def _load_inputs(job: Job, objects: Objects = None) -> tuple[Job, Dataset]:
    """The job's dataset, and the job with the settings that depend on it."""
    import_plugin(job.plugin)
    _check_before_loading(job)
    dataset = load_dataset(job, objects)
    return adapted_to(job, dataset), dataset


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
            setup.hardware.team.broadcast(best)
            _refit(setup, split, best["best_epoch"], pending)

        record["files"] = checksums(pending)
        write_json(pending / RESULT_FILE, record)
        for seed in job.seeds:
            (seed_folder(pending, seed) / _PART_FILE).unlink()
    return Result(record, folder)


def _refit(setup: Setup, split: Split, epochs: int, folder: Path) -> None:
    tested = seed_folder(folder, split.seed) / MODEL_FILE
    refit_on_all_edges(setup, split, tested, epochs, folder / REFIT_FILE)


def _attempt_key(setup: Setup) -> str:
    """An interrupted attempt is continued only if its companions were the same as well."""
    named = [other for other in (setup.teacher, *setup.baselines) if isinstance(other, NamedModel)]
    return digest(setup.key, [(other.job.model.settings, other.code) for other in named])


def _finished_part(setup: Setup, seed: int, folder: Path, loading_seconds: float) -> dict[str, Any]:
    """The seed's part of the result, from an interrupted attempt if that had finished it."""
    part = _earlier_part(setup, seed, folder)
    setup.hardware.team.broadcast(part is not None)
    if part is None:
        part = run_seed(setup, seed, folder, loading_seconds)
        part |= {"key": setup.key, "files": checksums(folder)}
        write_json(folder / _PART_FILE, part)
    return part


def _earlier_part(setup: Setup, seed: int, folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, KeyError, TypeError, LPBenchError):
        part = json.loads((folder / _PART_FILE).read_bytes())
        is_ours = part["key"] == setup.key and part["run"]["seed"] == seed
        if is_ours and part["files"] == checksums(folder) and is_whole(folder / MODEL_FILE, MODEL):
            return part
    return None
