"""How the training file was laid out, so that later rows can be read alike."""

from dataclasses import dataclass, field
from typing import Any

#: The settings that say how a file is written.
SPELLING = ("decimal", "dayfirst", "separator", "encoding", "sheet")


@dataclass(frozen=True)
class Layout:
    """A run keeps this beside its graph.

    Attributes:
        roles: The position of the `source` and `target` columns, and of any `weight` and `time`.
        header: The titles of all columns, if there were any.
        width: The number of columns.
        where: The filters of `dataset.where`.
        spelling: Those of `SPELLING` that were stated, or that the values proved.
        mirrored: Whether each weighted link was listed both ways, and counted once.
        is_table: Whether the links came one to a row, and not as a matrix, say.
        stated: The title or position from 1 that was set for a role. A run of 0.1.0 knows only this.
    """

    roles: dict[str, int] = field(default_factory=dict)
    header: list[str] | None = None
    width: int = 0
    where: list[str] = field(default_factory=list)
    spelling: dict[str, Any] = field(default_factory=dict)
    mirrored: bool = False
    is_table: bool = True
    stated: dict[str, str | int] = field(default_factory=dict)

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Layout":
        """What the `dataset` settings of a run say of a layout that it did not keep."""
        roles = ("source", "target", "weight")
        return cls(stated={role: settings[role] for role in roles if settings.get(role)})
