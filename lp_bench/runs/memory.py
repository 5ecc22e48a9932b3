"""The process's memory: the allocator, and running out."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import torch

from lp_bench.errors import LPBenchError, require
from lp_bench.models.base import check_layers

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_USABLE = 0.9  # The rest is left to the system.
REMEDY = (
    "lower hidden, layers or model.batch_size, or use a part of the graph with dataset.sample=NODES"
)


@cache
def reuse_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**26)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**28)


def capacity() -> int:
    """The bytes of memory and swap that this machine, or this container, can give one process."""
    memory = psutil.virtual_memory()
    total = max(memory.available, _USABLE * memory.total) + psutil.swap_memory().free
    with suppress(OSError, ValueError):
        total = min(total, _USABLE * int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return int(total)


def check_fit(settings: dict[str, Any], num_nodes: int, width: int) -> None:
    """Refuse a model whose weights, Adam's state and node states alone exceed the capacity."""
    # Only models that train by epochs, and so have a patience, hold a state per node.
    if not isinstance(hidden := settings.get("hidden"), int) or "patience" not in settings:
        return
    trained = "layers" in settings and not settings.get("operator")
    further = check_layers(settings["layers"]) - 1 if trained else 0
    needed = 4 * hidden * (5 * (width + further * hidden) + (3 + further) * num_nodes)
    available = capacity()
    require(
        needed <= available,
        f"hidden={hidden} on {num_nodes:,} nodes needs at least {needed / 2**30:.0f} GB and this "
        f"machine has {available / 2**30:.0f}: {REMEDY}.",
    )


@contextmanager
def within_capacity() -> Iterator[None]:
    """Linux grants more memory than it has and then kills the process. Under a limit it refuses."""
    if sys.platform != "linux" or torch.cuda.is_available():  # CUDA maps far more than it uses.
        yield
        return
    import resource

    before, usage = resource.getrlimit(resource.RLIMIT_DATA), psutil.Process().memory_info()
    limit = capacity() + max(usage.data - usage.rss, 0)  # Mapped but unused memory counts too.
    if before[0] == resource.RLIM_INFINITY or limit < before[0]:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@contextmanager
def explained_exhaustion(remedy: str = REMEDY) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        signs = ("out of memory", "can't allocate memory", "bad_alloc")
        if isinstance(error, MemoryError) or any(sign in str(error) for sign in signs):
            raise LPBenchError(f"The job ran out of memory: {remedy}.") from error
        raise
