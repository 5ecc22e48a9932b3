"""Leaving the process that calls lp_bench as it was found."""

import os
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

# A process has one random generator in torch and one Hydra, so the threads take turns with them.
_turn = threading.RLock()
_WATCH_SECONDS = 0.2


@contextmanager
def host_preserved() -> Iterator[None]:
    """Wait for other threads' jobs. Afterwards, put back the environment and the warning filters.

    Lightning, scikit-learn and others change both when they are imported or run.
    """
    with _turn, warnings.catch_warnings():
        before = dict(os.environ)
        try:
            yield
        finally:
            for name in os.environ.keys() - before.keys():
                del os.environ[name]
            for name, value in before.items():
                if os.environ.get(name) != value:
                    os.environ[name] = value


@contextmanager
def own_random_state(seed: int = 0, gpus: tuple[int, ...] = ()) -> Iterator[None]:
    """Seed torch's generators for the CPU and for the `gpus`, and put them back afterwards.

    No other GPU is touched, as even asking for its state fails under a driver that is too old.
    """
    import torch

    with _turn, torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def exit_with(pid: int) -> None:
    """For a worker that we started: end this process as soon as the process `pid` has ended."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            watched = psutil.Process(pid)
            while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
