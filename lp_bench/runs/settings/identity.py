"""What makes two jobs the same."""

import hashlib
import json
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from lp_bench import __version__
from lp_bench.runs.output.result import RESULT_FILE, flattened
from lp_bench.runs.settings.config import Job

# These decide where a job runs and reports, not what it computes.
_CIRCUMSTANCES = ("logger", "jobs_per_gpu")


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def settings_key(job: Job) -> str:
    return _hash([job.names, {k: v for k, v in job.config.items() if k not in _CIRCUMSTANCES}])


def job_key(job: Job) -> str:
    """Also covers the content of the files that the settings name, and this version of lp_bench."""
    named = [job.config["dataset"], job.config["split"], {"": job.config["teacher"]}]
    return _hash([settings_key(job), [contents(settings) for settings in named], __version__])


def contents(settings: dict[str, Any]) -> list[str]:
    """A hash of each file that a value of `settings` names."""
    found = []
    for path in _files(settings):
        stat = path.stat()
        found.append(_content(path, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return found


def _files(settings: dict[str, Any]) -> Iterator[Path]:
    for key, value in flattened(settings).items():
        if isinstance(value, str):
            path = Path(os.path.expanduser(value))  # noqa: PTH111
            inside = {
                "": [path / RESULT_FILE],
                "files": sorted(path.glob("*")) if key == "files" else [],
            }
            yield from filter(os.path.isfile, inside.get(key, [path]))


@lru_cache(maxsize=64)
def _content(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
