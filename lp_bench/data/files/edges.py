"""`dataset=file`: an edge list, and optionally node features, to a dataset."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lp_bench.checks import choice, flag
from lp_bench.data.dataset import Dataset, Events
from lp_bench.data.files import values
from lp_bench.data.files.tables import (
    ITEM_WORDS,
    SIDES,
    SOURCE_WORDS,
    TARGET_WORDS,
    USER_WORDS,
    Table,
    in_order,
    read_table,
    stem,
)
from lp_bench.errors import require
from lp_bench.graph import Graph
from lp_bench.graph.kernels.indexing import ascending

_ROW_WORDS = ("", "index", "edge", "row")


def end_columns(
    table: Table, source: Any = None, target: Any = None, taken: Collection[int] = ()
) -> tuple[int, int]:
    """The columns of the two ends: as stated, else by their names, else the first two not `taken`."""
    found = [
        table.named(words) if stated is None else table.column(f"dataset.{side}", stated)
        for side, stated, words in zip(
            SIDES, (source, target), (SOURCE_WORDS, TARGET_WORDS), strict=True
        )
    ]
    free = [i for i in range(table.width) if i not in taken]
    if source is None and target is None and None in found:
        lacking = SIDES[found.index(None)]
        require(
            found == [None, None] or len(free) == 2,
            f"{table.label} has no {lacking} column: name it with dataset.{lacking}=COLUMN.",
        )
        kinds = [table.named(USER_WORDS), table.named(ITEM_WORDS)]
        found = found if None in kinds else kinds
    require(
        len(free) >= 2,
        f"{table.label} has one column of nodes, and a link needs two: separate them by commas or tabs.",
    )
    if (
        None in found
        and table.header
        and len(free) > 2
        and stem(table.header[free[0]]) in _ROW_WORDS
    ):
        # An unnamed first column numbers the rows. One called id may also name the sources.
        first, second = table.text(free[0]), table.text(free[1])
        require(
            table.header[free[0]].lower() != "id" or not first.isin(second).any(),
            f"In {table.label}, id may number the rows or name the nodes: "
            "choose with dataset.source=COLUMN dataset.target=COLUMN.",
        )
        free = free[first.is_unique :]
    spare = (i for i in free if i not in found)
    u, v = (next(spare) if column is None else column for column in found)
    require(
        u != v and not {u, v} & set(taken),
        f"One column of {table.label} has two roles: choose others.",
    )
    return u, v


def load(
    edges: Any,
    features: Any = None,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | bool | None = None,
    time: str | int | None = None,
    bipartite: bool | None = None,
    header: bool | None = None,
    separator: str | None = None,
    skip: int = 0,
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
    dayfirst: bool | None = None,
    **feature_settings: Any,
) -> Dataset:
    """`conf/dataset/file.yaml` explains the settings."""
    decimal = decimal and choice("dataset.decimal", decimal, values.DECIMALS)
    dayfirst = None if dayfirst is None else flag("dataset.dayfirst", dayfirst)
    names = (source, target, weight, time)
    table = read_table(
        edges, header=header, names=names, separator=separator, skip=skip, encoding=encoding
    )
    roles, weights, times = {}, None, None
    place = table.named(["weight"]) if weight is None else None
    if weight is not None and str(weight).lower() != "false":
        place = table.column("dataset.weight", weight)
    if place is not None:
        amounts, roles[place] = values.numbers(table, place, decimal), "weight"
        problem = "is not between 1e-30 and 1e30: remove the row, or set dataset.weight=false"
        table.refuse((amounts < 1e-30) | (amounts > 1e30), place, problem)
        weights = torch.tensor(amounts)
    if time is not None:
        roles[place := table.column("dataset.time", time)] = "time"
        times = torch.tensor(values.times(table, place, decimal, dayfirst))
    u, v = end_columns(table, source, target, roles)
    roles = {u: "source", v: "target"} | roles
    used = [f"{role} = {table.name(i)}" for i, role in roles.items()]
    if unused := [table.name(i) for i in range(table.width) if i not in roles]:
        used.append(f"unused: {', '.join(unused[:8])}")
    notes = [
        f"{table.label}: {'; '.join([*table.notes, f'{len(table.frame):,} rows'])}",
        "; ".join(used),
    ]

    ends = _ends(table, u, v)
    sides = [in_order(distinct) for _, distinct in ends]
    if bipartite is None:
        by_name = table.named(USER_WORDS) == u and table.named(ITEM_WORDS) == v
        bipartite = by_name or not sides[0].isin(sides[1]).any()
        if bipartite:
            notes.append(
                "sources and targets are read as two kinds of node (else set dataset.bipartite=false)"
            )
    if not flag("dataset.bipartite", bipartite):
        sides = [in_order(sides[0].append(sides[1]))]
    described = None
    if features is not None:
        from lp_bench.data.files.matching import FeatureMatch  # scikit-learn is slow to import.

        spelling: dict = {"encoding": encoding, "decimal": decimal, "dayfirst": dayfirst}
        described = FeatureMatch(features, sides, **spelling, **feature_settings)
        sides = described.sides
    left = len(sides[0]) if bipartite else None
    first, second = (
        side.get_indexer(distinct)[codes]
        for side, (codes, distinct) in zip((sides[0], sides[-1]), ends, strict=True)
    )
    links = torch.from_numpy(np.stack([first, second + (left or 0)]).astype(np.int64))
    graph = Graph.of(sum(map(len, sides)), links, weights, left=left)
    notes.append(_merged(links, graph))
    dataset = Dataset(
        graph,
        names=[name for side in sides for name in side.tolist()],
        events=None if times is None else Events(links, weights, times),
        notes=notes,
    )
    return dataset if described is None else described.attach(dataset)


def _ends(table: Table, u: int, v: int) -> list[tuple[np.ndarray, pd.Index]]:
    """Each column's codes and distinct names.

    A column that once had gaps is saved as 1.0, 2.0, ... Beside whole numbers, it names those.
    """
    ends = [pd.factorize(table.nodes(column)) for column in (u, v)]
    for floats, whole in ((0, 1), (1, 0)):
        (codes, names), others = ends[floats], ends[whole][1]
        if names.str.fullmatch(r"-?\d+\.0").all() and others.str.fullmatch(r"-?\d+").all():
            ends[floats] = codes, names.str.removesuffix(".0")
    return ends


def _merged(links: Tensor, graph: Graph) -> str:
    proper = links[:, links[0] != links[1]]
    arcs = len(ascending(proper[0] * graph.num_nodes + proper[1]).unique_consecutive())
    return (
        f"links are undirected: merged {proper.shape[1] - arcs:,} duplicates and "
        f"{arcs - graph.num_edges:,} reverse directions{', adding weights' * (graph.weights is not None)}; "
        f"dropped {links.shape[1] - proper.shape[1]:,} self-loops"
    )
