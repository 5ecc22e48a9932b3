"""How the training file was laid out, so that later rows can be read alike."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Layout:
    """A run keeps this beside its graph.

    Attributes:
        roles: The position of the `source` and `target` columns, and of any `weight` and `time`.
        header: The titles of all columns, if there were any.
        width: The number of columns.
        where: The filters of `dataset.where`.
        spelling: The `decimal` and `dayfirst` that were stated, or that the values proved.
        mirrored: Whether each weighted link was listed both ways, and counted once.
    """

    roles: dict[str, int]
    header: list[str] | None
    width: int
    where: list[str] = field(default_factory=list)
    spelling: dict[str, Any] = field(default_factory=dict)
    mirrored: bool = False
