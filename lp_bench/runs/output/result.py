"""result.json: what a job measured, and how."""

import json
import math
import statistics
from pathlib import Path
from typing import Any

from lp_bench.errors import LPBenchError, require
from lp_bench.markup import bullets, element, table
from lp_bench.runs.output.result_formats import STEPS, StoredResult
from lp_bench.storage.arrays import stated_checksum
from lp_bench.storage.formats import RESULT

RESULT_FILE = "result.json"
MODEL_FILE = "model.safetensors"
CURVES_FILE = "curves.csv"
REFIT_FILE = "refit.safetensors"
GRAPH_FILE = "graph.safetensors"
PAGE_FILE = "run.html"
Run = dict[str, Any]


class Result(dict[str, Any]):
    """The content of result.json. Its keys are also attributes, and `folder` is where it lies."""

    def __init__(self, content: dict[str, Any], folder: Path) -> None:
        super().__init__(content)
        self.folder = folder

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        facts = [f"{self['model']} on {self['dataset']}", f"split={self['split']}"]
        for metric, spread in list(self["summary"]["test"].items())[:1]:
            facts.append(f"test {metric} {percent(spread, len(self['runs']) > 1)}%")
        return f"<Result: {', '.join(facts)}, in {self.folder}>"

    def _repr_html_(self) -> str:
        header, *rows = metric_rows(self)
        parts = [
            element("b", f"{self['model']} on {self['dataset']}, split={self['split']}"),
            table(header, rows),
            bullets([*self["warnings"], *self["approximations"]]),
            element("p", f"Saved in {self.folder}"),
        ]
        return f"<div>{''.join(parts)}</div>"

    @classmethod
    def read(cls, folder: str | Path) -> "Result":
        """The result in a run folder of this or an earlier release, in the present format."""
        folder = Path(folder).expanduser()
        path = folder / RESULT_FILE
        require(
            path.is_file(), f"{folder} has no {RESULT_FILE}: give the folder of a finished run."
        )
        try:
            content = json.loads(path.read_bytes())
            version = RESULT.check(path, content["format"])
            stored = RESULT.migrated(StoredResult(content, path), version, STEPS)
            result = cls(stored.content, folder)
            if result._has_every_part() and result._summary_follows_from_runs():
                return result
        except (ValueError, KeyError, TypeError, IndexError, AttributeError):
            pass
        raise LPBenchError(f"{path} is damaged: run that job again.")

    def _has_every_part(self) -> bool:
        runs = self["runs"]
        texts = [self[key] for key in ("dataset", "split", "model", "monitor", "graph", "finished")]
        texts += [run["split_hash"] for run in runs]
        tables = [self["protocol"], self["config"]["dataset"], self["config"]["model"]]
        tables += [self["beside"], self["code"]]
        return (
            all(isinstance(text, str) for text in texts)
            and all(isinstance(table, dict) for table in tables)
            and all(isinstance(run["seed"], int) for run in runs)
            and math.isfinite(self.valid_score + self.seconds)
        )

    def _summary_follows_from_runs(self) -> bool:
        return all(
            math.isclose(spread["mean"], self["summary"][stage][name]["mean"], abs_tol=1e-9)
            for stage, metrics in summarize(self["runs"]).items()
            for name, spread in metrics.items()
        )

    @property
    def valid_score(self) -> float:
        """What a search compares: the mean over the seeds of `selection_score`."""
        return statistics.fmean(selection_score(run, self["monitor"]) for run in self["runs"])

    @property
    def seconds(self) -> float:
        """The mean time of a seed, without the set-up that any model would need."""
        return statistics.fmean(own_seconds(run) for run in self["runs"])

    @property
    def path(self) -> Path:
        return self.folder / RESULT_FILE

    @property
    def graph_path(self) -> Path:
        return self.own_file(self.folder / GRAPH_FILE)

    @property
    def model_path(self) -> Path:
        """The model to deploy: the refitted one, else that of the best seed on validation."""
        require(not self.get("outside"), f"{self.folder} holds scores only: give a trained run.")
        if self["config"]["refit"]:
            return self.own_file(self.folder / REFIT_FILE)
        return self.seed_model_path(best_run(self["runs"], self["monitor"])["seed"])

    def seed_model_path(self, seed: int) -> Path:
        """The model that was tested with this seed."""
        return self.own_file(seed_folder(self.folder, seed) / MODEL_FILE)

    def own_file(self, path: Path) -> Path:
        """Return the path of a tensor file in the folder, unless another file has taken its place."""
        if self["files"] is not None:
            recorded = self["files"].get(path.relative_to(self.folder).as_posix())
            require(
                stated_checksum(path) == recorded,
                f"{path} belongs to another run than {self.path}: restore it or train again.",
            )
        return path


def metric_rows(result: Result) -> list[list[str]]:
    """A header, then each metric's percentages on validation, on the test and for the other models."""
    columns = {stage: result["summary"][stage] for stage in ("valid", "test")}
    for name, other in result["beside"].items():
        columns[f"{name} test"] = other["summary"]["test"]
    several_seeds = len(result["runs"]) > 1
    rows = [["%", *columns]]
    for metric in columns["test"] | columns["valid"]:
        cells = [percent(column.get(metric), several_seeds) for column in columns.values()]
        rows.append([metric, *cells])
    return rows


def percent(spread: dict[str, float] | None, with_deviation: bool) -> str:
    """An entry of a summary as `94.10 ± 0.40`. A missing one is empty."""
    if spread is None:
        return ""
    mean = f"{100 * spread['mean']:.2f}"
    return f"{mean} ± {100 * spread['std']:.2f}" if with_deviation else mean


def flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def own_seconds(run: Run) -> float:
    """The time to fit and to test. Loading, splitting and a teacher are set-up."""
    return run["seconds"].get("fit", 0.0) + run["seconds"].get("test", 0.0)


def selection_score(run: Run, monitor: str) -> float:
    """The mean over the folds if there are any, else the validation score."""
    if "folds" in run:
        return statistics.fmean(run["folds"])
    return run["valid"].get(monitor, 0.0)


def best_run(runs: list[Run], monitor: str) -> Run:
    """The run with the highest validation score."""
    return max(runs, key=lambda run: run["valid"][monitor])


def seed_folder(folder: Path, seed: int) -> Path:
    return folder / f"seed_{int(seed)}"


def summarize(runs: list[Run]) -> dict[str, Any]:
    """For each stage, the mean and sample deviation of each metric that every run has."""
    summary: dict[str, Any] = {"valid": {}, "test": {}}
    for stage, spreads in summary.items():
        for name in runs[0][stage]:
            values = [run[stage][name] for run in runs if name in run[stage]]
            if len(values) == len(runs):
                deviation = statistics.stdev(values) if len(values) > 1 else 0.0
                spreads[name] = {"mean": statistics.fmean(values), "std": deviation}
    return summary
