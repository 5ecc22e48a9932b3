"""Published figures, and the results that they may stand beside."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lp_bench.reports.candidates import Candidate, is_directed

PAPER = '"Link Prediction with Untrained Message Passing Layers" (Qarkaxhija, Wegner and Scholtes)'

# The paper's E-coli graph has 15,660 edges, and the public file has 14,660.
_OTHER_GRAPH_IN_PAPER = ("ecoli",)
_HEART_TESTS_WITH_VALID_EDGES = ("ogbl_collab",)
#: The table whose runs stop after 100 epochs.
SHORT_RUNS_TABLE = 10

DIRLINKBENCH = "DirLinkBench (He and others, 2025)"
_DIRLINKBENCH_BEST = {"cora_ml": 90.37, "photo": 69.16, "computers": 53.79}
_DIRLINKBENCH_PROTOCOL = {"valid": 0.05, "test": 0.15, "valid_edges_at_test": False}


class Published(NamedTuple):
    """A figure from a numbered table of `PAPER`. Untrained models on a fixed split have no `std`."""

    table: int
    percent: float
    std: float | None


def published(candidate: Candidate, metric: str) -> Published | None:
    """The paper's figure for the same model, graph and protocol, if it has one."""
    result = candidate.result
    # The column has another name if it holds a sample, directions, a user's file or one of two
    # versions.
    is_the_benchmark = candidate.dataset == result["dataset"]
    if not is_the_benchmark or result["dataset"] in _OTHER_GRAPH_IN_PAPER or result.get("outside"):
        return None

    for table in _tables_with_the_protocol(candidate):
        figure = _figures().get((table, result["dataset"], _row_in(table, candidate), metric))
        if figure is not None:
            return figure
    return None


def published_column(table: int, dataset: str, metric: str) -> dict[str, Published]:
    """Every model's figure in one column of a table."""
    column = {}
    for (of_table, of_dataset, model, of_metric), figure in _figures().items():
        if (of_table, of_dataset, of_metric) == (table, dataset, metric):
            column[model] = figure
    return column


def _row_in(table: int, candidate: Candidate) -> str:
    """The paper's variants, such as `ncnc sage`, are labels that start with the model's name."""
    model = candidate.result["model"]
    label = candidate.config.get("label")
    # The short runs share their protocol with the full ones, so they need a label of their own.
    if not label or table == SHORT_RUNS_TABLE:
        return model
    if str(label).partition(" ")[0] != model:
        return ""
    return str(label)


def best_published(candidate: Candidate, metric: str) -> float | None:
    """The best percentage of any model in `DIRLINKBENCH`, for that graph under that protocol."""
    result = candidate.result
    if metric != "hits@100" or result["split"] != "connected" or not is_directed(result):
        return None
    protocol = {key: result["protocol"][key] for key in _DIRLINKBENCH_PROTOCOL}
    if protocol != _DIRLINKBENCH_PROTOCOL or candidate.config["dataset"].get("sample"):
        return None
    return _DIRLINKBENCH_BEST.get(result["dataset"])


def _tables_with_the_protocol(candidate: Candidate) -> list[int]:
    split = candidate.result["split"]
    protocol = candidate.result["protocol"]
    if split == "ogb":
        return [5]
    if split == "heart" and protocol["negatives"] == "files":  # Generated negatives are harder.
        heart_uses_valid_edges = candidate.result["dataset"] in _HEART_TESTS_WITH_VALID_EDGES
        uses_valid_edges = bool(protocol.get("valid_edges_at_test"))
        return [11, 12] if uses_valid_edges == heart_uses_valid_edges else []
    if split != "random":
        return []

    fractions = (protocol["valid"], protocol["test"])
    uses_valid_edges = protocol["valid_edges_at_test"]
    if fractions == (0.05, 0.1) and uses_valid_edges:
        return [2]

    # The paper's NCNC rows come from that method's own code, which leaves validation edges unused.
    paper_uses_valid_edges = "completion" not in candidate.config["model"]
    if fractions != (0.1, 0.2) or uses_valid_edges != paper_uses_valid_edges:
        return []
    if candidate.config.get("trainer", {}).get("max_epochs") == 100:
        return [SHORT_RUNS_TABLE]
    return [1, 4]


@cache
def _figures() -> dict[tuple[int, str, str, str], Published]:
    """The figures by table, dataset, model and metric."""
    figures = {}
    with Path(__file__).with_name("published.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            key = (int(row["table"]), row["dataset"], row["model"], row["metric"])
            std = float(row["std"]) if row["std"] else None
            figures[key] = Published(int(row["table"]), float(row["mean"]), std)
    return figures
