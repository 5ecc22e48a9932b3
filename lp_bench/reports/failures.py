"""The cells that stay empty because their job failed."""

from typing import Any

from lp_bench.reports.candidates import Candidate, Place, source_name
from lp_bench.reports.reading import Failure


def failed_cells(
    failures: list[Failure], candidates: list[Candidate]
) -> dict[str, dict[Place, str]]:
    """The reason for each empty cell, by protocol.

    A failed job has no protocol on record, so it takes that of the results with the same settings
    for the split. If there is none, or more than one, only the report's notes name the failure.
    """
    cells: dict[str, dict[Place, str]] = {}
    for failure in failures:
        same_split = [other for other in candidates if _has_same_split(failure, other)]
        same_graph = [other for other in same_split if _has_same_graph(failure, other)]
        protocols = {other.protocol for other in same_graph or same_split}
        if len(protocols) != 1:
            continue
        protocol = protocols.pop()
        place = (_row(failure, same_split), _column(failure, same_graph))
        filled = {(other.model, other.dataset) for other in same_split}
        if place not in filled:  # Another setting of the model may have run.
            cells.setdefault(protocol, {})[place] = failure.reason
    return cells


def _has_same_split(failure: Failure, candidate: Candidate) -> bool:
    if failure.split != candidate.result["split"]:
        return False
    return _split_settings(failure.config) == _split_settings(candidate.config)


def _split_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Each graph has its own folder of `files`, so all that counts is whether there is one."""
    settings = config.get("split", {})
    return settings | {"files": bool(settings.get("files"))}


def _has_same_graph(failure: Failure, candidate: Candidate) -> bool:
    if failure.dataset != candidate.result["dataset"]:
        return False
    return failure.config["dataset"] == candidate.config["dataset"]


def _row(failure: Failure, candidates: list[Candidate]) -> str:
    """The row that the job's result would have had."""
    label = failure.config.get("label")
    if not label:
        return failure.model
    labelled = [other for other in candidates if other.config.get("label") == label]
    if any(other.result["model"] != failure.model for other in labelled):
        return f"{label} ({failure.model})"
    return label


def _column(failure: Failure, same_graph: list[Candidate]) -> str:
    if same_graph:
        return same_graph[0].dataset
    source = failure.config["dataset"]
    return source_name(failure.dataset, source, bool(source.get("directed")))
