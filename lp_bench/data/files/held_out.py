"""Further files of pairs over the same nodes, such as the user's own validation and test sets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset, Listed
from lp_bench.data.files.assembly import assemble, numbered_pairs
from lp_bench.data.files.formats import read_listing
from lp_bench.data.files.formats.listing import Listing
from lp_bench.data.files.links import Links, named_ends, read_weights
from lp_bench.data.files.naming import Coded, positions
from lp_bench.data.files.roles.ends import end_columns
from lp_bench.data.files.roles.filters import ALL, filtered, parse_filters, stated_filters
from lp_bench.data.files.roles.labels import NO, YES, label_columns
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table, counted
from lp_bench.errors import LPBenchError


class _Rows(NamedTuple):
    ends: tuple[Coded, Coded]
    weights: Tensor | None
    labels: Tensor | None
    label: str
    note: str


def with_files(
    links: Links, features: Any, settings: Settings, sides: list[pd.Index], sources: Sequence[Any]
) -> tuple[Dataset, list[Listed], Tensor]:
    """What `Dataset.with_files` gives for the dataset that was made of `links` and has `sides`."""
    same_kind = replace(settings, bipartite=links.bipartite)
    files = [_read_rows(read_listing(source, same_kind), links, settings) for source in sources]
    dataset, grown = assemble(links, features, settings, [rows.ends for rows in files])
    listed = [
        Listed(numbered_pairs(*rows.ends, grown), rows.weights, rows.labels, rows.label)
        for rows in files
    ]
    is_added = [positions(new, old) < 0 for new, old in zip(grown, sides, strict=True)]
    dataset = replace(dataset, notes=[*dataset.notes, *(rows.note for rows in files)])
    return dataset, listed, torch.from_numpy(np.concatenate(is_added))


def _read_rows(listing: Listing, training: Links, settings: Settings) -> _Rows:
    table = listing.table
    source = _same_column(table, training, "source")
    target = _same_column(table, training, "target")
    if source is None or target is None:
        source, target = listing.ends or end_columns(table)
    weight = _same_column(table, training, "weight")
    label = _label_column(table, {source, target}, settings)
    filters = [
        each for each in parse_filters(settings) if _column(table, each.column) not in (None, label)
    ]
    table = filtered(table, filters, settings)

    is_link = np.ones(len(table), dtype=bool)
    if label is not None:
        spelled = table.text(label).str.lower()
        table.refuse(~spelled.isin([*YES, *NO]), label, "is neither 0 nor 1: correct it")
        is_link = spelled.isin(YES).to_numpy(bool)
    weights = None
    if weight is not None and weight != label and is_link.any():
        weights = np.ones(len(table))
        weights[is_link] = read_weights(table.keep(is_link), weight, settings)
    counts = (
        f"{counted(int(is_link.sum()), 'link')} and {counted(int((~is_link).sum()), 'negative')}"
    )
    return _Rows(
        named_ends(table, (source, target)),
        None if weights is None else torch.tensor(weights),
        None if label is None else torch.tensor(is_link),
        table.label,
        f"{table.label}: {counts} from {table.name(source)} to {table.name(target)}",
    )


def _column(table: Table, name: str) -> int | None:
    try:
        return table.column("", name)
    except LPBenchError:
        return None


def _same_column(table: Table, training: Links, role: str) -> int | None:
    """The column that had this role in the training file: by its title, else by its position."""
    if role not in training.roles:
        return None
    if table.header and training.header:
        return _column(table, training.title(role))
    return training.roles[role] if table.width == training.width else None


def _label_column(table: Table, ends: set[int], settings: Settings) -> int | None:
    """The column called label. Unless rows were chosen, any column of labels or signs is one."""
    named = table.named(["label"])
    if named is not None or ALL in stated_filters(settings):
        return named
    chosen_by = {_column(table, each.column) for each in parse_filters(settings)}
    free = [column for column in range(table.width) if column not in ends]
    found = [c for c in label_columns(table, free) if not chosen_by or c in chosen_by]
    if chosen_by:
        found = [c for c in found if table.distinct(c).str.lower().isin([*YES, *NO]).all()]
    return found[0] if found else None
