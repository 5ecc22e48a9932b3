"""Reading node features: those of the graph's nodes, and those of new nodes later."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from lp_bench.data.files import words
from lp_bench.data.files.frames import is_frame
from lp_bench.data.files.headers import TOTAL, Clues
from lp_bench.data.files.layouts import (
    ArraySource,
    FeatureSource,
    Preparation,
    RowSource,
    TableSource,
)
from lp_bench.data.files.naming import positions, shared, without_decimals
from lp_bench.data.files.opening import ending, is_path
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.reading import NUMPY, has_index, read_table
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table
from lp_bench.errors import require

_INSPECTED_COLUMNS = 50


def _is_array(source: Any) -> bool:
    return ending(Path(source)) in NUMPY if is_path(source) else not is_frame(source)


def read_features(
    source: Any, known: pd.Index, end_titles: Collection[str], settings: Settings
) -> FeatureSource:
    """`known` are the nodes of the edge list, and `end_titles` head its two columns of them."""
    if _is_array(source):
        return ArraySource(source)
    kinds = settings.columns or {}
    clues = Clues(settings.features_header, "features_header", [settings.node, *kinds], known)
    table = read_table(
        source,
        clues,
        with_index=has_index(source),
        encoding=settings.encoding,
        sheet=settings.features_sheet,
        sheet_setting="features_sheet",
    )
    without_index = table
    if has_index(source) and not table.title(table.width - 1):
        without_index = replace(table, frame=table.frame.iloc[:, :-1])
    if (settings.layout or _layout(without_index)) == "rows":
        return RowSource(without_index, settings.decimal)
    if settings.node is None:
        node = _node_column(table, known, end_titles)
    else:
        node = table.column("dataset.node", settings.node)
    is_index = has_index(source) and node == table.width - 1
    table = _without_totals(table, node, known)
    found = TableSource(table, node, kinds, settings.decimal, settings.dayfirst, is_index)
    found.nodes = _spelled_as_known(found.nodes, known)
    return found


def _layout(table: Table) -> str:
    lists_features = table.width <= 3 and table.named(words.FEATURE) == 1
    return "rows" if lists_features and not table.is_key(0) else "table"


def _spelled_as_known(names: pd.Index, known: pd.Index) -> pd.Index:
    """Names like 1.0 stand for the nodes 1, ..., unless the edge list spells them so too."""
    plain = without_decimals(names)
    return plain if plain.is_unique and shared(names, known).empty else names


def _node_column(table: Table, known: pd.Index, end_titles: Collection[str]) -> int:
    """The column with the title of an end, else the one that names most nodes of the edge list."""
    candidates = {*range(min(table.width, _INSPECTED_COLUMNS)), table.width - 1}
    named_nodes = {
        column: len(shared(_spelled_as_known(table.distinct(column), known), known))
        for column in sorted(candidates)
    }
    most = max(named_nodes.values())
    require(most, f"No column of {table.label} names a node of the edge list: check the file.")
    like_an_end = table.named({words.stem(title) for title in end_titles if title})
    if like_an_end is not None and named_nodes.get(like_an_end) and table.is_key(like_an_end):
        return like_an_end
    best = [column for column, count in named_nodes.items() if count == most]
    if not table.header or all(table.text(column).equals(table.text(best[0])) for column in best):
        return best[0]
    titled = [column for column in best if table.title(column)]
    if table.unit == "line" and len(titled) == 1:
        return titled[0]  # The other one numbers the rows.
    named = table.named(words.NODE)
    if named is not None and named in best:
        return named
    table.ask(
        f"In {table.label}, {table.name(best[0])} and {table.name(best[1])} could both name the nodes",
        [Reading(f"{table.name(i)} names them", {"node": table.key(i)}) for i in best[:4]],
    )


def _without_totals(table: Table, node: int, known: pd.Index) -> Table:
    """A row that says Total, and names no node of the edge list, sums up the others."""
    says_total = table.text(node).str.fullmatch(TOTAL) | table.text(0).str.fullmatch(TOTAL)
    is_total = says_total.to_numpy(bool) & (positions(table.text(node), known) < 0)
    if not is_total.any():
        return table
    table.notes.append("a row of totals skipped")
    return table.keep(~is_total)


def read_new_nodes(
    source: Any,
    preparation: Preparation,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    **reading: Any,
) -> FeatureSource:
    """Features in the layout that a run was trained on. `reading` goes to `read_table`."""
    if _is_array(source):
        require(
            preparation["layout"] == "array", "new_nodes must be a table like that of training."
        )
        found = ArraySource(source)
        found.nodes = "new_" + found.nodes
        return found
    node = preparation.get("node", 1)
    titles = [column["name"] for column in preparation.get("columns", [])]
    if header is None and preparation["layout"] == "table":
        header = isinstance(node, str) or any(titles)
    decimal = decimal or preparation.get("decimal")
    dayfirst = preparation.get("dayfirst") if dayfirst is None else dayfirst
    is_index = preparation.get("indexed", False) and has_index(source)
    clues = Clues(header, "header", [node, *titles])
    table = read_table(source, clues, with_index=is_index, prefix="", **reading)
    if preparation["layout"] == "rows":
        return RowSource(table, decimal)
    place = table.width - 1 if is_index else table.column("the header", node)
    return TableSource(table, place, {}, decimal, dayfirst)
