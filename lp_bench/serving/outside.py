"""Scores from a model outside lp_bench, evaluated on a saved split into an ordinary result."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from lp_bench.data.files.values import numbers
from lp_bench.data.saving import load_dataset
from lp_bench.errors import require
from lp_bench.graph.kernels.pairs import pair_keys
from lp_bench.metrics.lists import is_list_metric
from lp_bench.runs.output.exchange import SPLIT_FILE, STAGES, load_split
from lp_bench.runs.output.result import RESULT_FILE, Result, seed_folder, summarize
from lp_bench.runs.training.evaluation import evaluate
from lp_bench.serving.names import Names
from lp_bench.storage.writing import write_json


def evaluate_scores(base: Result, source: str, name: str, out: Path) -> Result:
    """`source` has the columns source, target and score, and maybe seed and stage."""
    require(
        not (out / RESULT_FILE).exists() or Result.read(out).get("outside"),
        f"{out} holds a trained run, which this would replace: choose another out=.",
    )
    dataset = load_dataset(base.graph_path)
    graph, names = dataset.graph, Names.of(dataset)
    table = names.table(source, "scores")
    rows = pd.DataFrame({"key": pair_keys(names.pairs(table), graph.num_nodes).numpy()})
    score_column = table.column("the header", "score" if table.header else 3)
    rows["score"] = numbers(table, score_column, None)
    seeds = [run["seed"] for run in base["runs"]]
    for column, options in (("seed", list(map(str, seeds))), ("stage", STAGES)):
        if (place := table.named([column])) is not None:
            rows[column] = table.text(place).str.lower().to_numpy()
            table.refuse(~rows[column].isin(options), place, f"is not one of {', '.join(options)}")
    require(
        "seed" in rows or len(seeds) == 1,
        f"The run has several seeds: add a seed column to {source}.",
    )
    rows = rows.drop_duplicates()
    clash = np.zeros(len(table.frame), dtype=bool)
    clash[rows.index] = rows.duplicated(rows.columns.drop("score"))
    table.refuse(
        clash, score_column, "is this pair's second score: keep one, or add a stage column"
    )
    metrics = [
        m
        for m in dict.fromkeys([*base["config"]["metrics"], base["monitor"]])
        if not is_list_metric(m)
    ]
    runs: list[dict[str, Any]] = []
    for run in base["runs"]:
        folder = seed_folder(base.folder, run["seed"])
        require(
            (folder / SPLIT_FILE).exists(),
            f"{base.folder} has no saved split: train with save=[split].",
        )
        own = rows[rows["seed"] == str(run["seed"])] if "seed" in rows else rows
        if own.empty:
            continue
        runs.append(
            {"seed": run["seed"], "split_hash": run["split_hash"], "epochs": 0, "seconds": {}}
        )
        for stage_name, stage in load_split(folder, graph).items():
            given = own[own["stage"] == stage_name] if "stage" in own else own
            place = pd.Index(given["key"]).get_indexer(
                pair_keys(stage.pairs, graph.num_nodes).numpy()
            )
            if stage_name == "valid" and (place[: stage.positives.shape[1]] < 0).any():
                runs[-1]["valid"] = {}
                continue
            missing = names.all.take(
                stage.pairs[:, np.flatnonzero(place < 0)[:1]].flatten().numpy()
            )
            require(
                not len(missing),
                f"{source} has no score for {(place < 0).sum():,} {stage_name} pairs of seed "
                f"{run['seed']}, such as ({', '.join(missing)}): score every row of {stage_name}.csv.",
            )
            runs[-1][stage_name] = evaluate(
                stage, torch.tensor(given["score"].to_numpy()[place]), metrics
            )
    kept = {key: base["config"][key] for key in ("dataset", "split", "metrics")}
    content = {key: base[key] for key in ("format", "dataset", "split", "protocol", "monitor")} | {
        "model": name,
        "outside": True,
        "graph": base["graph"],
        "config": kept | {"model": {"scores": source}},
        "environment": {},
        "runs": runs,
        "summary": summarize(runs),
    }
    write_json(out / RESULT_FILE, content)
    return Result(content, out)
