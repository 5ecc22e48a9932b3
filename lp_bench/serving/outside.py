"""Scores from a model outside lp_bench, evaluated on a saved split into an ordinary result."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from lp_bench.data.files.tables import Table
from lp_bench.data.files.values import numbers
from lp_bench.data.saving import load_dataset
from lp_bench.errors import LPBenchError, require
from lp_bench.graph.stage import Stage
from lp_bench.metrics.lists import is_list_metric
from lp_bench.runs.output.exchange import SPLIT_FILE, STAGES, load_split
from lp_bench.runs.output.result import RESULT_FILE, Result, seed_folder, summarize
from lp_bench.runs.training.evaluation import evaluate
from lp_bench.serving.names import Names
from lp_bench.storage.writing import write_json


def evaluate_scores(base: Result, source: str, name: str, out: Path) -> Result:
    """Evaluate the scores in `source` on the splits of `base`, and save the result in `out`.

    `source` has the columns source, target and score, and maybe seed and stage.
    """
    require(
        not (out / RESULT_FILE).exists() or Result.read(out).get("outside"),
        f"{out} holds a trained run, which this would replace: choose another out=.",
    )
    dataset = load_dataset(base.graph_path)
    names = Names.of(dataset)
    rows = _read_scores(names.table(source, "scores"), names, [run["seed"] for run in base["runs"]])
    wanted = dict.fromkeys([*base["config"]["metrics"], base["monitor"]])
    metrics = [metric for metric in wanted if not is_list_metric(metric)]

    runs = []
    for run in base["runs"]:
        seed = run["seed"]
        folder = seed_folder(base.folder, seed)
        require(
            (folder / SPLIT_FILE).exists(),
            f"{base.folder} has no saved split: train with save=[split].",
        )
        seed_rows = _rows_for(rows, "seed", str(seed))
        if seed_rows.empty:
            continue
        record = {"seed": seed, "split_hash": run["split_hash"], "epochs": 0, "seconds": {}}
        for stage_name, stage in load_split(folder, dataset.graph).items():
            scores = _scores_of(stage, _rows_for(seed_rows, "stage", stage_name), names)
            if stage_name == "valid" and np.isnan(scores[: stage.positives.shape[1]]).any():
                record["valid"] = {}  # Validation scores are optional.
                continue
            _refuse_gaps(scores, stage, names, f"{source} (seed {seed})", stage_name)
            record[stage_name] = evaluate(stage, torch.tensor(scores), metrics)
        runs.append(record)

    write_json(out / RESULT_FILE, _content(base, source, name, runs))
    return Result.read(out)


def _read_scores(table: Table, names: Names, seeds: list[int]) -> pd.DataFrame:
    """The columns key and score, and seed and stage if the file has them."""
    score_column = table.column("the header", "score" if table.header else 3)
    keys = names.space.keys(names.pairs(table))
    rows = pd.DataFrame({"key": keys.numpy(), "score": numbers(table, score_column, None)})
    for title, options in {"seed": list(map(str, seeds)), "stage": STAGES}.items():
        column = table.named([title])
        if column is not None:
            rows[title] = table.text(column).str.lower().to_numpy()
            table.refuse(~rows[title].isin(options), column, f"is not one of {', '.join(options)}")
    require(
        "seed" in rows or len(seeds) == 1,
        f"The run has several seeds: add a seed column to {table.label}.",
    )
    is_repeat = rows.duplicated()
    is_clash = rows.duplicated(rows.columns.drop("score")) & ~is_repeat
    table.refuse(
        is_clash, score_column, "is this pair's second score: keep one, or add a stage column"
    )
    return rows[~is_repeat]


def _rows_for(rows: pd.DataFrame, column: str, value: str) -> pd.DataFrame:
    """Without the column, every row counts for every value."""
    return rows[rows[column] == value] if column in rows else rows


def _scores_of(stage: Stage, rows: pd.DataFrame, names: Names) -> np.ndarray:
    """[P] The score of each of the stage's pairs, or NaN."""
    keys = names.space.keys(stage.pairs).numpy()
    return rows.set_index("key")["score"].reindex(keys).to_numpy()


def _refuse_gaps(
    scores: np.ndarray, stage: Stage, names: Names, label: str, stage_name: str
) -> None:
    gaps = np.flatnonzero(np.isnan(scores))
    if gaps.size:
        example = ", ".join(names.all.take(stage.pairs[:, gaps[0]].numpy()))
        raise LPBenchError(
            f"{label} has no score for {gaps.size:,} {stage_name} pairs, such as ({example}): "
            f"score every row of {stage_name}.csv."
        )


def _content(base: Result, source: str, name: str, runs: list[dict[str, Any]]) -> dict[str, Any]:
    """A result that shares the dataset and the protocol of `base`."""
    shared = ("format", "dataset", "split", "protocol", "monitor", "graph")
    config = {key: base["config"][key] for key in ("dataset", "split", "metrics")}
    return {key: base[key] for key in shared} | {
        "model": name,
        "outside": True,
        "config": config | {"model": {"scores": source}},
        "environment": {},
        "runs": runs,
        "summary": summarize(runs),
    }
