"""What makes two jobs the same: their settings, their input files and their code."""

import hashlib
import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from lp_bench.runs.output.result import RESULT_FILE, flattened
from lp_bench.runs.settings.job import Job
from lp_bench.storage.code import code_digest

# These decide where a job runs and reports, not what it computes.
_CIRCUMSTANCES = ("logger", "page", "jobs_per_gpu")


def settings_key(job: Job) -> str:
    """A hash of the settings that shape the result."""
    shaping = {key: value for key, value in job.config.items() if key not in _CIRCUMSTANCES}
    return _hash([job.names, shaping, job.origin.split_follows_times])


def job_key(job: Job) -> str:
    """Like `settings_key`, and it also covers the files that the settings name, and the code."""
    teachers_result = Path(job.teacher, RESULT_FILE)
    inputs = [
        file_hashes(job.dataset.settings),
        file_hashes(job.split.settings),
        file_hashes(job.model.settings),
        file_hashes(job.negatives.settings),
        file_hashes({"teacher": str(teachers_result)}),
    ]
    return _hash([settings_key(job), inputs, code_digest(job.code_names)])


def file_hashes(settings: dict[str, Any]) -> list[str]:
    """A hash of each file that a value of `settings` names. `files` names a folder of them."""
    paths: list[Path] = []
    for key, value in flattened(settings).items():
        if isinstance(value, str):
            # Unlike pathlib's, these two accept any text, and most values are no paths.
            path = Path(os.path.expanduser(value))  # noqa: PTH111
            named = sorted(path.glob("*")) if key == "files" else [path]
            paths += filter(os.path.isfile, named)
    return [_file_hash(path, _file_version(path)) for path in paths]


def _file_version(path: Path) -> tuple[int, ...]:
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


@lru_cache(maxsize=64)
def _file_hash(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
