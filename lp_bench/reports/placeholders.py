"""A result without the folders of the machine that made it."""

from pathlib import PurePath
from typing import Any

from lp_bench.runs.output.result import Result

#: Stands for the folder that holds a file or folder from outside the project.
PLACEHOLDER = "DIR"

#: Settings that hold a path if they hold a slash. Any other is a path only if it is absolute.
_PATH_KEYS = ("files", "edges", "features", "valid_edges", "test_edges", "root", "teacher")


def with_placeholders(result: Result) -> Result:
    """A copy in which a setting such as `/data/heart/cora` has become `DIR/cora`."""
    changed = {key: _replaced(key, result[key]) for key in ("config", "protocol", "teacher")}
    return Result(result | changed, result.folder)


def _replaced(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _replaced(name, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_replaced(key, item) for item in value]
    if not isinstance(value, str):
        return value
    path = PurePath(value)
    if path.is_absolute() or (key in _PATH_KEYS and len(path.parts) > 1):
        return f"{PLACEHOLDER}/{path.name}"
    return value
