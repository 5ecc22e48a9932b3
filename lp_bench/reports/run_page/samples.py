"""A few nodes' lists with their reasons, as `predict` gives them."""

import warnings
from typing import Any

import pandas as pd
import torch

from lp_bench.errors import LPBenchWarning
from lp_bench.markup import bullets, element, header_row
from lp_bench.reports.glossary import LIST_COLUMNS, TERMS
from lp_bench.runs.output.result import Result
from lp_bench.serving.predictor import Predictor, load

_LIST_LENGTH = 5
#: Where the sample nodes stand among the linked sources, from the fewest links to the most.
_DEGREE_QUANTILES = (0.25, 0.5, 0.9)
_TITLE_COLUMNS = ("title", "name", "label")


def sample_lists(result: Result, device: str) -> list[str]:
    """HTML elements with the lists of three nodes."""
    predictor = load(result, device)
    degrees = _sample_nodes(predictor)
    title = _title_column(predictor)
    with warnings.catch_warnings(action="ignore", category=LPBenchWarning):  # The page lists them.
        show = [] if title is None else [title]
        lists = predictor.top_k(list(degrees), _LIST_LENGTH, explain=True, show=show)
    if lists.empty:
        return [element("p", "The sample nodes have no new link left to offer.")]

    if title is not None:
        lists["via"] = list(map(_titles_or_names, lists[f"via_{title}"], lists["via"]))
    meanings = [f"{key}: {text}" for key, text in LIST_COLUMNS.items() if _has_values(lists, key)]
    parts = [element("p", TERMS["samples"]), bullets(meanings, "terms")]
    for source, links in degrees.items():
        parts += _one_list(lists[lists["source"] == source], links, title)
    return [*parts, bullets(lists.attrs["approximations"], "notes")]


def _sample_nodes(predictor: Predictor) -> dict[str, int]:
    """The name and the number of links of each sample node. No score has a say in the choice."""
    graph = predictor.graph
    degrees = graph.out_degrees[: graph.space.sources.stop]
    in_order = torch.argsort(degrees, stable=True)
    linked = in_order[degrees[in_order] > 0]
    nodes = [int(linked[int(quantile * len(linked))]) for quantile in _DEGREE_QUANTILES]
    return {predictor.names.all[node]: int(degrees[node]) for node in nodes}


def _title_column(predictor: Predictor) -> str | None:
    """The column of the node table that says what to call a node, if one plainly does."""
    columns = predictor.dataset.node_columns
    if columns is None:
        return None
    by_lower_name = {str(column).lower(): column for column in columns}
    return next((by_lower_name[name] for name in _TITLE_COLUMNS if name in by_lower_name), None)


def _titles_or_names(titles: str, names: str) -> str:
    """The titles of a suggestion's `via` nodes, unless none of them has one."""
    return titles if titles.strip("; ") else names


def _has_values(lists: pd.DataFrame, column: str) -> bool:
    return column in lists and any(_text(value) for value in lists[column])


def _one_list(offers: pd.DataFrame, links: int, title: str | None) -> list[str]:
    if offers.empty:
        return []
    figures = [column for column in ("score", "probability") if column in offers]
    source = _called(offers.iloc[0], "source", title)
    noun = "link" if links == 1 else "links"
    return [
        element("h3", f"For {source}, with {links:,} known {noun}"),
        f'<table class="lists">{header_row(["suggestion", *figures])}',
        *(_row(offer, title) for _, offer in offers.iterrows()),
        "</table>",
    ]


def _row(offer: pd.Series, title: str | None) -> str:
    """The reasons stand under the suggestion, as columns of their own would not fit on a phone."""
    suggestion = element("span", _called(offer, "target", title))
    for column in ("via", "why"):
        if _text(offer.get(column)):
            suggestion += element("small", f"{column}: {offer[column]}")
    figures = element("td", f"{offer['score']:.3g}")
    if "probability" in offer:
        figures += element("td", f"{100 * offer['probability']:.3g}%")
    return f"<tr><th>{suggestion}</th>{figures}</tr>"


def _called(offer: pd.Series, end: str, title: str | None) -> str:
    """An end of an offered link by its title and its name, as in `Star Wars (50)`."""
    own_title = "" if title is None else _text(offer.get(f"{end}_{title}"))
    return f"{own_title} ({offer[end]})" if own_title else offer[end]


def _text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)
