"""Files and folders that appear whole or not at all."""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lp_bench.errors import LPBenchError

PARTIAL_PREFIX = ".partial-"
_LOCK_FILE = ".lock"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` when the block ends without error."""
    path = path.resolve()  # Write through a link, not over it.
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        with _errors_naming(path):
            yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    """Write indented JSON, whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Have the folder to ourselves, or refuse at once. The lock ends with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / _LOCK_FILE
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise LPBenchError(
            f"Another job is running in {folder}: wait for it, or choose another folder."
        ) from error
    try:
        yield
    finally:
        with suppress(OSError):  # On Windows the lock deletes its file itself.
            path.unlink()
        lock.release()


@contextmanager
def staged(
    folder: Path, index: str, resume: str | None = None, own: Sequence[str] = ()
) -> Iterator[Path]:
    """Collect a folder's new files aside, so that a failure leaves the earlier ones whole.

    Args:
        index: The name of the file that vouches for the others, such as result.json.
        resume: A key. The files of a failed attempt then await the next one with the same key.
        own: Patterns for files of the earlier content, which go when the new is complete.
            All other files stay.
    """
    scratch = folder / f"{PARTIAL_PREFIX}{resume or uuid.uuid4().hex[:16]}"
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        for cut_short in scratch.rglob(".*"):
            cut_short.unlink()
        with _errors_naming(folder):
            yield scratch
        _move_in(scratch, folder, index, own)
    finally:
        # A learning curve alone is nothing to resume from.
        has_progress = any(path.suffix != ".csv" for path in scratch.rglob("*.*"))
        if not (resume and has_progress):
            shutil.rmtree(scratch)


def _move_in(scratch: Path, folder: Path, index: str, own: Sequence[str]) -> None:
    earlier: list[Path] = []
    if (folder / index).exists():
        earlier = [path for pattern in own for path in folder.glob(pattern)]
    names = [path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file()]
    _require_writable([*earlier, *(folder / name for name in names)])
    # The index vouches for the other files, so it goes first and comes back last.
    (folder / index).unlink(missing_ok=True)
    for path in earlier:
        path.unlink()
        if path.parent != folder and not any(path.parent.iterdir()):
            path.parent.rmdir()
    for name in sorted(names, key=lambda name: name.name == index):
        (folder / name).parent.mkdir(exist_ok=True)
        (scratch / name).replace(folder / name)


def _require_writable(paths: list[Path]) -> None:
    for parent in {path.parent for path in paths}:
        if parent.exists() and not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise PermissionError(errno.EACCES, "Not a folder that can be written", str(parent))


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """The error for a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        if error.filename or isinstance(error, BrokenPipeError):
            raise
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), str(path)) from error
