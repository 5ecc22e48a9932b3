"""The version of each kind of stored file, and the way from an older version to the newest."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from lp_bench.errors import require

T = TypeVar("T")


class Format(NamedTuple):
    """A kind of file, and the version that is written today. Every older version stays readable."""

    kind: str
    version: int

    def check(self, path: Path, version: object) -> int:
        """Return the `version` that the file at `path` states, unless a later release wrote it."""
        if not isinstance(version, int) or version < 1:
            raise ValueError("no format version")
        require(
            version <= self.version,
            f"{path} has format {version} and this version reads up to format {self.version}: "
            "upgrade lp_bench.",
        )
        return version

    def migrated(self, content: T, version: int, steps: Sequence[Callable[[T], T]]) -> T:
        """Bring `content` up to date. The first of `steps` turns format 1 into 2, and so on."""
        assert len(steps) == self.version - 1, f"a migration of the {self.kind} format is missing"
        for step in steps[version - 1 :]:
            content = step(content)
        return content


RESULT = Format("result", 2)
MODEL = Format("model", 2)
GRAPH = Format("graph", 2)
SPLIT = Format("split", 1)
EXPORT = Format("export", 2)
CHECKPOINT = Format("checkpoint", 1)
CACHE = Format("cache entry", 1)
