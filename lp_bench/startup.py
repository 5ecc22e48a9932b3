"""Importing torch and Lightning quickly, and with settings that only work before that."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_huge_pages() -> None:
    """Huge pages halve an epoch on a large graph. torch reads this before its first tensor."""
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


@contextmanager
def fast_imports() -> Iterator[None]:
    """For the first import of torch in a process of our own. It saves a third of the time."""
    if "torch" in sys.modules:
        yield
        return
    use_huge_pages()
    # torchmetrics loads all of scipy.signal, only to see that it has this one name.
    stand_in = ModuleType("scipy.signal")
    vars(stand_in)["hamming"] = None
    sys.modules.setdefault(stand_in.__name__, stand_in)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        if sys.modules[stand_in.__name__] is stand_in:
            del sys.modules[stand_in.__name__]
