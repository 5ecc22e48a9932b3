"""Adding edges, and the nodes that they name, to a run's graph."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lp_bench.data.dataset import Dataset
from lp_bench.data.files.later_rows import LaterRows, later_listing, later_settings, read_later_rows
from lp_bench.data.files.naming import Coded, in_order, positions, without_decimals
from lp_bench.data.files.roles.amounts import unit_clash
from lp_bench.data.files.settings import SIDES
from lp_bench.data.files.tables import counted
from lp_bench.data.layout import Layout
from lp_bench.data.merging import is_mirrored
from lp_bench.errors import LPBenchError, LPBenchWarning, require
from lp_bench.graph import Graph
from lp_bench.graph.growth import note_growth, with_rows
from lp_bench.models import LinkPredictor
from lp_bench.serving.names import Names
from lp_bench.serving.new_nodes import with_featureless_nodes

_CALLER = 4  # The stack level of whoever called `Predictor.with_edges`.


def add_new_edges(
    model: LinkPredictor, dataset: Dataset, names: Names, edges: Any, exact: bool, **reading: Any
) -> Dataset:
    """The dataset with the links of `edges`. New nodes follow the others of their side.

    Unless `exact`, what was derived from the old graph may be updated and not derived anew.
    """
    if reason := model.why_not_new_edges():
        raise LPBenchError(
            f"New edges cannot change this model's scores, as {reason}: train a model that reads "
            "edges, such as ranker, or pass them as exclude= to keep them off the lists."
        )
    rows = _read(dataset, names, edges, reading)
    if not len(rows.table):
        warnings.warn(
            f"No row of {rows.table.label} passes the run's dataset.where, so no edge was added.",
            LPBenchWarning,
            stacklevel=_CALLER - 1,
        )
        return dataset

    side_names = [names.all[side.start : side.stop] for side in dataset.graph.space.sides]
    sources = _spelled_as_known(rows.table.nodes(rows.roles["source"]), side_names[0])
    targets = _spelled_as_known(rows.table.nodes(rows.roles["target"]), side_names[-1])
    if len(side_names) == 2:
        _refuse_wrong_sides(rows, (sources, targets), side_names)
        named = [sources.names, targets.names]
    else:
        named = [sources.names.append(targets.names)]

    _warn_if_unconnected(rows, named, side_names)

    grown = dataset
    for side, given in enumerate(named):
        unknown = in_order(given[positions(given, side_names[side]) < 0])
        if len(unknown):
            _check_takes_new_nodes(model, rows, unknown)
            grown = with_featureless_nodes(grown, side, unknown)
            side_names[side] = side_names[side].append(unknown)

    first_target = grown.graph.space.targets.start
    source_numbers = positions(sources.names, side_names[0])[sources.codes]
    target_numbers = positions(targets.names, side_names[-1])[targets.codes] + first_target
    pairs = torch.from_numpy(np.stack([source_numbers, target_numbers])).long()
    graph = with_rows(grown.graph, pairs, _weights(grown, rows, pairs), _times(grown.graph, rows))
    if not exact:
        note_growth(dataset.graph, graph, pairs)
    return replace(grown, graph=graph, notes=[*dataset.notes, _note(rows, dataset.graph, graph)])


def _note(rows: LaterRows, before: Graph, after: Graph) -> str:
    columns = [f"{role} = {rows.table.name(column)}" for role, column in rows.roles.items()]
    links = counted(after.num_edges - before.num_edges, "new link")
    nodes = counted(after.num_nodes - before.num_nodes, "new node")
    return f"{rows.table.label}: {'; '.join(columns)}; {links} and {nodes}"


def _read(dataset: Dataset, names: Names, edges: Any, reading: dict[str, Any]) -> LaterRows:
    graph = dataset.graph
    layout = dataset.layout or Layout()
    settings = later_settings(layout, reading)
    listing = later_listing(edges, layout, names.all, settings)
    label = listing.table.label
    require(
        not (graph.space.directed and listing.directed is False),
        f"{label} declares undirected links, and the run's are directed: give each a direction.",
    )
    require(
        graph.space.bipartite or not listing.bipartite,
        f"{label} has two kinds of node, and the run has one: list the links as pairs of names.",
    )
    amounts = []
    if graph.weights is not None:
        amounts.append("weight")
    if graph.history is not None:
        amounts.append("time")
    return read_later_rows(listing, layout, amounts, settings)


def _spelled_as_known(column: Coded, known: pd.Index) -> Coded:
    """Undo the apostrophe that our CSV files put before a formula, and 1.0 for the node 1."""
    names = column.names
    unquoted = names.str.removeprefix("'")
    is_quoted = (positions(names, known) < 0) & (positions(unquoted, known) >= 0)
    names = names.where(~is_quoted, unquoted)
    if (positions(names, known) < 0).all():
        names = without_decimals(names)
    return column.renamed(names)


def _refuse_wrong_sides(rows: LaterRows, ends: tuple[Coded, Coded], sides: list[pd.Index]) -> None:
    """Where the two sides share no name, a name on the wrong one is a mistake and no new node."""
    for own, other in ((0, 1), (1, 0)):
        codes, names = ends[own]
        is_misplaced = (positions(names, sides[own]) < 0) & (positions(names, sides[other]) >= 0)
        if is_misplaced.any() and (positions(sides[0], sides[1]) < 0).all():
            problem = (
                f"is a {SIDES[other]} node, and stands among the {SIDES[own]}s: "
                "each link goes from a source to a target"
            )
            rows.table.refuse(is_misplaced[codes], rows.roles[SIDES[own]], problem)


def _warn_if_unconnected(rows: LaterRows, named: list[pd.Index], sides: list[pd.Index]) -> None:
    if all((positions(given, known) < 0).all() for given, known in zip(named, sides, strict=True)):
        warnings.warn(
            f"{rows.table.label} names no node of this run, whose nodes have names such as "
            f"'{sides[0][0]}': check that it is the right file.",
            LPBenchWarning,
            stacklevel=_CALLER,
        )


def _check_takes_new_nodes(model: LinkPredictor, rows: LaterRows, unknown: pd.Index) -> None:
    if reason := model.why_not_new_nodes():
        raise LPBenchError(
            f"{rows.table.label} names the new node '{unknown[0]}', which this model cannot score, "
            f"as {reason}: keep to known nodes, or train a model such as ranker."
        )


def _weights(dataset: Dataset, rows: LaterRows, pairs: Tensor) -> Tensor | None:
    """[R] what each row adds to its link's weight, if the graph has weights."""
    graph = dataset.graph
    if graph.weights is None:
        return None
    if rows.weights is None:
        known = graph.weights
        if graph.history is not None and graph.history.weights is not None:
            known = graph.history.weights
        usual = known.median()
        warnings.warn(
            f"{rows.table.label} has no weights, so each row gets the run's median, {usual:g}.",
            LPBenchWarning,
            stacklevel=_CALLER,
        )
        return usual.expand(pairs.shape[1])
    weights = torch.tensor(rows.weights)
    was_mirrored = dataset.layout is not None and dataset.layout.mirrored
    if was_mirrored and is_mirrored(graph.num_nodes, pairs, weights):
        return weights / 2
    return weights


def _times(graph: Graph, rows: LaterRows) -> Tensor | None:
    """[R] times, if the graph has a history. Rows without one come just after its last row."""
    if graph.history is None:
        return None
    latest = graph.history.times[-1]
    if rows.times is None:
        just_after = latest + 1
        if latest.is_floating_point():
            just_after = latest.nextafter(latest.new_tensor(torch.inf))
        return just_after.expand(len(rows.table))
    if clash := unit_clash(rows.times, float(latest)):
        is_other, unit = clash
        problem = f"is not in {unit}, as the run's times are: write all times in one way"
        rows.table.refuse(is_other, rows.roles["time"], problem)
    return torch.tensor(rows.times)
