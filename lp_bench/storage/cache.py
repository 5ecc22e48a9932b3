"""The cache of datasets, negatives and teachers, which processes share."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from lp_bench.errors import LPBenchError
from lp_bench.storage.tensors import Tensors, load_tensors, save_tensors


def cache_folder() -> Path:
    folder = os.environ.get("LP_BENCH_DATA") or platformdirs.user_cache_dir("lp_bench")
    return Path(folder).expanduser()


def cached(
    kind: str, key: str, make: Callable[[], tuple[Tensors, dict[str, Any]]]
) -> tuple[Tensors, dict[str, Any]]:
    """Read a cache entry. The first process to ask makes it while the others wait."""
    path = cache_folder() / kind / f"{key}.safetensors"
    with suppress(LPBenchError):
        return load_tensors(path)
    lock = cache_folder() / "locks" / f"{kind}-{key}.lock"
    with ExitStack() as held:
        with _writable():
            lock.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(lock))
        with suppress(LPBenchError):  # Missing or damaged: either way it can be made again.
            return load_tensors(path)
        tensors, header = make()
        with _writable():
            save_tensors(path, tensors, header)
        return tensors, header


@contextmanager
def _writable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LPBenchError(
            f"Cannot write to the cache in {cache_folder()} ({error.strerror}): "
            "make room there, or set LP_BENCH_DATA to another folder."
        ) from error
