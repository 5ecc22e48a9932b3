"""The cache of datasets, negatives and fitted models, which processes share."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from lp_bench.errors import LPBenchError
from lp_bench.storage.arrays import Header
from lp_bench.storage.code import own_digest
from lp_bench.storage.formats import CACHE
from lp_bench.storage.tensors import Tensors, load_tensors, save_tensors

Entry = tuple[Tensors, Header]


def cache_folder() -> Path:
    """`LP_BENCH_DATA`, or else the user's cache folder."""
    folder = os.environ.get("LP_BENCH_DATA") or platformdirs.user_cache_dir("lp_bench")
    return Path(folder).expanduser()


def cached(kind: str, key: str, make: Callable[[], Entry]) -> Entry:
    """Return what `make` gives, from the cache if this code has made it before for this `key`.

    The first process to ask makes the entry while the others wait.
    """
    path = cache_folder() / kind / f"{key}.safetensors"
    made_for = {"kind": kind, "key": key, "code": own_digest()}
    if entry := _read(path, made_for):
        return entry
    lock = cache_folder() / "locks" / f"{kind}-{key}.lock"
    with ExitStack() as held:
        with writing_to_cache():
            lock.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(lock))
        if entry := _read(path, made_for):
            return entry
        tensors, header = make()
        with writing_to_cache():
            save_tensors(path, tensors, {"made_for": made_for, "content": header}, CACHE)
        return tensors, header


def _read(path: Path, made_for: dict[str, str]) -> Entry | None:
    """None if the entry is missing, damaged, another key's, or made by other code."""
    try:
        tensors, header = load_tensors(path, CACHE)
    except LPBenchError:
        return None
    if header.get("made_for") != made_for:
        return None
    return tensors, header["content"]


@contextmanager
def writing_to_cache() -> Iterator[None]:
    """Turn a failure to write into advice on where to keep the cache."""
    try:
        yield
    except OSError as error:
        raise LPBenchError(
            f"Cannot write to the cache in {cache_folder()} ({error.strerror}): "
            "make room there, or set LP_BENCH_DATA to another folder."
        ) from error
