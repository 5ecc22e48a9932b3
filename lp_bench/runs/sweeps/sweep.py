"""A sweep's jobs: each has a folder named by its settings, and runs unless that holds its result."""

import sys
import time
import traceback
from pathlib import Path
from typing import Any

from filelock import FileLock
from hydra.experimental.callback import Callback

from lp_bench.errors import LPBenchError, explanation
from lp_bench.runs.output.result import MODEL_FILE, Result, seed_folder
from lp_bench.runs.settings.config import Job, model_settings
from lp_bench.runs.settings.identity import job_key, settings_key
from lp_bench.startup import cores, fast_imports
from lp_bench.storage.arrays import is_whole

ERROR_FILE = "error.txt"
_LOCKS, _FAILURES = ".locks", ".failures"


def job_folder(job: Job, root: Path) -> Path:
    return root / "-".join([*job.names.values(), settings_key(job)[:10]]).replace("/", "_")


def finished(job: Job, folder: Path) -> Result | None:
    try:
        result = Result.read(folder)
    except LPBenchError:
        return None
    files = [result.graph_path, *(seed_folder(folder, seed) / MODEL_FILE for seed in job.seeds)]
    if result.get("key") != job_key(job) or not all(map(is_whole, files)):
        return None
    companions = result.get("companions", {}).items()
    return result if all(model_settings(job, name) == used for name, used in companions) else None


def workers_of(launcher: Any) -> int:
    """How many jobs share this machine's cores."""
    if "n_jobs" in launcher:
        return max(launcher.n_jobs if launcher.n_jobs > 0 else cores() + 1 + launcher.n_jobs, 1)
    # submitit's local mode starts every job at once.
    return cores() if launcher["_target_"].endswith("LocalLauncher") else 1


def run_in_sweep(job: Job, hydra: Any) -> float:
    """Return the validation score, which is what a search maximises. A failed job scores 0."""
    sweep, started = Path(hydra.runtime.cwd, hydra.sweep.dir), time.perf_counter()
    folder, words = job_folder(job, Path(hydra.runtime.output_dir)), hydra.overrides.task

    def say(text: str) -> None:
        print(f"[{hydra.job.num + 1}] {' '.join(words)}: {text}\n", end="", flush=True)

    (sweep / _LOCKS).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(sweep / _LOCKS / f"{folder.name}.lock"):  # An equivalent job may be running.
            if result := finished(job, folder):
                how = "already done"
            else:
                result = _run(job, folder, sweep, workers_of(hydra.launcher))
                how = "; ".join([f"{time.perf_counter() - started:.1f} s", *job.ignored_notes])
                (folder / ERROR_FILE).unlink(missing_ok=True)
    except Exception as error:  # One job's failure, whatever it is, must not end the others.
        reason = explanation(error) if isinstance(error, LPBenchError | OSError) else repr(error)
        say(f"FAILED: {' '.join(reason.split())}")
        with (sweep / _FAILURES).open("a") as file:
            file.write(f"{folder.name}\n")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ERROR_FILE).write_text(traceback.format_exc(), encoding="utf-8")
        return 0.0
    monitor, summary = result["monitor"], result["summary"]
    test = summary["test"].get(monitor)
    tested = f", test {100 * test['mean']:.2f}" if test else ""
    say(f"{monitor} valid {100 * result.valid_score:.2f}{tested} ({how})")
    return result.valid_score


def _run(job: Job, folder: Path, sweep: Path, workers: int) -> Result:
    with fast_imports():
        from lp_bench.runs.job import run_job
        from lp_bench.runs.output.screen import Screen
        from lp_bench.runs.sweeps.slots import placed

    with placed(job.config, sweep, workers) as trainer:
        return run_job(job, folder, Screen(quiet=True), sweep=sweep, trainer=trainer)


class SweepSummary(Callback):
    """Says where a sweep's results are, and makes the command fail if a job did."""

    def on_multirun_start(self, config: Any, **_: Any) -> None:
        self.folder = Path(config.hydra.sweep.dir)
        (self.folder / _FAILURES).unlink(missing_ok=True)
        print(f"Sweep in {self.folder}; hydra.sweep.dir={self.folder} resumes it.", flush=True)

    def on_multirun_end(self, config: Any, **_: Any) -> None:
        print(f"For tables and plots: python -m lp_bench report runs={self.folder} out=DIR")
        if (failures := self.folder / _FAILURES).exists():
            failed = len(set(failures.read_text().splitlines()))
            sys.exit(
                f"Error: {failed} of the jobs failed. Their folders' {ERROR_FILE} has the details."
            )
