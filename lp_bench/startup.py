"""Importing torch and Lightning quickly, and with settings that only work before that."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_huge_pages() -> None:
    """Huge pages halve an epoch on a large graph. torch reads this before its first tensor."""
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


@contextmanager
def _signal_deferred() -> Iterator[None]:
    """torchmetrics loads all of scipy.signal, only to see that it has the name `hamming`."""
    stand_in = ModuleType("scipy.signal")

    def withdraw() -> None:
        if sys.modules.get(stand_in.__name__) is stand_in:
            del sys.modules[stand_in.__name__]

    def from_real_module(name: str) -> object:
        if name == "__file__":  # `inspect` asks every module for it.
            raise AttributeError(name)
        withdraw()
        return getattr(import_module(stand_in.__name__), name)

    vars(stand_in).update(hamming=None, __getattr__=from_real_module)
    sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        yield
    finally:
        withdraw()


@contextmanager
def fast_imports() -> Iterator[None]:
    """Around a process's first import of torch, this saves a third of the time."""
    use_huge_pages()
    if "torch" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        with _signal_deferred():
            yield
    finally:
        gc.freeze()
        gc.enable()
