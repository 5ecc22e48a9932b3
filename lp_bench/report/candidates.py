"""Results, merged into one candidate per model, setting, graph and protocol."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lp_bench.errors import LPBenchError, require
from lp_bench.runs.output.result import RESULT_FILE, Result, flattened, seed_folder, selection_score


@dataclass
class Candidate:
    """Results that differ only in their seeds. A seed is never a setting to choose."""

    result: Result
    dataset: str = ""
    runs: dict[int, dict[str, Any]] = field(default_factory=dict)
    folders: dict[int, Path] = field(default_factory=dict)

    @property
    def config(self) -> dict[str, Any]:
        return self.result["config"]

    @property
    def protocol(self) -> str:
        """Results share a table only if this is the same."""
        settings = self.result["protocol"].items()
        words = (f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in sorted(settings))
        return f"{self.result['split']} ({', '.join(words)})"

    @property
    def model(self) -> str:
        name, teacher = self.result["model"], self.config.get("teacher", "teacher")
        taught = "teacher" in self.result.get("beside", {}) and teacher != "teacher"
        return str(
            self.config.get("label") or (f"{name} from {Path(teacher).name}" if taught else name)
        )

    @property
    def settings(self) -> dict[str, Any]:
        return flattened({k: v for k, v in self.config["model"].items() if k != "_target_"})

    @property
    def seconds(self) -> float:
        return statistics.fmean(sum(run["seconds"].values()) for run in self.runs.values())

    def values(self, metric: str) -> list[float]:
        """The test values, or none unless every run has one."""
        found = [run["test"].get(metric) for run in self.runs.values()]
        return [] if None in found else found


def gather(folders: list[Path]) -> tuple[list[Candidate], list[str]]:
    """The candidates under these folders, and a message for each file that could not be read."""
    results, problems = [], []
    for folder in folders:
        require(folder.is_dir(), f"There is no folder {folder}: check runs=.")
        for path in sorted(folder.rglob(RESULT_FILE)):
            try:
                if not path.parent.name.startswith(".partial-"):
                    results.append(Result.read(path.parent))
            except LPBenchError as error:
                problems.append(str(error))
    own = {_cell(result) for result in results}
    results += [other for result in results for other in _beside(result) if _cell(other) not in own]
    merged: dict[str, Candidate] = {}
    for result in results:
        config = result["config"]
        chosen = [config.get(key) for key in ("model", "trainer", "teacher", "label", "folds")]
        chosen.append(result.get("companions", {}).get(config.get("teacher")))
        candidate = merged.setdefault(
            _cell(result) + json.dumps(chosen, sort_keys=True), Candidate(result)
        )
        for run in result["runs"]:
            first = candidate.runs.setdefault(run["seed"], run)
            if first["split_hash"] == run["split_hash"]:
                first["test"] = run["test"] | first["test"]
            candidate.folders.setdefault(run["seed"], seed_folder(result.folder, run["seed"]))
    _name_graphs(list(merged.values()))
    return list(merged.values()), problems


def _cell(result: Result) -> str:
    return json.dumps(
        [_graph(result), result["split"], result["protocol"], result["model"]], sort_keys=True
    )


def _beside(result: Result) -> Iterator[Result]:
    """The teacher and the baselines that a job measured. They stand in until they have their own."""
    for name, part in result.get("beside", {}).items():
        runs = [
            {"split_hash": own["split_hash"], "seconds": {}} | run
            for own, run in zip(result["runs"], part["runs"], strict=True)
        ]
        config = {"dataset": result["config"]["dataset"], "model": {}}
        model = Path(result["config"]["teacher"]).name if name == "teacher" else name
        content = part | {"model": model, "config": config, "runs": runs, "beside": {}}
        yield Result(result | content, result.folder / "beside")


def _graph(result: Result) -> tuple[str, str]:
    source = result["config"]["dataset"]
    name = (
        Path(source["edges"]).name
        if result["dataset"] == "file"
        else source.get("cls", result["dataset"])
    )
    return name + (f" sample of {source['sample']}" if source.get("sample") else ""), result[
        "graph"
    ]


def _name_graphs(candidates: list[Candidate]) -> None:
    """Different graphs under one name get their fingerprints added."""
    versions = defaultdict(set)
    for name, fingerprint in (_graph(candidate.result) for candidate in candidates):
        versions[name].add(fingerprint)
    for candidate in candidates:
        name, fingerprint = _graph(candidate.result)
        candidate.dataset = name if len(versions[name]) == 1 else f"{name} {fingerprint[:6]}"


def best_on_validation(candidates: list[Candidate]) -> Candidate:
    """Compares like with like: one metric, folds only if all have them, and shared seeds if any."""
    monitors = {candidate.result["monitor"] for candidate in candidates}
    mixed = len(monitors) > 1
    monitor = "auc" if mixed else monitors.pop()
    shared = set.intersection(*(set(candidate.runs) for candidate in candidates))
    folds = {candidate.config.get("folds") for candidate in candidates}

    def score(candidate: Candidate) -> float:
        runs = [candidate.runs[seed] for seed in shared or candidate.runs]
        if len(folds) > 1 or mixed:
            runs = [{"valid": run["valid"]} for run in runs]
        return statistics.fmean(selection_score(run, monitor) for run in runs)

    return max(candidates, key=score)
