"""Files and folders that appear whole or not at all."""

import json
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` when the block ends without error."""
    path = path.resolve()  # Write through a link, not over it.
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def staged(
    folder: Path, index: str, resume: str | None = None, own: Sequence[str] = ()
) -> Iterator[Path]:
    """Collect a folder's new files aside, so that a failure leaves the earlier ones whole.

    With a `resume` key, the files of a failed attempt await the next one with the same key. Entries
    that match a pattern in `own` belong to the earlier content, and go when the new is complete.
    """
    scratch = folder / f".partial-{resume or uuid.uuid4().hex[:16]}"
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        for cut_short in scratch.rglob(".*"):
            cut_short.unlink()
        yield scratch
        # The index file vouches for the others, so it goes first and comes back last.
        replacing = (folder / index).exists()
        (folder / index).unlink(missing_ok=True)
        earlier = [path for pattern in own if replacing for path in folder.glob(pattern)]
        for path in {*earlier, *(folder / new.name for new in scratch.iterdir())}:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        for path in sorted(scratch.iterdir(), key=lambda path: path.name == index):
            path.replace(folder / path.name)
    finally:
        if not resume or not any(path.suffix != ".csv" for path in scratch.rglob("*.*")):
            shutil.rmtree(scratch)


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
