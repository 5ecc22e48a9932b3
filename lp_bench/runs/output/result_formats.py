"""Results of older formats, brought up to date as they are read. Their files never change."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

_STUDENTS = ("LLP", "LogitKD", "ReprKD")


class StoredResult(NamedTuple):
    """The content of a result.json, and its path."""

    content: dict[str, Any]
    path: Path


def from_format_1(stored: StoredResult) -> StoredResult:
    """Add the keys of format 2, and move the teacher from the key `teacher` to its own name."""
    content = stored.content
    config = content["config"]
    version = content.get("environment", {}).get("lp_bench", "0.1.0")
    unrecorded: dict[str, Any] = {
        "code": {"version": version, "digest": None},
        "approximations": [],
        "warnings": [],
    }
    beside = {}
    for name, entry in content.get("beside", {}).items():
        beside[name] = unrecorded | entry if isinstance(entry, dict) else entry

    teacher = None
    # With the model called `teacher` among the baselines, that one's scores are under the key.
    if "teacher" in beside and "teacher" not in config.get("beside", []):
        teacher = str(config.get("teacher", "teacher"))
        beside = {teacher: beside.pop("teacher")} | beside
    elif str(config["model"].get("_target_")).endswith(_STUDENTS):
        teacher = str(config["teacher"])

    modified = datetime.fromtimestamp(stored.path.stat().st_mtime, UTC)
    added: dict[str, Any] = unrecorded | {
        "finished": modified.isoformat(),
        "counts": None,
        "files": None,
        "notes": [],
    }
    changed = {"format": 2, "beside": beside, "teacher": teacher}
    return StoredResult(added | content | changed, stored.path)


STEPS = [from_format_1]
