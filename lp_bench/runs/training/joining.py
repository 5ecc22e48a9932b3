"""The life of a rank that torchrun or srun has started: it meets the others, and ends with them."""

import gc
import itertools
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import NoReturn

import torch

# On import, this module keeps the default process group for ever, if there is one by then.
import torch.distributed.nn
from torch import distributed

from lp_bench.errors import LPBenchError, explanation, require
from lp_bench.runs.training.ddp import connect
from lp_bench.runs.training.launch import Launch

_REPORT_SECONDS = 1.0
_LONGEST_SILENCE = timedelta(minutes=10)
_WORKING = "working"
_DONE = "done"
_TO_RESUME = "The same command with the same hydra.run.dir resumes the job."
_LOST = (
    "A rank was killed, perhaps for lack of memory, or its machine cannot be reached. "
    "The output of torchrun or srun on that machine has the signal."
)
_job_numbers = itertools.count()


@contextmanager
def joined(launch: Launch, device: torch.device) -> Iterator[None]:
    """Be one rank of the job within this block. Only rank 0 prints.

    If another rank fails or dies, this process names the cause and exits at once, since it may be
    waiting for that rank where no exception can reach it.
    """
    require(
        not distributed.is_initialized(),
        "This process already has a process group, and lp_bench makes its own: destroy yours first.",
    )
    # The keys of this process's earlier jobs are still in the store.
    store = distributed.PrefixStore(f"lp_bench/{next(_job_numbers)}", _store(launch))
    connect(launch.team, store, device)
    with ExitStack() as stack:
        stack.callback(_disconnect)
        stack.enter_context(_Watch(launch))
        if not launch.team.leads:
            nowhere = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(nowhere))
            stack.enter_context(redirect_stderr(nowhere))
        yield


@cache
def _store(launch: Launch) -> distributed.Store:
    """The key-value store through which the ranks find each other."""
    team = launch.team
    try:
        store, _, _ = next(distributed.rendezvous(launch.address, team.rank, team.size))
    except distributed.DistError as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise LPBenchError(
            f"The ranks could not meet at {launch.address} ({reason}): check that all of them have "
            "started, or set MASTER_ADDR and MASTER_PORT to an address that all can reach."
        ) from error
    return store


def _disconnect() -> None:
    """End the process groups' threads. One that outlives the interpreter aborts the process.

    They end with the last reference to their group, and DDP's wrapper holds one in a cycle.
    """
    gc.collect()
    distributed.destroy_process_group()


class _Watch:
    """A thread that tells the other ranks every second how this one is doing, and hears of them."""

    def __init__(self, launch: Launch) -> None:
        self.team = launch.team
        self.state = _WORKING
        self.has_ended = threading.Event()
        self.screen = sys.stderr
        self.group = distributed.new_group(backend="gloo", timeout=_LONGEST_SILENCE)
        self.thread = threading.Thread(target=self._exchange_states, daemon=True)

    def __enter__(self) -> None:
        self.thread.start()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        name = f"Rank {self.team.rank} on {socket.gethostname()}"
        if error is None:
            self.state = _DONE
        elif isinstance(error, KeyboardInterrupt):
            self.state = f"{name} was interrupted."
        else:
            self.state = f"{name} failed: {explanation(error).rstrip('.')}."
        self.has_ended.set()
        self.thread.join()
        del self.group

    def _exchange_states(self) -> None:
        states = [_WORKING] * self.team.size
        while _WORKING in states:
            self.has_ended.wait(_REPORT_SECONDS)
            try:
                distributed.all_gather_object(states, self.state, self.group)
            except RuntimeError:
                self._exit(_LOST)
            failures = [state for state in states if state not in (_WORKING, _DONE)]
            if states[self.team.rank] in failures:  # This rank's own exception is on its way.
                return
            if failures:
                self._exit(failures[0])

    def _exit(self, cause: str) -> NoReturn:
        try:
            print(f"Error: {cause} {_TO_RESUME}", file=self.screen, flush=True)
        finally:
            os._exit(1)
