"""How the command line tunes its own process. As a library, lp_bench does none of this.

Each setting here is kept for the gain that `benchmarks/process.py` measures; docs/performance.md
has the figures.
"""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

# The numbers of two settings of glibc's allocator, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


@contextmanager
def tuned_imports() -> Iterator[None]:
    """Import torch and Lightning within this block. It does nothing once they are imported."""
    if "torch" in sys.modules:
        yield
        return
    use_huge_pages()
    keep_freed_memory()
    with collector_paused(), scipy_signal_deferred():
        yield


def use_huge_pages() -> None:
    """Large tensors then cause far fewer page faults. torch reads this before its first tensor."""
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**26)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Imports make a million objects that never die, so the garbage collector can pass them by."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def scipy_signal_deferred() -> Iterator[None]:
    """torchmetrics imports all of scipy.signal, only to see that it has the name `hamming`.

    Within the block, a stand-in has that name. It loads the real module for any other.
    """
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
def within_capacity() -> Iterator[None]:
    """Linux grants more memory than it has and then kills the process. Under a limit it refuses."""
    import psutil
    import torch

    from lp_bench.runs.memory import capacity

    if sys.platform != "linux" or torch.cuda.is_available():  # CUDA maps far more than it uses.
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    usage = psutil.Process().memory_info()
    mapped_but_unused = max(usage.data - usage.rss, 0)
    limit = capacity() + mapped_but_unused
    if soft == resource.RLIM_INFINITY or limit < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
