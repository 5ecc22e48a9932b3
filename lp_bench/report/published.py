"""Figures from "Link Prediction with Untrained Message Passing Layers" (Qarkaxhija, Wegner and
Scholtes), and the protocols that they belong to."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lp_bench.report.candidates import Candidate


class Published(NamedTuple):
    table: int
    percent: float


@cache
def _figures() -> dict[tuple[int, str, str, str], float]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {
        (int(r["table"]), r["dataset"], r["model"], r["metric"]): float(r["mean"]) for r in rows
    }


def _tables(candidate: Candidate) -> tuple[int, ...]:
    split, protocol = candidate.result["split"], candidate.result["protocol"]
    used = protocol.get("valid_edges_at_test")
    if split == "ogb":
        return (5,)
    if split == "heart":
        return (
            (11, 12)
            if protocol["negatives"] in (500, "files") and protocol.get("zeros") != "unranked"
            else ()
        )
    fractions = (protocol.get("valid"), protocol.get("test")) if split == "random" else None
    if fractions == (0.05, 0.1) and used:
        return (2,)
    # The paper's NCNC rows come from that method's own code, which leaves validation edges unused.
    if fractions == (0.1, 0.2) and used != ("completion" in candidate.config["model"]):
        return (10,) if candidate.config.get("trainer", {}).get("max_epochs") == 100 else (1, 4)
    return ()


def published(candidate: Candidate, metric: str) -> Published | None:
    for table in () if candidate.result.get("outside") else _tables(candidate):
        if (key := (table, candidate.dataset, candidate.model, metric)) in _figures():
            return Published(table, _figures()[key])
    return None
