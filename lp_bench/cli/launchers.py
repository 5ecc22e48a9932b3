"""What a sweep needs to know about Hydra's launchers: joblib, and submitit here or on Slurm."""

import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from lp_bench.errors import LPBenchError
from lp_bench.host import cores, exit_with
from lp_bench.runs.settings.overrides import key_of

_SWEEP_PID = "LP_BENCH_SWEEP_PID"
_SLURM_CHOICES = ("hydra/launcher=slurm", "hydra/launcher=submitit_slurm")
_ARRAY_SIZE_KEY = "hydra.sweeper.max_batch_size"
_ARRAY_SIZE = 1000  # Slurm's MaxArraySize is 1,001 by default.


def array_limit(words: list[str]) -> list[str]:
    """The setting that makes a large sweep on Slurm several arrays, one after another, if needed.

    It cannot stand in the launcher's YAML file, as the sweeper of a search has no such setting.
    """
    keys = [key_of(word) for word in words]
    is_on_slurm = any(word in _SLURM_CHOICES for word in words)
    if not is_on_slurm or _ARRAY_SIZE_KEY in keys or "hydra/sweeper" in keys:
        return []
    return [f"{_ARRAY_SIZE_KEY}={_ARRAY_SIZE}"]


def _is_joblib(launcher: Any) -> bool:
    return launcher["_target_"].endswith("JoblibLauncher")


def _is_local_submitit(launcher: Any) -> bool:
    return launcher["_target_"].endswith("LocalLauncher")


def workers_on_this_machine(launcher: Any) -> int:
    """How many jobs share this machine's cores."""
    if _is_joblib(launcher):
        # joblib counts back from the number of cores: -1 means all of them.
        workers = launcher.n_jobs if launcher.n_jobs > 0 else cores() + 1 + launcher.n_jobs
        return max(workers, 1)
    if _is_local_submitit(launcher):  # It starts every job at once.
        return cores()
    return 1


def jobs_at_once(launcher: Any) -> int:
    """How many jobs the launcher runs at the same time, here or on a cluster."""
    return launcher.get("array_parallelism") or workers_on_this_machine(launcher)


def tie_workers_to_sweep(launcher: Any) -> None:
    """In the sweep's own process: see that its local workers end when it does, even by SIGKILL."""
    os.environ[_SWEEP_PID] = str(os.getpid())
    if _is_joblib(launcher):
        from joblib.parallel import LokyBackend, register_parallel_backend

        # Hydra's launcher has no setting for an initializer, which idle workers need too.
        backend = partial(LokyBackend, initializer=exit_with, initargs=(os.getpid(),))
        register_parallel_backend("loky", backend)


def follow_sweep(launcher: Any) -> None:
    """In a job's process: submitit has no initializer, so its local jobs begin to watch here."""
    if _is_local_submitit(launcher):
        exit_with(int(os.environ[_SWEEP_PID]))


@contextmanager
def launcher_errors_explained() -> Iterator[None]:
    """Turn a dead worker and a refusal by Slurm into short messages."""
    try:
        yield
    except BrokenExecutor as error:
        raise LPBenchError(
            "A worker was killed, perhaps for lack of memory. Lower hydra.launcher.n_jobs and resume."
        ) from error
    except RuntimeError as error:
        if not type(error).__module__.startswith("submitit") and '"srun"' not in str(error):
            raise
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise LPBenchError(
            f"The jobs were refused or ended by the scheduler: {reason}. Check "
            "hydra.launcher.partition and its limits, then resume with the same hydra.sweep.dir."
        ) from error
