"""A sweep's jobs: each has a folder named by its settings, and runs unless that holds its result."""

import sys
import time
import traceback
from pathlib import Path
from typing import Any

from filelock import FileLock
from hydra.experimental.callback import Callback

from lp_bench.cli.launchers import follow_sweep, tie_workers_to_sweep, workers_on_this_machine
from lp_bench.cli.process import tuned_imports, within_capacity
from lp_bench.errors import explanation, require
from lp_bench.runs.output.result import Result
from lp_bench.runs.reuse import finished_result
from lp_bench.runs.settings.identity import settings_key
from lp_bench.runs.settings.job import Job
from lp_bench.storage.writing import write_json

TRACEBACK_FILE = "error.txt"
FAILURE_FILE = "error.json"
_LOCKS = ".locks"
_FAILURES = ".failures"


def run_in_sweep(job: Job, hydra: Any) -> float:
    """Run the job unless it is done, and return its validation score. A failed job scores 0."""
    follow_sweep(hydra.launcher)
    started = time.perf_counter()
    sweep = Path(hydra.runtime.cwd, hydra.sweep.dir)
    folder = Path(hydra.runtime.output_dir) / _folder_name(job)
    label = f"[{hydra.job.num + 1}] {' '.join(job.origin.overrides)}"
    (sweep / _LOCKS).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(sweep / _LOCKS / f"{folder.name}.lock"):  # An equal job may be running.
            result = finished_result(job, folder)
            how = "already done"
            if result is None:
                result = _run(job, folder, sweep, workers_on_this_machine(hydra.launcher))
                how = f"{time.perf_counter() - started:.1f} s"
            for name in (TRACEBACK_FILE, FAILURE_FILE):
                (folder / name).unlink(missing_ok=True)
    except Exception as error:  # One job's failure, whatever it is, must not end the others.
        reason = " ".join(explanation(error).split())
        _say(f"{label}: FAILED: {reason}")
        _record_failure(job, folder, sweep, reason)
        return 0.0
    _say(" ".join([f"{label}: {_scores(result)} ({how})", *result["notes"], *result["warnings"]]))
    return result.valid_score


def _folder_name(job: Job) -> str:
    split = "auto" if job.origin.split_follows_times else job.split.name
    parts = [job.dataset.name, split, job.model.name, settings_key(job)[:10]]
    return "-".join(parts).replace("/", "_")


def _run(job: Job, folder: Path, sweep: Path, workers: int) -> Result:
    with tuned_imports():
        from lp_bench.reports.run_page import write_page
        from lp_bench.runs.job import prepare_inputs, run_job
        from lp_bench.runs.output.screen import Screen
        from lp_bench.runs.slots import gpu_slots, share_of_cores
        from lp_bench.runs.training.hardware import Hardware

    def run_on(hardware: Hardware) -> Result:
        result = run_job(job, folder, hardware, Screen(quiet=True), sweep=sweep)
        for sentence in write_page(result, str(hardware.device)):
            _say(f"{folder.name}: {sentence}")
        return result

    hardware = Hardware.of(job.trainer)
    require(
        hardware.launch is None,
        "The jobs of a sweep start their own ranks, on one machine each: leave out torchrun or "
        "srun's further tasks, or leave out -m.",
    )
    if hardware.note:
        _say(hardware.note)
    if hardware.gpus:
        prepare_inputs(job)
        with gpu_slots(job, hardware) as on_free_gpus:
            return run_on(on_free_gpus)
    with share_of_cores(sweep / _LOCKS, workers), within_capacity():
        return run_on(hardware)


def _scores(result: Result) -> str:
    monitor = result["monitor"]
    text = f"{monitor} valid {100 * result.valid_score:.2f}"
    if test := result["summary"]["test"].get(monitor):
        text += f", test {100 * test['mean']:.2f}"
    return text


def _say(line: str) -> None:
    """In one write, so that the lines of parallel jobs do not mix."""
    print(f"{line}\n", end="", flush=True)


def _record_failure(job: Job, folder: Path, sweep: Path, reason: str) -> None:
    with (sweep / _FAILURES).open("a") as file:
        file.write(f"{folder.name}\n")
    failure = job.names | {
        "overrides": job.origin.overrides,
        "config": job.config,
        "reason": reason,
    }
    write_json(folder / FAILURE_FILE, failure)
    (folder / TRACEBACK_FILE).write_text(traceback.format_exc(), encoding="utf-8")


def begin_sweep(folder: Path, launcher: Any) -> None:
    """Say where the sweep's results go."""
    tie_workers_to_sweep(launcher)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _FAILURES).unlink(missing_ok=True)
    print(f"Sweep in {folder}; hydra.sweep.dir={folder} resumes it.", flush=True)


def end_sweep(folder: Path) -> None:
    """Say what to do next, and make the command fail if a job did."""
    print(f"For tables and plots: python -m lp_bench report runs={folder} out=DIR")
    if (folder / _FAILURES).exists():
        failed = len(set((folder / _FAILURES).read_text().splitlines()))
        sys.exit(
            f"Error: {failed} of the jobs failed. Their folders' {TRACEBACK_FILE} has the details."
        )


class SweepSummary(Callback):
    """Has Hydra call `begin_sweep` and `end_sweep`."""

    def on_multirun_start(self, config: Any, **_: Any) -> None:
        self.folder = Path(config.hydra.sweep.dir)
        begin_sweep(self.folder, config.hydra.launcher)

    def on_multirun_end(self, config: Any, **_: Any) -> None:
        end_sweep(self.folder)
