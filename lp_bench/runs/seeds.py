"""One seed of a job: split, fit, evaluate, save."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import ColdStartSplit, Split
from lp_bench.errors import require
from lp_bench.models import LinkPredictor
from lp_bench.models.protocols import NeedsTeacher
from lp_bench.models.saving import load_model, save_model
from lp_bench.runs.building import build_model, build_split, build_training, model_arguments
from lp_bench.runs.output.exchange import save_scores, save_split
from lp_bench.runs.output.result import MODEL_FILE
from lp_bench.runs.output.screen import Screen
from lp_bench.runs.output.tracking import Tracker
from lp_bench.runs.settings.job import Choice, Job
from lp_bench.runs.training.checkpoint import Checkpoint
from lp_bench.runs.training.companions import Companion, Fitted, NamedModel
from lp_bench.runs.training.evaluation import STAGES, Evaluation, evaluate_model
from lp_bench.runs.training.fitting import fit, monitor_of, refit
from lp_bench.runs.training.hardware import Hardware

CHECKPOINT_FILE = "checkpoint.safetensors"


@dataclass(frozen=True)
class Setup:
    """What the seeds of a job share. `key` changes with anything that could change a result."""

    job: Job
    key: str
    dataset: Dataset
    hardware: Hardware
    teacher: Companion | None
    baselines: list[NamedModel]
    screen: Screen
    tracker: Tracker

    def split(self, seed: int) -> Split:
        return build_split(self.job, self.dataset, seed)


def run_seed(setup: Setup, seed: int, folder: Path, loading_seconds: float) -> dict[str, Any]:
    """Write the seed's files into `folder`, and return its part of the result."""
    job = setup.job
    hardware = setup.hardware
    started = time.perf_counter()
    with hardware.seeded(seed):
        split = setup.split(seed)
        training = build_training(job, split)
        model = build_model(job, training)
        folds = _checked_folds(job, model, split)
        setup.screen.introduce(job, split)
        seconds = {"prepare": loading_seconds + time.perf_counter() - started}

        companions = {}
        if setup.teacher is not None:
            started = time.perf_counter()
            companions[setup.teacher.name] = _teach(setup, model, split)
            seconds["teacher"] = time.perf_counter() - started
        for baseline in setup.baselines:
            companions[baseline.name] = baseline.fitted(
                split, hardware, setup.screen.shows_progress
            )

        checkpoint = Checkpoint(folder / CHECKPOINT_FILE, f"{setup.key} {seed}")
        if checkpoint.path.exists():
            setup.screen.line("Resume", f"seed {seed} continues from its last checkpoint")
        loggers = setup.tracker.loggers(folder)
        label = setup.screen.progress(f"Seed {seed}")
        outcome = fit(model, training, split, hardware, loggers, label, checkpoint)

    # A calibration takes links to be missing at random, and a cold start hides all of a node's.
    calibrate = not isinstance(split, ColdStartSplit)
    evaluation = evaluate_model(model, split, job, outcome.monitor, hardware, calibrate)
    part = _part(seed, model, evaluation, seconds | {"fit": outcome.seconds})
    part["run"] |= _about_split(split) | {
        "epochs": outcome.epochs,
        "best_epoch": outcome.best_epoch,
    }
    if folds:
        part["run"]["folds"] = [_validate_on(setup, fold, outcome.monitor) for fold in folds]
    part |= {"monitor": outcome.monitor, "protocol": split.protocol, "beside": {}}
    for name, (companion, fit_seconds) in companions.items():
        beside = evaluate_model(companion, split, job, outcome.monitor, hardware)
        part["beside"][name] = _part(seed, companion, beside, {"fit": fit_seconds})

    if not hardware.team.leads:
        return part
    save_model(folder / MODEL_FILE, model, model_arguments(job), job.plugins)
    if job.save:
        save_split(folder, split, tables="split" in job.save)
    if "scores" in job.save:
        save_scores(folder, split, evaluation.scores)
    checkpoint.path.unlink(missing_ok=True)
    return part


def refit_on_all_edges(setup: Setup, split: Split, tested: Path, epochs: int, path: Path) -> None:
    """Train the model in the file `tested` again from the start, on every known edge."""
    job = setup.job
    team = setup.hardware.team
    chosen = job.model.settings | team.from_leader(lambda: load_model(tested).saved_settings())
    job = replace(job, model=Choice(job.model.name, chosen))
    training = build_training(job, split, split.dataset.graph)
    with setup.hardware.seeded(split.seed):
        model = build_model(job, training)
        if setup.teacher is not None:
            _teach(setup, model, split)
        refit(model, training, setup.hardware, epochs)
    if team.leads:
        save_model(path, model, model_arguments(job), job.plugins)
    edges = training.graph.num_edges
    setup.screen.line("Refit", f"on all {edges:,} edges, for predict and export")


def _part(
    seed: int, model: LinkPredictor, evaluation: Evaluation, seconds: dict[str, float]
) -> dict[str, Any]:
    """One model's entry in `runs`, with the sentences that the result gathers over the seeds."""
    seconds = seconds | {"test": evaluation.seconds}
    run = {"seed": seed, "seconds": {step: round(value, 4) for step, value in seconds.items()}}
    # Such as a weight that was chosen on validation. The long list of views stays in the model's file.
    saved = model.saved_settings()
    chosen = {name: saved[name] for name in saved if name not in ("views", "extra_views")}
    if chosen:
        run["chosen"] = chosen
    return {
        "run": run | evaluation.record,
        "approximations": evaluation.approximations,
        "warnings": evaluation.warnings,
    }


def _about_split(split: Split) -> dict[str, Any]:
    """What a run records of its split."""
    pairs = {name: stage.counts() for name, stage in zip(STAGES, split.stages.scored, strict=True)}
    return {"split_hash": split.hash, "pairs": pairs, **split.facts}


def _teach(setup: Setup, student: LinkPredictor, split: Split) -> Fitted:
    assert setup.teacher is not None and isinstance(student, NeedsTeacher)
    teacher = setup.teacher.fitted(split, setup.hardware, setup.screen.shows_progress, student)
    student.learn_from(teacher.model)
    return teacher


def _checked_folds(job: Job, model: LinkPredictor, split: Split) -> list[Split]:
    if job.folds is None:
        return []
    folds = split.folds(job.folds)
    require(
        all(monitor_of(model, fold) == monitor_of(model, split) for fold in folds),
        f"folds={job.folds} changes whether {model.monitor} exists: set ++model.monitor=auc.",
    )
    return folds


def _validate_on(setup: Setup, fold: Split, monitor: str) -> float:
    """The validation score of a fresh model on one fold of the cross-validation."""
    hardware = setup.hardware
    training = build_training(setup.job, fold)
    with hardware.seeded(fold.seed):
        model = build_model(setup.job, training)
        if setup.teacher is not None:
            _teach(setup, model, fold)
        fit(model, training, fold, hardware, label=setup.screen.progress("Fold"))
    return model.to(hardware.device).validation_score(fold.stages.valid, monitor)
