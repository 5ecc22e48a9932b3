"""From a table of links to the links themselves: their ends by name, weights and times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lp_bench.data.files import values, words
from lp_bench.data.files.formats.listing import Listing
from lp_bench.data.files.naming import Coded, all_match, are_whole_numbers, shared, without_decimals
from lp_bench.data.files.roles import amounts, labels, sides
from lp_bench.data.files.roles.ends import end_columns
from lp_bench.data.files.roles.filters import filtered, parse_filters
from lp_bench.data.files.settings import Settings, is_off
from lp_bench.data.files.tables import Table, counted, listed
from lp_bench.data.merging import refuse_direction
from lp_bench.errors import require

_SMALLEST_WEIGHT = 1e-30
_LARGEST_WEIGHT = 1e30
_INSPECTED_COLUMNS = 50


@dataclass
class Links:
    """Row i links `sources` to `targets`, with [R] `weights` and [R] `times` if there are any."""

    label: str
    sources: Coded
    targets: Coded
    weights: np.ndarray | None
    times: np.ndarray | None
    bipartite: bool
    #: As stated or declared, and None if neither says.
    directed: bool | None
    #: The position of the column with each role, and the header and width of the table.
    roles: dict[str, int]
    header: list[str] | None
    width: int
    #: As in `Listing`.
    nodes: tuple[pd.Index, pd.Index] | None
    attributes: Table | None
    notes: list[str]
    #: As in `Table`.
    spelling: dict[str, Any]
    #: Whether the input was a table of links, and no format that fixes the columns.
    is_table: bool

    def title(self, role: str) -> str:
        return self.header[self.roles[role]] if self.header and role in self.roles else ""


def read_links(listing: Listing, settings: Settings) -> Links:
    """Find the ends, keep the rows that are links, and read their weights, times and kinds."""
    whole = listing.table
    roles = _stated_roles(whole, settings)
    ends = listing.ends
    if ends is None or settings.source is not None or settings.target is not None:
        ends = end_columns(whole, settings.source, settings.target, taken=roles.values())
    roles = {"source": ends[0], "target": ends[1]} | roles

    filters = parse_filters(settings)
    table = filtered(whole, filters, settings)
    _add_plain_roles(table, roles, settings, {whole.column("", each.column) for each in filters})
    table.code_at_once(ends)
    for end in ends:
        labels.ask_about_gaps(table, end, settings)
    sources, targets = named_ends(table, ends)
    weights = read_weights(table, roles["weight"], settings) if "weight" in roles else None
    notes: list[str] = []
    times = _read_times(table, roles, settings, notes) if "time" in roles else None
    bipartite = _is_bipartite(listing, roles, (sources.names, targets.names), settings)
    if bipartite and settings.bipartite is None:
        notes.append("sources and targets are two kinds of node (else set dataset.bipartite=false)")

    summary = [f"{whole.label}: {'; '.join([*whole.notes, counted(len(whole), 'row')])}"]
    summary += _described_columns(listing, table, roles)
    if filters:
        summary.append(f"{listed(filters)} kept {len(table):,} of {counted(len(whole), 'row')}")
    return Links(
        label=table.label,
        sources=sources,
        targets=targets,
        weights=weights,
        times=times,
        bipartite=bipartite,
        directed=_is_directed(listing, bipartite, settings),
        roles=roles,
        header=table.header,
        width=table.width,
        nodes=listing.nodes,
        attributes=listing.attributes,
        notes=summary + notes,
        spelling=table.spelling,
        is_table=listing.ends is None,
    )


def _stated_roles(table: Table, settings: Settings) -> dict[str, int]:
    stated = {"weight": settings.weight, "time": settings.time}
    return {
        role: table.column(f"dataset.{role}", column)
        for role, column in stated.items()
        if column is not None and not is_off(column)
    }


def _free_columns(table: Table, roles: dict[str, int]) -> list[int]:
    free = [column for column in range(table.width) if column not in roles.values()]
    return [column for column in free if column < _INSPECTED_COLUMNS or table.title(column)]


def _add_plain_roles(
    table: Table, roles: dict[str, int], settings: Settings, filtered_columns: set[int]
) -> None:
    """Add the time and the weight where the table has them, once it is clear which rows are links."""
    named_weight = table.named(words.WEIGHT) if settings.weight is None else None
    if settings.time is None:
        time = amounts.time_column(table, _free_columns(table, roles)[:_INSPECTED_COLUMNS])
        if time is not None:
            roles["time"] = time
    may_be_labels = [column for column in _free_columns(table, roles) if column != named_weight]
    labels.ask_about_labels(table, may_be_labels[:_INSPECTED_COLUMNS], settings, filtered_columns)
    if settings.weight is None:
        free = _free_columns(table, roles)
        if not table.header:
            labelling = labels.label_columns(table, free)
            free = [column for column in free if column not in labelling]
        weight = amounts.weight_column(table, free, max(roles["source"], roles["target"]))
        if weight is not None:
            roles["weight"] = weight


def named_ends(table: Table, ends: tuple[int, int]) -> tuple[Coded, Coded]:
    """A column that once had gaps is saved as 1.0, 2.0, ... and still names the nodes 1, 2, ..."""
    sources = table.nodes(ends[0])
    targets = table.nodes(ends[1])
    require(
        not (all_match(sources.names, r"[(\[][^)\]]*") and all_match(targets.names, r".*[)\]]")),
        f"{table.label} has brackets around each pair: remove them.",
    )
    plain_sources = without_decimals(sources.names)
    plain_targets = without_decimals(targets.names)
    if plain_sources is sources.names and plain_targets is targets.names:
        return sources, targets
    are_numbers = are_whole_numbers(plain_sources) and are_whole_numbers(plain_targets)
    if not are_numbers and len(shared(sources.names, targets.names)):
        return sources, targets  # Beside a node like 1.5, the name 1.0 is meant as it stands.
    return sources.renamed(plain_sources), targets.renamed(plain_targets)


def read_weights(table: Table, column: int, settings: Settings) -> np.ndarray:
    remedy = "correct it, or set dataset.weight=false"
    weights = values.numbers(table, column, settings.decimal, remedy=remedy)
    if (weights <= 0).any():
        labels.ask_about_weights(table, column, weights <= 0, settings)
    is_extreme = (weights < _SMALLEST_WEIGHT) | (weights > _LARGEST_WEIGHT)
    table.refuse(is_extreme, column, f"is not between 1e-30 and 1e30: {remedy}")
    return weights


def _read_times(
    table: Table, roles: dict[str, int], settings: Settings, notes: list[str]
) -> np.ndarray | None:
    """A time that the user did not ask for is dropped if it is too coarse to split by."""
    column = roles["time"]
    remedy = "correct it, or set dataset.time=false"
    may_be_coarse = settings.time is None and table.sample(column).nunique() < amounts.FEWEST_TIMES
    if may_be_coarse and len(table.distinct(column)) < amounts.FEWEST_TIMES:
        notes.append(f"{table.name(column)} has too few different times to split by")
        del roles["time"]
        return None
    times = values.times(table, column, settings.decimal, settings.dayfirst, remedy=remedy)
    amounts.refuse_mixed_units(table, column, times)
    if settings.time is None:
        notes.append(
            f"{table.name(column)} is read as each link's time (else set dataset.time=false)"
        )
    return times


def _is_bipartite(
    listing: Listing, roles: dict[str, int], names: tuple[pd.Index, pd.Index], settings: Settings
) -> bool:
    """As stated, else as declared, else as the rows before any filter suggest."""
    if settings.bipartite is not None:
        return settings.bipartite
    if listing.bipartite is not None:
        return listing.bipartite
    table = listing.table
    has_time = "time" in roles
    # A third column that the user called a weight is no rating, unless a time stands beside it.
    may_be_rated = table.width > 2 and (has_time or settings.weight is None)
    rating = 2 if may_be_rated and not table.header else None
    ends = (roles["source"], roles["target"])
    return sides.is_bipartite(table, ends, shared(*names), rating, has_time)


def _is_directed(listing: Listing, bipartite: bool, settings: Settings) -> bool | None:
    label = listing.table.label
    if bipartite:
        require(
            not settings.directed,
            f"dataset.directed=true is not possible: {label} is read as bipartite, so its links "
            "all go from one side to the other. Leave the setting out or, if sources and targets "
            "are one kind of node, set dataset.bipartite=false.",
        )
        return False
    if listing.directed is False:
        refuse_direction(settings.directed, f"{label} declares that its links are undirected")
    return listing.directed if settings.directed is None else settings.directed


def _described_columns(listing: Listing, table: Table, roles: dict[str, int]) -> list[str]:
    """Where the format fixes the columns, only those that it does not use are worth a word."""
    described = []
    if listing.ends is None:
        described = [f"{role} = {table.name(column)}" for role, column in roles.items()]
    unused = _free_columns(table, roles)
    if unused:
        described.append(f"unused: {listed([table.name(column) for column in unused])}")
    notes = ["; ".join(described)] if described else []
    return notes + labels.merged_kinds(table, unused[:_INSPECTED_COLUMNS])
