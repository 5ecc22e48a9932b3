"""Running Lightning quietly, with errors that are ours and with no process left behind."""

import logging
import os
import re
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pytorch_lightning import Callback, Trainer
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException

from lp_bench.errors import LPBenchError
from lp_bench.host import exit_with
from lp_bench.runs.memory import TRAINING_REMEDY, is_exhaustion
from lp_bench.runs.training.hardware import Hardware, cuda_hidden

_LIBRARIES = ("pytorch_lightning", "lightning_fabric", "torch.multiprocessing.spawn")
_WORKER_REMEDY = f"each process holds the whole graph, so lower trainer.devices, {TRAINING_REMEDY}"


@contextmanager
def running_lightning(hardware: Hardware) -> Iterator[None]:
    """Everything that makes or runs a Trainer goes inside this block."""
    with _surroundings(on_cpu=not hardware.gpus), _interrupt_let_out(), _worker_errors_explained():
        yield


@contextmanager
def _surroundings(on_cpu: bool) -> Iterator[None]:
    """Silence Lightning's notices, and keep it off the GPUs if they are not in use."""
    with ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings())
        if on_cpu:
            undo.enter_context(cuda_hidden())
        for name in _LIBRARIES:
            logger = logging.getLogger(name)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
            warnings.filterwarnings("ignore", module=name)
        yield


@contextmanager
def _interrupt_let_out() -> Iterator[None]:
    """Lightning answers Ctrl-C by ignoring further ones and exiting the caller's program."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except SystemExit as error:
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                signal.signal(number, handler)
        raise KeyboardInterrupt from error


@contextmanager
def _worker_errors_explained() -> Iterator[None]:
    try:
        yield
    except ProcessRaisedException as error:
        if found := re.search(r"\.LPBenchError: (.*)", str(error)):
            raise LPBenchError(found[1]) from error
        if is_exhaustion(error):
            raise LPBenchError(
                f"A training process ran out of memory: {_WORKER_REMEDY}."
            ) from error
        raise
    except ProcessExitedException as error:
        raise LPBenchError(
            f"A training process was ended ({error}), perhaps for lack of memory: {_WORKER_REMEDY}."
        ) from error


class Workers(Callback):
    """Looks after the processes that DDP spawns."""

    def __init__(self, hardware: Hardware) -> None:
        self.on_cpu = not hardware.gpus
        self.parent = os.getpid()

    def __setstate__(self, state: dict) -> None:
        """A worker unpickles its callbacks before Lightning does anything else there."""
        vars(self).update(state)
        exit_with(self.parent)
        self.for_life = ExitStack()
        self.for_life.enter_context(_surroundings(self.on_cpu))

    def on_exception(self, trainer: Trainer, *_: object) -> None:
        """Lightning leaves the workers running when only their parent is interrupted."""
        if os.getpid() == self.parent:
            for worker in getattr(trainer.strategy.launcher, "procs", ()):
                worker.kill()
                worker.join()
