"""Another program's scores on a saved split."""

import json
from pathlib import Path

import pandas as pd
import pytest
from named_graph import EDGES, NODES, table

import lp_bench


@pytest.mark.parametrize("split", ["random", "heart", "cold_start"])
def test_outside_scores_on_a_saved_split_give_the_same_metrics(cli, split):
    ours = lp_bench.train(
        "utgcn",
        EDGES,
        features=NODES,
        split=split,
        runs=2,
        save=["split", "scores"],
        out="run",
        beside=[],
        metrics=["auc", "mrr", "hits@3"],
    )
    assert table("run/seed_0/test.csv").equals(
        table("run/seed_0/test_scores.csv").drop(columns="score")
    )
    parts = [
        table(f"run/seed_{s}/{stage}_scores.csv").assign(seed=s, stage=stage)
        for s in (0, 1)
        for stage in ("valid", "test")
    ]
    pd.concat(parts).iloc[::-1].to_csv("scores.csv", index=False)
    cli("evaluate", "run=run", "scores=scores.csv", "name=theirs", "out=outside")
    assert json.loads(Path("outside/result.json").read_text())["summary"] == ours.summary
    cli("report", "runs=.", "out=report")
    assert set(pd.read_csv("report/tables.csv")["model"]) == {"theirs", "utgcn"}
    pd.concat(parts[:3]).to_csv("scores.csv", index=False)
    assert "no score for" in cli(
        "evaluate", "run=run", "scores=scores.csv", "name=x", "out=x", fails=True
    )
