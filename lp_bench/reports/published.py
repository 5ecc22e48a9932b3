"""Published figures, and the results that they may stand beside."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lp_bench.reports.candidates import Candidate, is_directed

PAPER = '"Link Prediction with Untrained Message Passing Layers" (Qarkaxhija, Wegner and Scholtes)'

# The paper's E-coli graph has 15,660 edges, and the public file has 14,660.
_OTHER_GRAPH_IN_PAPER = ("ecoli",)

DIRLINKBENCH = "DirLinkBench (He and others, 2025)"
_DIRLINKBENCH_BEST = {"cora_ml": 90.37, "photo": 69.16, "computers": 53.79}
_DIRLINKBENCH_PROTOCOL = {"valid": 0.05, "test": 0.15, "valid_edges_at_test": False}


class Published(NamedTuple):
    """A figure from a numbered table of `PAPER`."""

    table: int
    percent: float


def published(candidate: Candidate, metric: str) -> Published | None:
    """The paper's figure for the same model, graph and protocol, if it has one."""
    result = candidate.result
    # The column has another name if it holds a sample, directions, a user's file or one of two
    # versions.
    is_the_benchmark = candidate.dataset == result["dataset"]
    if not is_the_benchmark or result["dataset"] in _OTHER_GRAPH_IN_PAPER or result.get("outside"):
        return None

    # The paper's variants, such as "ncnc sage", are labels that start with the model's name.
    name = str(candidate.config.get("label") or result["model"])
    if name.partition(" ")[0] != result["model"]:
        return None

    for table in _tables_with_the_protocol(candidate):
        percent = _figures().get((table, result["dataset"], name, metric))
        if percent is not None:
            return Published(table, percent)
    return None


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
        return [11, 12]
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
        return [10]
    return [1, 4]


@cache
def _figures() -> dict[tuple[int, str, str, str], float]:
    """Percentages by table, dataset, model and metric."""
    figures = {}
    with Path(__file__).with_name("published.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            key = (int(row["table"]), row["dataset"], row["model"], row["metric"])
            figures[key] = float(row["mean"])
    return figures
