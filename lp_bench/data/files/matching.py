"""Feature rows, matched to the nodes of an edge list."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.files import words
from lp_bench.data.files.features import read_features
from lp_bench.data.files.layouts import ArraySource, FeatureSource, TableSource
from lp_bench.data.files.links import Links
from lp_bench.data.files.naming import in_order, positions, shared
from lp_bench.data.files.questions import Question, Reading
from lp_bench.data.files.settings import SIDES, Settings
from lp_bench.data.files.tables import counted
from lp_bench.errors import require


@dataclass
class FeatureMatch:
    """Which row of a source of features belongs to each node."""

    source: FeatureSource
    #: The names on each side, with those that have a row and no link.
    sides: list[pd.Index]
    #: [N] Each node's row in `source`, or -1 for a node that gets zeros.
    rows: np.ndarray
    #: The side that new nodes join.
    side: str

    def attach(self, dataset: Dataset, fit_on: Tensor | None = None) -> Dataset:
        """The dataset with features whose transformers are fitted on an [N] mask, or on all nodes."""
        has_row = self.rows >= 0
        is_fitted_on = has_row if fit_on is None else has_row & fit_on.numpy()
        fitted_rows = np.zeros(len(self.source.nodes), dtype=bool)
        fitted_rows[self.rows[is_fitted_on]] = True
        preparation = self.source.fit(fitted_rows)
        features = self.source.features(preparation, self.rows)
        if fit_on is None:
            note = f"{self.source.label}: {'; '.join(self.source.described(preparation))}"
            dataset = replace(dataset, notes=[*dataset.notes, note])
            if isinstance(self.source, TableSource):
                dataset = replace(dataset, node_columns=self.source.as_text())
        return replace(
            dataset,
            graph=replace(dataset.graph, features=features),
            preparation=preparation | {"side": self.side},
            fitted_on=partial(self.attach, dataset),
        )


def match_features(
    features: Any, links: Links, sides: list[pd.Index], settings: Settings
) -> FeatureMatch | None:
    """`features`, or else the input's own node attributes, if any of those can serve."""
    known = sides[0].append(sides[1:]).unique()
    end_titles = [links.title(side) for side in SIDES]
    source: FeatureSource | None
    if features is None:
        source = _attributes(links, settings)
    else:
        source = read_features(features, known, end_titles, settings)
    if source is None:
        return None
    if isinstance(source, ArraySource) and links.nodes is not None and not links.bipartite:
        _name_rows_as_declared(source, links.nodes[0])
    require(
        len(shared(source.nodes, known)),
        f"{source.label} describes no node of the edge list, such as '{known[0]}'.",
    )
    covered = _covered_sides(source, sides, end_titles, settings)

    # A node that has a row and no link joins the graph.
    described = sides[covered[0]].append([sides[side] for side in covered[1:]])
    unlinked = source.nodes[positions(source.nodes, described) < 0]
    sides = list(sides)
    if len(unlinked):
        sides[covered[0]] = in_order(sides[covered[0]].append(unlinked))
        source.notes.append(f"{counted(len(unlinked), 'node')} without a link")
    absent = described[positions(described, source.nodes) < 0]
    if len(absent):
        source.cover(absent)
    if len(covered) < len(sides):
        source.notes.append(f"it describes the {SIDES[covered[0]]}s, and the other side gets zeros")
    rows = [
        positions(names, source.nodes) if side in covered else np.full(len(names), -1)
        for side, names in enumerate(sides)
    ]
    return FeatureMatch(source, sides, np.concatenate(rows), SIDES[covered[0]])


def _attributes(links: Links, settings: Settings) -> TableSource | None:
    assert links.attributes is not None
    kinds = settings.columns or {}
    source = partial(TableSource, links.attributes, 0, kinds, settings.decimal, settings.dayfirst)
    can_serve = source().fit(np.ones(len(links.attributes), dtype=bool))["columns"]
    return source() if can_serve else None


def _name_rows_as_declared(source: ArraySource, declared: pd.Index) -> None:
    """A matrix or a graph lists its nodes, so an array with a row for each follows that order."""
    if len(declared) == len(source.nodes) > len(shared(declared, source.nodes)):
        source.nodes = declared
        source.notes = ["its rows follow the order of the graph's nodes"]


def _covered_sides(
    source: FeatureSource, sides: list[pd.Index], end_titles: list[str], settings: Settings
) -> list[int]:
    """The sides whose nodes the source describes: 0 for the sources, and 1 for the targets."""
    if len(sides) == 1:
        return [0]
    if settings.side is not None:
        return [SIDES.index(settings.side)]
    covered = [side for side, names in enumerate(sides) if len(shared(names, source.nodes))]
    if len(covered) == 1:
        return covered
    title = words.stem(source.title)
    alike = [side for side, end in enumerate(end_titles) if title and words.stem(end) == title]
    if len(alike) == 1:
        return alike
    on_neither = source.nodes[positions(source.nodes, sides[0].append(sides[1])) < 0]
    unclear = on_neither.append(shared(*sides))
    if unclear.empty:
        return covered
    raise Question(
        f"{source.label} describes nodes such as '{unclear[0]}', whose side is unclear. "
        "If it covers both sides, give the sides different names and keep only linked nodes in it.",
        [
            Reading(f"it describes the {side}s, {end or 'and no others'}", {"side": side})
            for side, end in zip(SIDES, end_titles, strict=True)
        ],
        "dataset.",
        len(source.nodes),
    )
