"""One job: every seed is split, fitted and tested, and the folder is written."""

import os
import platform
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch

from lp_bench import __version__
from lp_bench.data.dataset import Dataset
from lp_bench.errors import require
from lp_bench.metrics import check_metric
from lp_bench.models.saving import save_model
from lp_bench.runs.building import arguments, build, build_dataset, build_model, build_split
from lp_bench.runs.config import Job
from lp_bench.runs.fitting import evaluate, fit, predict, seeded
from lp_bench.runs.memory import reuse_freed_memory
from lp_bench.runs.result import (
    MODEL_FILE,
    RESULT_FILE,
    RESULT_FORMAT,
    Result,
    seed_folder,
    summarize,
)
from lp_bench.runs.screen import Screen
from lp_bench.storage import write_json


def run_job(job: Job, folder: Path, screen: Screen, dataset: Dataset | None = None) -> Result:
    config, runs = job.config, []
    require(isinstance(config["metrics"], list), "metrics must be a list, as in metrics=[auc,mrr].")
    metrics = [check_metric("metrics", name) for name in config["metrics"]]
    reuse_freed_memory()
    clock = time.perf_counter()

    def lap() -> float:
        nonlocal clock
        start, clock = clock, time.perf_counter()
        return round(clock - start, 4)

    dataset = dataset or build_dataset(job)
    with staged(folder) as scratch:
        logger = build("logger", config["logger"], scratch)
        for seed in job.seeds:
            with seeded(seed):
                split = build_split(job, dataset, seed)
                model = build_model(job, split)
                if not runs:
                    screen.start(job, split)
                seconds = {"prepare": lap()}
                chosen = fit(
                    model, split, config["trainer"], [logger], screen.progress(f"Seed {seed}")
                )
                seconds["fit"] = lap()
            names, stages = list(dict.fromkeys([*metrics, chosen.monitor])), split.stages[:2]
            scores = predict(model, stages, config["trainer"])
            valid, test = (evaluate(*pair, names) for pair in zip(stages, scores, strict=True))
            seconds["test"] = lap()
            runs.append(
                {
                    "seed": seed,
                    "split_hash": split.hash,
                    "epochs": chosen.epochs,
                    "best_epoch": chosen.best_epoch,
                    "seconds": seconds,
                    "valid": valid,
                    "test": test,
                }
            )
            save_model(seed_folder(scratch, seed) / MODEL_FILE, model, arguments(config["model"]))
            screen.run(runs[-1], chosen.monitor)
        content = {
            "format": RESULT_FORMAT,
            **job.names,
            "protocol": split.protocol,
            "monitor": chosen.monitor,
            "config": config,
            "environment": environment(),
            "runs": runs,
            "summary": summarize(runs),
        }
        write_json(scratch / RESULT_FILE, content)
    result = Result(content, folder)
    screen.end(result)
    return result


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Collect a job's files aside, so that a job that fails leaves an earlier result whole."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder))
    try:
        yield scratch
        # result.json vouches for the other files, so it goes first and comes back last.
        (folder / RESULT_FILE).unlink(missing_ok=True)
        files = [path for path in scratch.rglob("*") if path.is_file()]
        for path in sorted(files, key=lambda path: path.name == RESULT_FILE):
            target = folder / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    finally:
        shutil.rmtree(scratch)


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
