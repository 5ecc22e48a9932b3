"""One seed of a job: split, fit, test, and save."""

import time
from functools import cached_property
from pathlib import Path
from typing import Any

from lp_bench.checks import choice, count, flag
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import Split
from lp_bench.errors import require
from lp_bench.metrics import check_metric
from lp_bench.metrics.lists import is_list_metric
from lp_bench.models import LinkPredictor, Student
from lp_bench.models.saving import save_model
from lp_bench.runs.building import (
    arguments,
    build,
    build_dataset,
    build_model,
    build_split,
    target_of,
)
from lp_bench.runs.output.exchange import save_scores, save_split
from lp_bench.runs.output.result import MODEL_FILE, Result
from lp_bench.runs.output.screen import Screen
from lp_bench.runs.output.tracking import Tracker
from lp_bench.runs.settings.config import Job
from lp_bench.runs.training import fitting
from lp_bench.runs.training.companions import (
    companion_job,
    fitted,
    matching_run,
    teacher_for,
    teacher_source,
)
from lp_bench.runs.training.evaluation import evaluate, evaluate_lists
from lp_bench.storage.arrays import is_whole

CHECKPOINT_FILE = "checkpoint.safetensors"


class SeedRunner:
    """What a job's seeds share. `trainer` replaces the job's own trainer settings."""

    def __init__(
        self, job: Job, screen: Screen, dataset: Dataset | None, trainer: dict[str, Any]
    ) -> None:
        self.clock, config = time.perf_counter(), job.config
        for key in ("metrics", "beside", "save"):
            require(isinstance(config[key], list), f"{key} must be a list: write {key}=[a,b].")
        self.lists = [name for name in config["metrics"] if is_list_metric(name)]
        self.metrics = [
            check_metric("metrics", n) for n in config["metrics"] if n not in self.lists
        ]
        self.save = [choice("item in save", item, ("split", "scores")) for item in config["save"]]
        self.folds = None if config["folds"] is None else count("folds", config["folds"], 2, 100)
        self.exact_lists = flag("exact_lists", config["exact_lists"])
        flag("refit", config["refit"])
        self.job, self.screen, self.trainer = job, screen, trainer
        self.baselines = {
            n: companion_job(job, n) for n in config["beside"] if n != job.names["model"]
        }
        self.dataset = dataset or build_dataset(job)
        self.introduced = False

    def lap(self) -> float:
        start, self.clock = self.clock, time.perf_counter()
        return round(self.clock - start, 4)

    def split(self, seed: int) -> Split:
        return build_split(self.job, self.dataset, seed)

    @cached_property
    def teacher_source(self) -> Job | Result:
        source = teacher_source(self.job)
        if isinstance(source, Result):  # Every seed is checked before the first one trains.
            require(
                not self.folds, "Each fold needs its own teacher: give teacher= a model's name."
            )
            for seed in self.job.seeds:
                matching_run(source, self.split(seed))
        return source

    @cached_property
    def companions(self) -> dict[str, dict[str, Any]]:
        """The settings of the other models that the job fits, by name."""
        jobs, model = list(self.baselines.values()), target_of("model", self.job.config["model"])
        taught = isinstance(model, type) and issubclass(model, Student)
        if taught and isinstance(source := self.teacher_source, Job):
            jobs.append(source)
        return {job.names["model"]: job.config["model"] for job in jobs}

    def teach(self, model: LinkPredictor, split: Split) -> dict[str, LinkPredictor]:
        if not isinstance(model, Student):
            return {}
        teacher = teacher_for(model, self.teacher_source, split, self.trainer, self.screen)
        model.learn_from(teacher)
        return {"teacher": teacher}

    def run(self, seed: int, folder: Path, tracker: Tracker) -> dict[str, Any]:
        """Write the seed's files into `folder`, and return its part of the result."""
        job, screen, checkpoint = self.job, self.screen, folder / CHECKPOINT_FILE
        with fitting.seeded(seed):
            split = self.split(seed)
            folds = split.folds(self.folds) if self.folds else []
            model = build_model(job, split)
            for fold in folds:
                require(
                    fitting.monitor_of(model, fold) == fitting.monitor_of(model, split),
                    f"folds={self.folds} changes whether {model.monitor} exists: set model.monitor=auc.",
                )
            if not self.introduced:
                screen.start(job, split)
                self.introduced = True
            seconds = {"prepare": self.lap()}
            if others := self.teach(model, split):
                seconds["teacher"] = self.lap()
            others |= {
                n: fitted(other, split, self.trainer, screen) for n, other in self.baselines.items()
            }
            self.lap()
            if is_whole(checkpoint):
                screen.line("Resume", f"seed {seed} continues from its last checkpoint")
            progress = screen.progress(f"Seed {seed}")
            chosen = fitting.fit(
                model, split, self.trainer, tracker.loggers(folder), progress, checkpoint
            )
        seconds["fit"] = round(self.lap() + chosen.earlier_seconds, 4)
        measured = self.measure(model, split, chosen.monitor, folder)
        seconds["test"] = self.lap()
        run = {"seed": seed, "split_hash": split.hash, "epochs": chosen.epochs}
        run |= {"best_epoch": chosen.best_epoch, "seconds": seconds, **measured}
        if folds:
            run["folds"] = [self.validate_on(fold, chosen.monitor) for fold in folds]
        beside = {
            n: {"seed": seed, **self.measure(m, split, chosen.monitor)} for n, m in others.items()
        }
        save_model(folder / MODEL_FILE, model, arguments(job.config["model"]))
        if self.save:
            save_split(folder, split, tables="split" in self.save)
        checkpoint.unlink(missing_ok=True)
        self.lap()
        return {"run": run, "beside": beside, "monitor": chosen.monitor, "protocol": split.protocol}

    def measure(
        self, model: LinkPredictor, split: Split, monitor: str, folder: Path | None = None
    ) -> dict[str, Any]:
        # AUC stands in for Hits@K if any seed has too few negatives.
        wanted = [*self.metrics, monitor, *["auc"] * ("@" in monitor)]
        names, stages = list(dict.fromkeys(wanted)), split.stages.scored
        scores = fitting.predict(model, stages, self.trainer)
        valid, test = (evaluate(*pair, names) for pair in zip(stages, scores, strict=True))
        if folder and "scores" in self.save:
            save_scores(folder, split, scores)
        measured: dict[str, Any] = {"valid": valid, "test": test}
        if self.lists:
            model.to(fitting.scoring_device(model, self.trainer))
            for found, stage, known in zip(
                (valid, test), stages, split.earlier_links(), strict=True
            ):
                values, shortlist = evaluate_lists(
                    model, stage, known, self.lists, self.exact_lists
                )
                found |= values
                measured["shortlist"] = measured.get("shortlist", False) or shortlist
        return measured

    def validate_on(self, fold: Split, monitor: str) -> float:
        with fitting.seeded(fold.seed):
            model = build_model(self.job, fold)
            self.teach(model, fold)
            fitting.fit(model, fold, self.trainer, progress=self.screen.progress("Fold"))
        [scores] = fitting.predict(model, [fold.stages.valid], self.trainer)
        return evaluate(fold.stages.valid, scores, [monitor])[monitor]

    def refit(self, split: Split, epochs: int, path: Path) -> None:
        graph, settings = split.dataset.graph, self.job.config["model"]
        with fitting.seeded(split.seed):
            model = build("model", settings, graph.shape)
            self.teach(model, split)
            fitting.refit(model, graph, self.trainer, epochs)
        save_model(path, model, arguments(settings))
        self.screen.line("Refit", f"on all {graph.num_edges:,} edges, for predict and export")
