"""Running Lightning quietly, and without its own answers to signals."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from pytorch_lightning import Callback

from lp_bench.runs.training.hardware import Hardware, cuda_hidden

_LIBRARIES = ("pytorch_lightning", "lightning_fabric")


@contextmanager
def running_lightning(hardware: Hardware) -> Iterator[None]:
    """Everything that makes or runs a Trainer goes inside this block."""
    if hardware.team.size > 1:  # Or Lightning gives each rank all the cores of its machine.
        os.environ.setdefault("OMP_NUM_THREADS", str(torch.get_num_threads()))
    with _surroundings(on_cpu=not hardware.gpus), _interrupt_let_out():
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
    handlers = HostSignals()
    try:
        yield
    except SystemExit as error:
        if not isinstance(error.__context__, KeyboardInterrupt):
            raise
        handlers.restore()
        raise KeyboardInterrupt from error


class HostSignals(Callback):
    """Keeps the process's own handlers of SIGINT and SIGTERM in force during training.

    Lightning's handler of SIGTERM talks to the other ranks out of turn, which hangs them. It also
    ends a job that submitit is about to put back in Slurm's queue.
    """

    def __init__(self) -> None:
        numbers = (signal.SIGINT, signal.SIGTERM)
        self.handlers = {number: signal.getsignal(number) for number in numbers}

    def on_train_start(self, *_: object) -> None:
        self.restore()

    def restore(self) -> None:
        """Put back the handlers that the process had when this object was made."""
        if threading.current_thread() is not threading.main_thread():
            return
        for number, handler in self.handlers.items():
            if handler is not None:  # None stands for a handler that was not set from Python.
                signal.signal(number, handler)
