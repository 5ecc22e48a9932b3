"""Scores from a model outside lp_bench, evaluated on a saved split into an ordinary result."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from lp_bench import __version__
from lp_bench.data.files.values import numbers
from lp_bench.data.saving import load_dataset
from lp_bench.errors import require
from lp_bench.graph import Graph, Stage
from lp_bench.metrics.lists import is_list_metric
from lp_bench.metrics.ranks import is_pair_metric
from lp_bench.runs.output.exchange import SPLIT_FILE, STAGES, load_split
from lp_bench.runs.output.result import RESULT_FILE, Result, seed_folder, summarize
from lp_bench.runs.training.evaluation import evaluate
from lp_bench.runs.training.sanity import doubts_about
from lp_bench.serving.names import Names
from lp_bench.storage.code import own_digest
from lp_bench.storage.writing import exclusive, write_json


def evaluate_scores(base: Result, source: str, name: str, out: Path) -> Result:
    """Evaluate the file `source` on the splits of the run `base`, and write a result into `out`.

    The file has the columns source, target and score, and maybe seed and stage.
    """
    require(
        not (out / RESULT_FILE).exists() or Result.read(out).get("outside"),
        f"{out} holds a trained run, which this would replace: choose another out=.",
    )
    dataset = load_dataset(base.graph_path)
    scores = OutsideScores(source, Names.of(dataset), dataset.graph, base)
    wanted = dict.fromkeys([*base["config"]["metrics"], base["monitor"]])
    metrics = [metric for metric in wanted if is_pair_metric(metric)]
    runs = []
    warnings = []
    for base_run in base["runs"]:
        seed = base_run["seed"]
        stages = _saved_stages(base, seed, dataset.graph)
        if not scores.covers(seed):
            continue
        run = {"seed": seed, "split_hash": base_run["split_hash"], "epochs": 0, "seconds": {}}
        valid = stages["valid"]
        run["valid"] = {}
        if scores.has_positives(seed, "valid", valid):  # Validation scores are optional.
            run["valid"] = evaluate(valid, scores.of(seed, "valid", valid), metrics)
        test_scores = scores.of(seed, "test", stages["test"])
        run["test"] = evaluate(stages["test"], test_scores, metrics)
        warnings += doubts_about(stages["test"], test_scores)
        runs.append(run)
    record = _record(base, name, source, runs) | {"warnings": list(dict.fromkeys(warnings))}
    with exclusive(out):
        write_json(out / RESULT_FILE, record)
    return Result(record, out)


class OutsideScores:
    """A file's scores, to be looked up by seed, stage and pair."""

    def __init__(self, source: str, names: Names, graph: Graph, base: Result) -> None:
        self.source = source
        self.names = names
        self.space = graph.space
        table = names.table(source, "scores")
        score_column = table.column("the header", "score" if table.header else 3)
        rows = pd.DataFrame({"key": self.space.keys(names.pairs(table)).numpy()})
        seeds = [str(run["seed"]) for run in base["runs"]]
        for column, options in (("seed", seeds), ("stage", STAGES)):
            place = table.named([column])
            if place is not None:
                rows[column] = table.text(place).str.lower().to_numpy()
                problem = f"is not one of {', '.join(options)}"
                table.refuse(~rows[column].isin(options), place, problem)
        require(
            "seed" in rows or len(seeds) == 1,
            f"The run has several seeds: add a seed column to {source}.",
        )
        identifying = list(rows.columns)
        rows["score"] = numbers(table, score_column, None)
        repeated = rows.duplicated()
        conflicting = rows.duplicated(identifying) & ~repeated
        problem = "is this pair's second score: keep one, or add a stage column"
        table.refuse(conflicting, score_column, problem)
        self.rows = rows[~repeated]

    def covers(self, seed: int) -> bool:
        """Whether any row is for this seed."""
        return "seed" not in self.rows or bool((self.rows["seed"] == str(seed)).any())

    def has_positives(self, seed: int, name: str, stage: Stage) -> bool:
        """Whether every positive of the stage has a score."""
        return not np.isnan(self._look_up(seed, name, stage.positives)).any()

    def of(self, seed: int, name: str, stage: Stage) -> torch.Tensor:
        """The scores of `stage.pairs`. A pair without one is an error."""
        scores = self._look_up(seed, name, stage.pairs)
        missing = np.flatnonzero(np.isnan(scores))
        example = self.names.all.take(stage.pairs[:, missing[:1]].flatten().numpy())
        require(
            not len(missing),
            f"{self.source} has no score for {len(missing):,} {name} pairs of seed {seed}, "
            f"such as ({', '.join(example)}): score every row of {name}.csv.",
        )
        return torch.tensor(scores)

    def _look_up(self, seed: int, stage: str, pairs: torch.Tensor) -> np.ndarray:
        """[P] scores, with NaN for a pair that has none."""
        rows = self.rows
        if "seed" in rows:
            rows = rows[rows["seed"] == str(seed)]
        if "stage" in rows:
            rows = rows[rows["stage"] == stage]
        return rows.set_index("key")["score"].reindex(self.space.keys(pairs).numpy()).to_numpy()


def _saved_stages(base: Result, seed: int, graph: Graph) -> dict[str, Stage]:
    path = seed_folder(base.folder, seed) / SPLIT_FILE
    require(path.exists(), f"{base.folder} has no saved split: train with save=[split].")
    return load_split(base.own_file(path).parent, graph)


def _record(base: Result, name: str, source: str, runs: list[dict[str, Any]]) -> dict[str, Any]:
    """A result on the same graph and protocol as `base`, with no model and no other files."""
    shared = ("format", "dataset", "split", "protocol", "graph", "counts")
    config = {key: base["config"][key] for key in ("dataset", "split", "metrics")}
    return {key: base[key] for key in shared} | {
        "model": name,
        "monitor": "auc" if is_list_metric(base["monitor"]) else base["monitor"],
        "outside": True,
        "finished": datetime.now(UTC).isoformat(),
        "config": config | {"model": {"scores": source}},
        "environment": {},
        "code": {"version": __version__, "digest": own_digest()},
        "runs": runs,
        "summary": summarize(runs),
        "approximations": [],
        "notes": [],
        "teacher": None,
        "beside": {},
        "files": {},
    }
