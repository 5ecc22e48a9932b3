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
from pathlib import Path

# The numbers of two settings of glibc's allocator, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_UNUSED_BY_TORCHMETRICS = ("matplotlib", "scipy")


@contextmanager
def tuned_imports() -> Iterator[None]:
    """Import torch and Lightning within this block. It does nothing once they are imported."""
    if "torch" in sys.modules:
        yield
        return
    use_huge_pages()
    keep_freed_memory()
    with collector_paused(), optional_imports_skipped():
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
def optional_imports_skipped() -> Iterator[None]:
    """torchmetrics imports pyplot and scipy.signal if they are installed, for plots and for audio.

    Within the block, the helpers that it asks say that they are not. Any code can still import them.
    """
    from lightning_utilities.core import imports

    class Requirement(imports.RequirementCache):
        def __bool__(self) -> bool:
            return self.requirement not in _UNUSED_BY_TORCHMETRICS and super().__bool__()

    def is_available(package: str) -> bool:
        return package not in _UNUSED_BY_TORCHMETRICS and package_available(package)

    requirement_cache = imports.RequirementCache
    package_available = imports.package_available
    vars(imports).update(RequirementCache=Requirement, package_available=is_available)
    try:
        yield
    finally:
        vars(imports).update(
            RequirementCache=requirement_cache, package_available=package_available
        )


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
