"""The process's memory: the allocator, and running out."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from lp_bench.errors import LPBenchError, require

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
REMEDY = "lower hidden or model.batch_size, or use a part of the graph with dataset.sample=NODES"


@cache
def reuse_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**26)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**28)


def check_fit(settings: dict[str, Any], num_nodes: int, width: int) -> None:
    """Refuse a model whose weights, Adam's state and node states alone exceed this machine's memory."""
    import psutil

    # Only models that train by epochs, and so have a patience, hold a state per node.
    if not isinstance(hidden := settings.get("hidden"), int) or "patience" not in settings:
        return
    needed = 4 * hidden * (5 * width + 3 * num_nodes)
    available = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    require(
        needed <= available,
        f"hidden={hidden} on {num_nodes:,} nodes needs at least {needed / 2**30:.0f} GB and this "
        f"machine has {available / 2**30:.0f}: {REMEDY}.",
    )


@contextmanager
def explained_exhaustion() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        signs = ("out of memory", "can't allocate memory", "bad_alloc")
        if isinstance(error, MemoryError) or any(sign in str(error) for sign in signs):
            raise LPBenchError(f"The job ran out of memory: {REMEDY}.") from error
        raise
