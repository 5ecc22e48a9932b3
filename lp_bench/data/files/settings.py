"""The settings of `dataset=file`. `conf/dataset/file.yaml` explains each of them."""

from dataclasses import dataclass
from typing import Any

from lp_bench.checks import choice, count, flag
from lp_bench.errors import require

SIDES = ("source", "target")
DECIMALS = ("point", "comma")
LAYOUTS = ("table", "rows")
FORMATS = ("edges", "matrix", "adjacency", "sif", "graphml", "gexf", "gml", "pajek", "mtx")

#: A column's name, or its position from 1.
ColumnName = str | int


@dataclass(frozen=True)
class Settings:
    """What the user stated. None leaves a choice to the input."""

    format: str | None = None
    source: ColumnName | None = None
    target: ColumnName | None = None
    weight: ColumnName | bool | None = None
    time: ColumnName | bool | None = None
    where: str | list[str] | None = None
    bipartite: bool | None = None
    directed: bool | None = None
    layout: str | None = None
    node: ColumnName | None = None
    columns: dict[Any, str] | None = None
    side: str | None = None
    header: bool | None = None
    features_header: bool | None = None
    sheet: str | int | None = None
    features_sheet: str | int | None = None
    separator: str | None = None
    skip: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        for name in ("bipartite", "directed", "header", "features_header", "dayfirst"):
            if getattr(self, name) is not None:
                flag(f"dataset.{name}", getattr(self, name))
        choices = {"format": FORMATS, "layout": LAYOUTS, "side": SIDES, "decimal": DECIMALS}
        for name, options in choices.items():
            if getattr(self, name) is not None:
                choice(f"dataset.{name}", getattr(self, name), options)
        if self.skip is not None:
            count("dataset.skip", self.skip, least=0)
        require(
            self.columns is None or isinstance(self.columns, dict),
            "Write dataset.columns as +dataset.columns.NAME=KIND.",
        )


def is_off(value: Any) -> bool:
    """Whether a setting is false. The command line passes it as text where a name may stand."""
    return value is False or (isinstance(value, str) and value.lower() == "false")
