"""Summaries: one small file for each cell of a table, from which the table can be made again.

A summary holds the setting that is best on validation, with its seeds' scores, its code version
and its command. Unlike a run folder it names no folder of this machine, so it can be committed.
"""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from lp_bench.errors import LPBenchError
from lp_bench.reports.candidates import Candidate, gather, graph_name, model_name
from lp_bench.reports.commands import rerun_command
from lp_bench.reports.notes import Note, Topic
from lp_bench.reports.placeholders import with_placeholders
from lp_bench.reports.selection import Budget, Choice, choose, settings_of
from lp_bench.runs.output.result import Result, Run, own_seconds
from lp_bench.storage.formats import Format
from lp_bench.storage.writing import atomic

SUMMARY = Format("summary", 1)

Summary = dict[str, Any]

#: What a summary takes over from result.json as it is.
_COPIED = (
    *("dataset", "split", "model", "protocol", "monitor", "teacher"),
    *("graph", "counts", "code", "finished"),
)
_SETTINGS = ("dataset", "split", "model", "negatives", "sampling", "trainer", "label")
_SCORE_DECIMALS = 6
_SECONDS_DECIMALS = 3


def add_summaries(runs: list[Path], folder: Path) -> list[Note]:
    """Write a summary into `folder` for each cell that has results under `runs`, replacing any.

    Returns:
        A note on everything under `runs` that is in no summary.
    """
    candidates, notes = gather(runs)
    rivals: dict[Path, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        if "_target_" in candidate.config["model"]:  # Not a teacher that came from a run folder.
            rivals[folder / _file_name(candidate)].append(candidate)

    for path, of_cell in rivals.items():
        distinct, repeated = _one_version_of_each_setting(of_cell)
        notes += repeated
        choice = choose(distinct)
        for rival in choice.left_out:
            notes.append(Note(Topic.LEFT_OUT, f"{rival.result.folder} has too few seeds."))
        if path.exists():
            if "measured_beside" in choice.chosen.result:
                continue  # Running one cell again leaves those of its teacher and baselines alone.
            choice = _with_earlier_budget(choice, _read(path))
        _write(path, _summary(choice))
    return notes


def read_summaries(folder: Path) -> list[Choice]:
    """The cell that each summary stands for. Unlike a report's, a row may mix code versions."""
    return [_read(path) for path in sorted(folder.rglob("*.json"))]


def _row_name(result: Result) -> str:
    """The model, or its label. A label that lacks the model's name gets that added."""
    label = result["config"].get("label")
    if not label:
        return model_name(result)
    if re.search(rf"\b{re.escape(result['model'])}\b", label):
        return label
    return f"{result['model']}, {label}"


def _file_name(candidate: Candidate) -> str:
    """A hash of the cell's protocol, column and row keeps names apart that look alike."""
    result = with_placeholders(candidate.result)
    cell = f"{graph_name(result)} {_row_name(result)}"
    words = re.findall("[a-z0-9_]+", cell.lower())
    digest = hashlib.sha256(f"{candidate.protocol} {cell}".encode()).hexdigest()
    return f"{result['split']}/{'-'.join(words)}-{digest[:6]}.json"


def _one_version_of_each_setting(rivals: list[Candidate]) -> tuple[list[Candidate], list[Note]]:
    """Seeds of two code versions are never pooled: the one with the most counts, then the newest."""
    kept: dict[str, Candidate] = {}
    notes = []
    by_merit = sorted(rivals, key=lambda rival: (len(rival.runs), rival.result["finished"]))
    for rival in reversed(by_merit):
        setting = json.dumps(settings_of(rival), sort_keys=True)
        winner = kept.setdefault(setting, rival)
        if winner is not rival and "measured_beside" not in rival.result:
            reason = f"{rival.result.folder}, since {winner.result.folder} has the same settings."
            notes.append(Note(Topic.LEFT_OUT, reason))
    return list(kept.values()), notes


def _with_earlier_budget(choice: Choice, earlier: Choice) -> Choice:
    """A setting that is merely run again still owes its place to the search that chose it."""
    settings = with_placeholders(choice.chosen.result)["config"]["model"]
    same_setting = earlier.chosen.config["model"].items() <= settings.items()
    if same_setting and choice.budget.settings == 1:
        return replace(choice, budget=earlier.budget)
    return choice


def _summary(choice: Choice) -> Summary:
    result = with_placeholders(choice.chosen.result)
    chosen = replace(choice.chosen, result=result)
    runs = [run for _, run in sorted(chosen.runs.items())]
    metrics = [metric for metric in runs[0]["test"] if chosen.values(metric)]
    return {
        "format": SUMMARY.version,
        **{key: result[key] for key in _COPIED},
        "command": rerun_command(chosen),
        "environment": result.get("environment"),
        "config": {key: result["config"][key] for key in _SETTINGS if key in result["config"]},
        "budget": choice.budget._asdict() | {"seconds": round(choice.budget.seconds)},
        "approximations": chosen.remarks("approximations"),
        "shortlist": chosen.used_shortlists,
        "seeds": [run["seed"] for run in runs],
        "split_hashes": [run["split_hash"] for run in runs],
        "seconds": [round(own_seconds(run), _SECONDS_DECIMALS) for run in runs],
        "valid": {result["monitor"]: _scores(runs, "valid", result["monitor"])},
        "test": {metric: _scores(runs, "test", metric) for metric in metrics},
    }


def _scores(runs: list[Run], stage: str, metric: str) -> list[float]:
    return [round(run[stage][metric], _SCORE_DECIMALS) for run in runs]


def _write(path: Path, summary: Summary) -> None:
    """JSON with one key on each line, which keeps a file short and its changes readable."""
    lines = [f'  "{key}": {json.dumps(value)}' for key, value in summary.items()]
    with atomic(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _read(path: Path) -> Choice:
    try:
        summary = json.loads(path.read_bytes())
        SUMMARY.check(path, summary["format"])
        result = Result(summary, path.parent)
        runs = {seed: _run(summary, index) for index, seed in enumerate(summary["seeds"])}
        sources = dict.fromkeys(runs, result)
        candidate = Candidate(result, _row_name(result), graph_name(result), runs, sources)
        return replace(choose([candidate]), budget=Budget(**summary["budget"]))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise LPBenchError(f"{path} is damaged: restore it, or delete it.") from error


def _run(summary: Summary, index: int) -> Run:
    """One seed's part, in the form that result.json has."""
    return {
        "seed": summary["seeds"][index],
        "split_hash": summary["split_hashes"][index],
        "seconds": {"fit": summary["seconds"][index]},
        "shortlist": summary["shortlist"],
        "valid": {metric: scores[index] for metric, scores in summary["valid"].items()},
        "test": {metric: scores[index] for metric, scores in summary["test"].items()},
    }
