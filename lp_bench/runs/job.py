"""One job: every seed is split, fitted and tested, and the folder is written."""

import os
import platform
import time
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch
from pytorch_lightning.loggers import Logger

from lp_bench import __version__
from lp_bench.data.dataset import Dataset
from lp_bench.data.saving import save_dataset
from lp_bench.data.splits import Split
from lp_bench.errors import flag, require
from lp_bench.metrics import check_metric
from lp_bench.metrics.lists import is_list_metric
from lp_bench.models import LinkPredictor, Student
from lp_bench.models.saving import save_model
from lp_bench.runs.building import arguments, build, build_dataset, build_model, build_split
from lp_bench.runs.companions import (
    companion_job,
    fitted,
    matching_run,
    teacher_for,
    teacher_source,
)
from lp_bench.runs.config import Job
from lp_bench.runs.fitting import evaluate, evaluate_lists, fit, predict, refit, seeded
from lp_bench.runs.memory import reuse_freed_memory
from lp_bench.runs.result import (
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
from lp_bench.runs.screen import Screen
from lp_bench.storage import staged, write_json


class Runner:
    """Runs a job's seeds, and gathers what they measure."""

    def __init__(self, job: Job, screen: Screen, dataset: Dataset | None) -> None:
        config = job.config
        for key in ("metrics", "beside"):
            require(isinstance(config[key], list), f"{key} must be a list: write {key}=[a,b].")
        self.lists = [name for name in config["metrics"] if is_list_metric(name)]
        self.metrics = [
            check_metric("metrics", n) for n in config["metrics"] if n not in self.lists
        ]
        self.refit = flag("refit", config["refit"])
        self.job, self.screen, self.clock = job, screen, time.perf_counter()
        self.baselines = {
            name: companion_job(job, name)
            for name in config["beside"]
            if name != job.names["model"]
        }
        self.dataset = dataset or build_dataset(job)
        self.runs: list[dict[str, Any]] = []
        self.beside: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def lap(self) -> float:
        start, self.clock = self.clock, time.perf_counter()
        return round(self.clock - start, 4)

    @cached_property
    def teacher(self) -> Job | Result:
        source = teacher_source(self.job)
        if isinstance(source, Result):  # Every seed is checked before the first one trains.
            for seed in self.job.seeds:
                matching_run(source, build_split(self.job, self.dataset, seed))
        return source

    def measure(self, model: LinkPredictor, split: Split) -> dict[str, Any]:
        names, stages = list(dict.fromkeys([*self.metrics, self.monitor])), split.stages[:2]
        scores = predict(model, stages, self.job.config["trainer"])
        valid, test = (evaluate(*pair, names) for pair in zip(stages, scores, strict=True))
        if self.lists:
            for found, stage, known in zip(
                (valid, test), stages, split.earlier_links(), strict=True
            ):
                found |= evaluate_lists(model, stage, known, self.lists, self.job.config["trainer"])
        return {"valid": valid, "test": test}

    def run(self, seed: int, folder: Path, logger: Logger) -> None:
        job, screen, others = self.job, self.screen, {}
        with seeded(seed):
            self.split = split = build_split(job, self.dataset, seed)
            model = build_model(job, split)
            if not self.runs:
                screen.start(job, split)
            seconds = {"prepare": self.lap()}
            if isinstance(model, Student):
                others["teacher"] = teacher_for(model, self.teacher, split, screen)
                model.learn_from(others["teacher"])
                seconds["teacher"] = self.lap()
            others |= {name: fitted(other, split, screen) for name, other in self.baselines.items()}
            self.lap()
            chosen = fit(
                model, split, job.config["trainer"], [logger], screen.progress(f"Seed {seed}")
            )
        self.monitor, seconds["fit"] = chosen.monitor, self.lap()
        measured = self.measure(model, split)
        seconds["test"] = self.lap()
        epochs = {"epochs": chosen.epochs, "best_epoch": chosen.best_epoch}
        self.runs.append(
            {"seed": seed, "split_hash": split.hash, **epochs, "seconds": seconds, **measured}
        )
        for name, other in others.items():
            self.beside[name].append({"seed": seed, **self.measure(other, split)})
        save_model(seed_folder(folder, seed) / MODEL_FILE, model, arguments(job.config["model"]))
        if best_run(self.runs, self.monitor) is self.runs[-1]:
            self.best = (split, others.get("teacher"))
        screen.run(self.runs[-1], self.monitor)
        self.lap()

    def finish(self, folder: Path) -> None:
        """Save what `predict` needs: the best seed's graph and, if asked for, a refitted model."""
        (split, teacher), job = self.best, self.job
        save_dataset(folder / GRAPH_FILE, split.dataset)
        if not self.refit:
            return
        with seeded(split.seed):
            model = build("model", job.config["model"], split.dataset.graph.shape)
            if teacher is not None:
                model.learn_from(teacher)
            epochs = best_run(self.runs, self.monitor)["best_epoch"]
            refit(model, split.dataset.graph, job.config["trainer"], epochs)
        save_model(folder / REFIT_FILE, model, arguments(job.config["model"]))
        self.screen.line(
            "Refit", f"on all {split.dataset.graph.num_edges:,} edges, for predict and export"
        )

    def content(self) -> dict[str, Any]:
        return {
            "format": RESULT_FORMAT,
            **self.job.names,
            "protocol": self.split.protocol,
            "monitor": self.monitor,
            "tuned": self.job.tuned,
            "config": self.job.config,
            "environment": environment(),
            "runs": self.runs,
            "summary": summarize(self.runs),
            "beside": {
                n: {"runs": runs, "summary": summarize(runs)} for n, runs in self.beside.items()
            },
        }


def run_job(job: Job, folder: Path, screen: Screen, dataset: Dataset | None = None) -> Result:
    reuse_freed_memory()
    runner = Runner(job, screen, dataset)
    with staged(folder, RESULT_FILE) as scratch:
        logger = build("logger", job.config["logger"], scratch)
        for seed in job.seeds:
            runner.run(seed, scratch, logger)
        runner.finish(scratch)
        result = Result(runner.content(), folder)
        write_json(scratch / RESULT_FILE, result)
    screen.end(result)
    return result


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
