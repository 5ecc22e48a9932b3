"""result.json: what a job measured, and how."""

import json
import math
import statistics
from pathlib import Path
from typing import Any

from lp_bench.errors import LPBenchError, require

RESULT_FORMAT = 1
RESULT_FILE = "result.json"
MODEL_FILE = "model.safetensors"
CURVES_FILE = "curves.csv"
REFIT_FILE = "refit.safetensors"
GRAPH_FILE = "graph.safetensors"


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

    @classmethod
    def read(cls, folder: str | Path) -> "Result":
        folder = Path(folder).expanduser()
        path = folder / RESULT_FILE
        require(
            path.is_file(), f"{folder} has no {RESULT_FILE}: give the folder of a finished run."
        )
        try:
            result = cls(json.loads(path.read_bytes()), folder)
            require(
                result["format"] == RESULT_FORMAT,
                f"{path} has format {result['format']} and this version reads format "
                f"{RESULT_FORMAT}: upgrade lp_bench.",
            )
            if result._is_whole():
                return result
        except (ValueError, KeyError, TypeError, IndexError, AttributeError):
            pass
        raise LPBenchError(f"{path} is damaged: run that job again.")

    def _is_whole(self) -> bool:
        """Whether every part that others read is there, and the summary follows from the runs."""
        runs, config = self["runs"], self["config"]
        texts = [self[key] for key in ("dataset", "split", "model", "monitor", "graph")]
        texts += [run["split_hash"] for run in runs]
        parts = [self["protocol"], config["dataset"], config["model"]]
        return (
            all(isinstance(text, str) for text in texts)
            and all(isinstance(part, dict) for part in parts)
            and all(isinstance(run["seed"], int) for run in runs)
            and math.isfinite(self.valid_score + self.seconds)
            and all(
                math.isclose(spread["mean"], self["summary"][stage][name]["mean"], abs_tol=1e-9)
                for stage, metrics in summarize(runs).items()
                for name, spread in metrics.items()
            )
        )

    @property
    def valid_score(self) -> float:
        """What a search compares: the mean over the seeds of `selection_score`."""
        return statistics.fmean(selection_score(run, self["monitor"]) for run in self["runs"])

    @property
    def seconds(self) -> float:
        return statistics.fmean(sum(run["seconds"].values()) for run in self["runs"])

    @property
    def path(self) -> Path:
        return self.folder / RESULT_FILE

    @property
    def model_path(self) -> Path:
        """The model to deploy: the refitted one, else that of the best seed on validation."""
        require(not self.get("outside"), f"{self.folder} holds scores only: give a trained run.")
        if self["config"]["refit"]:
            return self.folder / REFIT_FILE
        return (
            seed_folder(self.folder, best_run(self["runs"], self["monitor"])["seed"]) / MODEL_FILE
        )

    @property
    def graph_path(self) -> Path:
        return self.folder / GRAPH_FILE


def flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        nested = isinstance(value, dict)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def selection_score(run: dict[str, Any], monitor: str) -> float:
    """The mean over the folds if there are any, else the validation score."""
    return statistics.fmean(run["folds"]) if "folds" in run else run["valid"].get(monitor, 0.0)


def best_run(runs: list[dict[str, Any]], monitor: str) -> dict[str, Any]:
    return max(runs, key=lambda run: run["valid"][monitor])


def seed_folder(folder: Path, seed: int) -> Path:
    return folder / f"seed_{int(seed)}"


def summarize(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """The mean and sample deviation of each metric that every run has."""

    def spread(values: list[float]) -> dict[str, float]:
        deviation = statistics.stdev(values) if len(values) > 1 else 0.0
        return {"mean": statistics.fmean(values), "std": deviation}

    return {
        stage: {
            name: spread([run[stage][name] for run in runs])
            for name in runs[0][stage]
            if all(name in run[stage] for run in runs)
        }
        for stage in ("valid", "test")
    }
