"""How much memory there is, and what to say when it runs out."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Shape

_USABLE_SHARE = 0.9  # The rest is left to the system.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_SIGNS_OF_EXHAUSTION = ("out of memory", "can't allocate memory", "bad_alloc", "MemoryError")
_SMALLER_JOB = (
    "lower hidden, layers or model.batch_size, or use a part of the graph with dataset.sample=NODES"
)
_SAMPLING = "on sampled neighbourhoods with sampling.fanout=[15,10]"
TRAINING_REMEDY = f"{_SMALLER_JOB}, or train a model such as sage or sgcn {_SAMPLING}"


def capacity() -> int:
    """The bytes of memory and swap that this machine, or this container, can give one process."""
    memory = psutil.virtual_memory()
    total = max(memory.available, _USABLE_SHARE * memory.total) + psutil.swap_memory().free
    with suppress(OSError, ValueError):
        total = min(total, _USABLE_SHARE * int(_CONTAINER_LIMIT.read_text()))
    if sys.platform == "linux":  # As `ulimit -d` sets it. Mapped files do not count towards it.
        limit, _ = psutil.Process().rlimit(psutil.RLIMIT_DATA)
        if limit != psutil.RLIM_INFINITY:
            total = min(total, limit)
    return int(total)


def check_fit(needed: int, shape: Shape, can_sample: bool = False) -> None:
    """Refuse a model that needs more bytes than there are. It may have a sampled form."""
    remedy = f"train it {_SAMPLING}, {_SMALLER_JOB}" if can_sample else TRAINING_REMEDY
    available = capacity()
    require(
        needed <= available,
        f"On {shape.num_nodes:,} nodes this model needs at least {needed / 2**30:.0f} GB and "
        f"this machine has {available / 2**30:.0f}: {remedy}.",
    )


def is_exhaustion(error: BaseException) -> bool:
    """Whether the error, or the traceback of another process that it quotes, is for lack of memory."""
    if isinstance(error, LPBenchError):
        return False
    return isinstance(error, MemoryError) or any(s in str(error) for s in _SIGNS_OF_EXHAUSTION)


@contextmanager
def explained_exhaustion(remedy: str = TRAINING_REMEDY) -> Iterator[None]:
    """Turn running out of memory into an error with the `remedy`."""
    try:
        yield
    except Exception as error:
        if is_exhaustion(error):
            raise LPBenchError(f"The job ran out of memory: {remedy}.") from error
        raise
