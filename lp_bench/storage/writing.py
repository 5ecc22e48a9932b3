"""Files and folders that appear whole or not at all."""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """The error for a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        if error.filename or isinstance(error, BrokenPipeError):
            raise
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), str(path)) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` when the block ends without error."""
    path = path.resolve()  # Write through a link, not over it.
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        with _blaming(path):
            yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def staged(
    folder: Path, index: str, resume: str | None = None, own: Sequence[str] = ()
) -> Iterator[Path]:
    """Collect a folder's new files aside, so that a failure leaves the earlier ones whole.

    With a `resume` key, the files of a failed attempt await the next one with the same key. Files
    that match a pattern in `own` belong to the earlier content, and go when the new is complete.
    Other files stay.
    """
    scratch = folder / f".partial-{resume or uuid.uuid4().hex[:16]}"
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        for cut_short in scratch.rglob(".*"):
            cut_short.unlink()
        with _blaming(folder):
            yield scratch
        _move_in(scratch, folder, index, own)
    finally:
        if not resume or not any(path.suffix != ".csv" for path in scratch.rglob("*.*")):
            shutil.rmtree(scratch)


def _move_in(scratch: Path, folder: Path, index: str, own: Sequence[str]) -> None:
    replacing = (folder / index).exists()
    earlier = [path for pattern in own if replacing for path in folder.glob(pattern)]
    new = [path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file()]
    for parent in {path.parent for path in (*earlier, *(folder / name for name in new))}:
        if parent.exists() and not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise PermissionError(errno.EACCES, "Not a folder that can be written", str(parent))
    # The index file vouches for the others, so it goes first and comes back last.
    (folder / index).unlink(missing_ok=True)
    for path in earlier:
        path.unlink()
        if path.parent != folder and not any(path.parent.iterdir()):
            path.parent.rmdir()
    for name in sorted(new, key=lambda name: name.name == index):
        (folder / name).parent.mkdir(exist_ok=True)
        (scratch / name).replace(folder / name)


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
