"""`trainer.devices=N` without a launcher: this process starts the ranks, and waits for them.

A rank never exits by itself. It reports and is then killed, because a thread of torch's process
group may still be freeing tensors, which aborts an interpreter that is shutting down.
"""

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import distributed
from tqdm import tqdm

from lp_bench.errors import LPBenchError, LPBenchWarning
from lp_bench.host import exit_with
from lp_bench.runs.memory import TRAINING_REMEDY
from lp_bench.runs.training.ddp import connect
from lp_bench.runs.training.hardware import Hardware
from lp_bench.team import Team

RANK_REMEDY = f"each process holds the whole graph, so lower trainer.devices, {TRAINING_REMEDY}"
_DYING_SECONDS = 1.0


class _Report(NamedTuple):
    """What a rank's task returned or raised, and our own warnings on the way."""

    value: Any
    error: Exception | None
    warnings: list[str]


def on_spawned_ranks(task: Callable[[Hardware], Any], hardware: Hardware) -> Any:
    """Call `task` in a new process for each device, and return what it returns on rank 0."""
    threads = max(torch.get_num_threads() // hardware.processes, 1)
    ranks: dict[Any, BaseProcess] = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            for rank in range(hardware.processes):
                own = hardware.as_rank(Team(rank, hardware.processes), local_rank=rank)
                pipe, far_end = multiprocessing.Pipe()
                arguments = (far_end, own, threads, Path(folder, "store"), os.getpid())
                ranks[pipe] = _started(f"Rank {rank}", arguments)
                far_end.close()
            report = _deciding_report(ranks, pickle.dumps(task))
        finally:
            for process in ranks.values():
                process.kill()
            for pipe, process in ranks.items():
                process.join()
                pipe.close()
    for sentence in report.warnings:
        warnings.warn(sentence, LPBenchWarning, stacklevel=2)
    if report.error is not None:
        raise report.error
    return report.value


def _started(name: str, arguments: tuple[Any, ...]) -> BaseProcess:
    """A new process inherits the default start method, and would not know that of joblib."""
    default = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    try:
        process = multiprocessing.Process(target=_serve, args=arguments, name=name)
        process.start()
    finally:
        multiprocessing.set_start_method(default, force=True)
    return process


def _deciding_report(ranks: dict[Any, BaseProcess], task: bytes) -> _Report:
    """Hand out the task, and wait for rank 0's report or for that of the first rank that fails."""
    try:
        for pipe in ranks:
            pipe.send_bytes(task)
        ready: Any = wait(ranks)
        report = pickle.loads(ready[0].recv_bytes())
    except (EOFError, OSError) as error:
        report = _Report(None, error, [])
    if report.error is not None and not isinstance(report.error, LPBenchError):
        _require_alive(list(ranks.values()))  # The others fail when they lose a rank.
    return report


def _require_alive(processes: list[BaseProcess]) -> None:
    ended = wait([process.sentinel for process in processes], _DYING_SECONDS)
    for process in processes:
        if process.sentinel in ended:
            process.join()
            raise LPBenchError(_cause_of_death(process))


def _cause_of_death(process: BaseProcess) -> str:
    code = process.exitcode or 0
    if code == -signal.SIGKILL:
        return f"{process.name} was killed, perhaps for lack of memory: {RANK_REMEDY}."
    if code < 0:
        return f"{process.name} was ended by a signal ({signal.strsignal(-code)}): run it again."
    return (
        f"{process.name} exited with the code {code}. In a script, call lp_bench.train under "
        '`if __name__ == "__main__":`.'
    )


def _serve(pipe: Connection, hardware: Hardware, threads: int, store: Path, parent: int) -> None:
    """The whole life of a rank. All but rank 0 report only a failure."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    exit_with(parent)
    tqdm.set_lock(threading.RLock())  # Its own lock is a semaphore, which a killed process leaks.
    torch.set_num_threads(threads)
    value = None
    failure: Exception | None = None
    with warnings.catch_warnings(record=True) as raised:
        try:
            task = pickle.loads(pipe.recv_bytes())
            team = hardware.team
            connect(team, distributed.FileStore(str(store), team.size), hardware.device)
            value = task(hardware)
        except (LPBenchError, OSError) as error:
            failure = error
        except Exception:  # Not every exception can be pickled.
            failure = RuntimeError(f"Rank {hardware.team.rank} failed.\n{traceback.format_exc()}")
    if hardware.team.leads or failure is not None:
        ours = [str(item.message) for item in raised if item.category is LPBenchWarning]
        pipe.send_bytes(pickle.dumps(_Report(value, failure, ours)))
    threading.Event().wait()
