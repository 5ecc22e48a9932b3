"""Links that arrive after training, read as the training file was."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lp_bench.checks import choice
from lp_bench.data.files import frames, values, words
from lp_bench.data.files.formats import declared_format, read_listing
from lp_bench.data.files.formats.listing import Listing
from lp_bench.data.files.headers import Clues
from lp_bench.data.files.links import read_weights
from lp_bench.data.files.opening import existing, is_path
from lp_bench.data.files.questions import Question, Reading
from lp_bench.data.files.reading import read_table
from lp_bench.data.files.roles.ends import end_columns, pair_columns
from lp_bench.data.files.roles.filters import parse_filters, passes
from lp_bench.data.files.roles.labels import label_columns
from lp_bench.data.files.settings import SIDES, Settings
from lp_bench.data.files.tables import Table, listed
from lp_bench.data.layout import SPELLING, Layout
from lp_bench.errors import LPBenchError, require

_AMOUNT_TITLES = {"weight": words.WEIGHT, "time": words.TIME}


class LaterRows(NamedTuple):
    """The R rows of a `table` that are links, its columns by role, and [R] weights and times."""

    table: Table
    roles: dict[str, int]
    weights: np.ndarray | None
    times: np.ndarray | None


def later_settings(layout: Layout, reading: dict[str, Any]) -> Settings:
    """The settings of training, except where `reading` states others."""
    for name in reading:
        choice("setting for reading edges", name, ("header", *SPELLING))
    return Settings(where=layout.where, **layout.spelling | reading)


def later_listing(source: Any, layout: Layout, nodes: pd.Index, settings: Settings) -> Listing:
    """The table in a file or a Python object. The known `nodes` help to tell a header from data."""
    if not layout.is_table and (is_path(source) or frames.is_frame(source)):
        with suppress(Question):  # About a plain table, which is read below with better clues.
            listing = read_listing(source, settings)
            if listing.ends is not None:
                return listing
    if is_path(source) and declared_format(existing(source)) is None:
        return Listing(_read_file(source, layout, nodes, settings))
    if frames.is_frame(source):
        return Listing(frames.from_frame("the DataFrame", frames.as_pandas(source)))
    if isinstance(source, list | tuple):
        return Listing(frames.from_rows("the list", list(source)))
    return read_listing(source, settings)


def _read_file(path: Any, layout: Layout, nodes: pd.Index, settings: Settings) -> Table:
    titles = layout.header or []
    clues = Clues(settings.header, "header", [*titles, *layout.stated.values()], nodes)
    spelling = {name: getattr(settings, name) for name in ("encoding", "separator", "sheet")}
    table = read_table(path, clues, prefix="", **spelling)
    if titles and not table.header and settings.header is None:
        first_row = pd.Series(table.frame.iloc[0].astype(str).tolist())
        if not first_row.isin(nodes).any() and not values.number_like(first_row).any():
            table.ask(
                f"{table.label} starts with neither a known node nor the titles {listed(titles)}",
                [
                    Reading("its first row names the columns", {"header": True}),
                    Reading("its first row links new nodes", {"header": False}),
                ],
            )
    return table


def read_later_rows(
    listing: Listing, layout: Layout, amounts: Collection[str], settings: Settings
) -> LaterRows:
    """Keep the rows that are links, and read those of `weight` and `time` that are in `amounts`.

    A table of just two columns holds plain links, with nothing to filter by or to read. Any other
    must have the columns that training used. Runs of 0.1.0 and of benchmarks know no columns.
    """
    table = replace(listing.table, prefix="")
    require(table.width >= 2, f"{table.label} has one column of nodes, and a link needs two.")
    if not layout.roles or listing.ends is not None:
        roles = _roles_by_usual_titles(table, listing.ends, layout, amounts)
    else:
        table = _titled_as_training(table, layout)
        roles = _roles_as_in_training(table, layout, amounts)
    _refuse_labels(table, roles, layout)
    table = _filtered(table, layout, settings)

    weights = None
    times = None
    if "weight" in roles and len(table):
        amount = values.numbers(table, roles["weight"], settings.decimal, remedy="correct it")
        table.refuse(amount <= 0, roles["weight"], "is not a positive weight: correct it")
        weights = read_weights(table, roles["weight"], settings)
    if "time" in roles and len(table):
        times = values.times(table, roles["time"], settings.decimal, settings.dayfirst)
    return LaterRows(table, roles, weights, times)


def _roles_by_usual_titles(
    table: Table, ends: tuple[int, int] | None, layout: Layout, amounts: Collection[str]
) -> dict[str, int]:
    """As the run's settings named the columns, and else as they are usually called."""
    stated = layout.stated if table.width > 2 else {}
    if ends is None and not stated.keys().isdisjoint(SIDES):
        ends = end_columns(table, stated.get("source"), stated.get("target"))
    titles = [title for role in SIDES if isinstance(title := layout.stated.get(role), str)]
    roles = dict(zip(SIDES, ends or pair_columns(table, titles), strict=True))
    for role in amounts:
        column = table.named(_AMOUNT_TITLES[role])
        if role in stated:
            column = table.column("the header", stated[role])
        if column is None and role == "weight" and not table.header and table.width == 3:
            column = 2
        if column is not None:
            roles[role] = column
    return roles


def _titled_as_training(table: Table, layout: Layout) -> Table:
    """A table without a header has the columns of the training file, or is one of plain pairs."""
    if table.header and layout.header:
        return table
    if table.width == layout.width:
        return table if table.header else replace(table, header=layout.header)
    require(
        table.width == 2,
        f"{table.label} has {table.width} columns and the training file had {layout.width}: "
        "give it the same columns, or just a source and a target.",
    )
    return table


def _roles_as_in_training(table: Table, layout: Layout, amounts: Collection[str]) -> dict[str, int]:
    wanted = [*SIDES, *(role for role in amounts if role in layout.roles)]
    if not (table.header and layout.header):
        if table.width == layout.width:
            return {role: layout.roles[role] for role in wanted}
        return dict(zip(SIDES, pair_columns(table), strict=True))

    titles = {role: layout.header[layout.roles[role]] for role in wanted}
    has_own_ends = all(_find(table, titles[side]) is not None for side in SIDES)
    if not has_own_ends and all(_find(table, side) is not None for side in SIDES):
        titles |= {side: side for side in SIDES}  # As in the lists that `predict` writes.
    if table.width == 2:
        titles = {side: titles[side] for side in SIDES}
    return {role: _needed(table, layout, title) for role, title in titles.items()}


def _find(table: Table, title: str) -> int | None:
    """The column with this title, in any letter case."""
    header = table.header or []
    if title in header:
        return header.index(title)
    folded = [other.casefold() for other in header]
    return folded.index(title.casefold()) if title.casefold() in folded else None


def _needed(table: Table, layout: Layout, title: str) -> int:
    column = _find(table, title)
    if column is None:
        raise LPBenchError(
            f"{table.label} has no column '{title}': its columns are {listed(table.header)}, and "
            f"those of the training file were {listed(layout.header)}. Lay it out alike."
        )
    return column


def _refuse_labels(table: Table, roles: dict[str, int], layout: Layout) -> None:
    """Training settled what its own columns mean. A further one may mark rows that are no links."""
    free = [column for column in range(table.width) if column not in roles.values()]
    if layout.roles:
        if not (table.header and layout.header):
            return
        settled = {_find(table, title) for title in layout.header}
        free = [column for column in free if column not in settled]
    for column in label_columns(table, free):
        raise LPBenchError(
            f"In {table.label}, {table.name(column)} holds {listed(table.distinct(column), 4)}, so "
            "some rows may not be links: keep only the links, and remove that column."
        )


def _filtered(table: Table, layout: Layout, settings: Settings) -> Table:
    """The rows that pass the filters of training, which may be none."""
    if table.width == 2 and layout.width > 2:
        return table
    for each in parse_filters(settings):
        if layout.header and each.column.isdecimal() and each.column not in layout.header:
            column = _needed(table, layout, layout.header[int(each.column) - 1])
        elif layout.header:
            column = _needed(table, layout, each.column)
        else:
            column = table.column("dataset.where", each.column)
        if len(table):
            table = table.keep(passes(table, column, each, settings))
    return table
