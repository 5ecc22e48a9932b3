"""Results, pooled into one candidate for each model, setting, version of the code, graph and protocol."""

import json
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from lp_bench.reports.notes import Note, Topic
from lp_bench.reports.reading import models_beside, read_results, short_name
from lp_bench.runs.output.result import Result, Run, flattened, own_seconds, seed_folder

# Results are pooled whatever these settings are. The graph's fingerprint and the protocol stand for
# `dataset` and `split`, and the others do not change what a seed's model scores.
_POOLED_OVER = frozenset(
    [
        "dataset",
        "split",
        "seed",
        "runs",
        "metrics",
        "beside",
        "save",
        "refit",
        "page",
        "logger",
        "jobs_per_gpu",
    ]
)
_DEFAULT_TEACHER = "teacher"
#: The models whose usual teacher is another one.
_USUAL_TEACHERS = {"student": "fusion"}
_SHORT_HASH = 6

#: A cell's model and dataset, which are its row and its column.
Place = tuple[str, str]


@dataclass
class Candidate:
    """Results that differ only in their seeds, since a seed is never a setting to choose.

    `result` is the newest of them. `model` and `dataset` are the names of the row and the column
    that the candidate competes for. `runs` and `sources` hold each seed's run and its result.
    """

    result: Result
    model: str = ""
    dataset: str = ""
    runs: dict[int, Run] = field(default_factory=dict)
    sources: dict[int, Result] = field(default_factory=dict)

    @property
    def config(self) -> dict[str, Any]:
        return self.result["config"]

    @property
    def protocol(self) -> str:
        """The split with its settings. Results share a table only if this is the same."""
        settings = dict(sorted(self.result["protocol"].items()))
        return f"{self.result['split']} ({describe_settings(settings)})"

    @property
    def settings(self) -> dict[str, Any]:
        """The model's settings, with nested ones under dotted keys."""
        settings = flattened(self.config["model"])
        settings.pop("_target_", None)
        return settings

    @property
    def code(self) -> str:
        """The version of lp_bench and, where it was recorded, the start of the code's digest."""
        code = self.result["code"]
        if code["digest"] is None:
            return str(code["version"])
        return f"{code['version']} {code['digest'][:_SHORT_HASH]}"

    @property
    def seconds(self) -> float | None:
        """The model's own mean time to fit and test one seed, unless that was not recorded."""
        if not all(run["seconds"] for run in self.runs.values()):
            return None
        return statistics.fmean(own_seconds(run) for run in self.runs.values())

    @property
    def setup_seconds(self) -> float:
        """The time of all seeds together for everything else: loading, splitting and a teacher."""
        return sum(sum(run["seconds"].values()) - own_seconds(run) for run in self.runs.values())

    @property
    def used_shortlists(self) -> bool:
        """Whether some list metric ranked a shortlist in place of all nodes."""
        return any(run.get("shortlist") for run in self.runs.values())

    @property
    def first_seed_folder(self) -> Path | None:
        """Where the lowest seed's files are. A model that was measured beside another has none."""
        seed = min(self.sources)
        source = self.sources[seed]
        if "measured_beside" in source:
            return None
        return seed_folder(source.folder, seed)

    def remarks(self, key: str) -> list[str]:
        """The `warnings` or the `approximations` of all pooled results, each once."""
        sentences = [text for result in self.sources.values() for text in result[key]]
        return list(dict.fromkeys(sentences))

    @property
    def self_chosen(self) -> dict[str, Any]:
        """The unset settings that the model chose itself. Where seeds disagree, each one's value."""
        chosen = [run.get("chosen", {}) for _, run in sorted(self.runs.items())]
        settings = {}
        for key, value in self.settings.items():
            if value is None and all(key in of_seed for of_seed in chosen):
                values = [of_seed[key] for of_seed in chosen]
                agreed = all(other == values[0] for other in values)
                settings[f"model.{key}"] = values[0] if agreed else values
        return settings

    def test_links(self, group: str) -> int | None:
        """The mean number of held-out links in a group of the test stage, if that was recorded."""
        counts = [run.get("pairs", {}).get("test", {}).get(group) for run in self.runs.values()]
        if None in counts:
            return None
        return round(statistics.fmean(count["positives"] for count in counts))

    def values(self, metric: str) -> list[float]:
        """Each seed's test value, or an empty list unless every seed has one."""
        if any(metric not in run["test"] for run in self.runs.values()):
            return []
        return [run["test"][metric] for run in self.runs.values()]


def describe_settings(settings: dict[str, Any]) -> str:
    """Settings in the form `layers=2, decoder=dot`."""
    words = []
    for key, value in settings.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        words.append(f"{key}={text}")
    return ", ".join(words)


def gather(folders: list[Path]) -> tuple[list[Candidate], list[Note]]:
    """The candidates under `folders`, and a note on everything there that is in none of them."""
    results, notes = read_results(folders)

    # A teacher or a baseline stands in for its model until that has a result of its own.
    measured = {_model_and_task(result) for result in results}
    stand_ins = []
    for result in results:
        others, damaged = models_beside(result)
        stand_ins += [other for other in others if _model_and_task(other) not in measured]
        notes += damaged

    pools: dict[str, Candidate] = {}
    for result in sorted(results + stand_ins, key=_finishing_time, reverse=True):
        candidate = pools.setdefault(_pooling_key(result), Candidate(result))
        notes += _add_older_result(candidate, result)

    candidates = sorted(pools.values(), key=lambda candidate: candidate.result.folder)
    _name_columns(candidates)
    _name_rows(candidates)
    return candidates, notes


def _finishing_time(result: Result) -> tuple[datetime, float]:
    """The file's own time decides between results that finished within the same second."""
    return datetime.fromisoformat(result["finished"]), result.path.stat().st_mtime


def _model_and_task(result: Result) -> str:
    task = [graph_name(result), result["graph"], result["split"], result["protocol"]]
    return json.dumps([result["model"], task], sort_keys=True)


def _pooling_key(result: Result) -> str:
    settings = {key: value for key, value in result["config"].items() if key not in _POOLED_OVER}
    teacher = result["teacher"]
    teacher_settings = result.get("companions", {}).get(teacher)
    teacher_entry = result["beside"].get(teacher)
    teacher_code = teacher_entry.get("code") if isinstance(teacher_entry, dict) else None
    parts = [_model_and_task(result), settings, result["code"], teacher_settings, teacher_code]
    return json.dumps(parts, sort_keys=True)


def _add_older_result(candidate: Candidate, result: Result) -> list[Note]:
    """Add the seeds that the candidate lacks, and return notes on those that it has already."""
    replaced_seeds = defaultdict(list)
    for run in result["runs"]:
        seed = run["seed"]
        if seed not in candidate.runs:
            candidate.runs[seed] = run
            candidate.sources[seed] = result
            continue
        candidate.runs[seed] = _with_further_metrics(candidate.runs[seed], run)
        replaced_seeds[candidate.sources[seed].folder].append(seed)

    if "measured_beside" in result:  # Every job of a sweep repeats its baselines.
        return []
    notes = []
    for newer_folder, seeds in replaced_seeds.items():
        reason = f"{describe_seeds(seeds)} of {result.folder}, since {newer_folder} has the same "
        notes.append(Note(Topic.LEFT_OUT, reason + "settings and is newer."))
    return notes


def _with_further_metrics(newer: Run, older: Run) -> Run:
    """The newer run, with the older one's other test metrics if the two agree on all they share."""
    shared = newer["test"].keys() & older["test"].keys()
    agree = all(newer["test"][metric] == older["test"][metric] for metric in shared)
    if newer["split_hash"] != older["split_hash"] or not agree:
        return newer
    shortlist = newer.get("shortlist") or older.get("shortlist")
    return newer | {"test": older["test"] | newer["test"], "shortlist": shortlist}


def describe_seeds(seeds: list[int]) -> str:
    """`seed 3`, or `seeds 0, 1, 2`."""
    noun = "seed" if len(seeds) == 1 else "seeds"
    return f"{noun} {', '.join(map(str, sorted(seeds)))}"


def is_directed(result: Result) -> bool:
    """Whether the graph had direction. A result without counts is from before graphs could."""
    return bool(result["counts"] and result["counts"]["directed"])


def graph_name(result: Result) -> str:
    """The benchmark's name or the file's, with what tells this graph from others of that name."""
    return source_name(result["dataset"], result["config"]["dataset"], is_directed(result))


def source_name(dataset: str, source: dict[str, Any], directed: bool) -> str:
    """Like `graph_name`, from the name of the dataset's YAML file and its settings."""
    name = source.get("cls", dataset)
    if dataset == "file":
        name = Path(source["edges"]).name
    if source.get("sample"):
        name += f" sample of {source['sample']}"
    if directed:
        name += " directed"
    return name


def _name_columns(candidates: list[Candidate]) -> None:
    """A column is named after its graph. Two graphs of one name in a table get their fingerprints."""
    fingerprints = defaultdict(set)
    for candidate in candidates:
        candidate.dataset = graph_name(candidate.result)
        fingerprints[candidate.protocol, candidate.dataset].add(candidate.result["graph"])
    for candidate in candidates:
        if len(fingerprints[candidate.protocol, candidate.dataset]) > 1:
            candidate.dataset += f" {candidate.result['graph'][:_SHORT_HASH]}"


def model_name(result: Result) -> str:
    """The model's name, with its teacher unless that is the usual one."""
    model = result["model"]
    teacher = result["teacher"]
    if teacher is None and model in _USUAL_TEACHERS:
        return f"{model} without a teacher"
    if teacher in (None, _USUAL_TEACHERS.get(model, _DEFAULT_TEACHER)):
        return model
    return f"{model} from {short_name(teacher)}"


def _name_rows(candidates: list[Candidate]) -> None:
    """A row is named by its label or its model, and never holds two models or two versions of one."""
    models = defaultdict(set)
    for candidate in candidates:
        candidate.model = str(candidate.config.get("label") or model_name(candidate.result))
        models[candidate.model].add(model_name(candidate.result))
    for candidate in candidates:
        if candidate.config.get("label") and len(models[candidate.model]) > 1:
            candidate.model += f" ({model_name(candidate.result)})"

    versions = defaultdict(set)
    for candidate in candidates:
        versions[candidate.protocol, candidate.model].add(candidate.code)
    for candidate in candidates:
        if len(versions[candidate.protocol, candidate.model]) > 1:
            candidate.model += f" (code {candidate.code})"
