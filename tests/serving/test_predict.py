"""Scores and lists from a finished run."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from graphs import as_pyg, dense, model_for, pair_set, random_graph
from named_graph import EDGES, GRAPH, NAMES, QUICK, table
from torch.testing import assert_close

import lp_bench
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit
from lp_bench.models import recommend


def test_a_moved_run_predicts_without_its_inputs(cli):
    EDGES.to_csv("données (1).csv", index=False)
    cli("dataset.edges=données (1).csv", "model=sgcn", "trainer.max_epochs=5", "hydra.run.dir=run")
    Path("données (1).csv").unlink()
    shutil.rmtree("cache", ignore_errors=True)
    shutil.move("run", "moved")
    assert "chance of a link" in cli("predict", "run=moved", "k=3", "out=top.csv")
    top = table("top.csv")
    assert list(top.columns) == ["source", "target", "score", "rank", "probability"]
    assert len(top) == 360
    assert set(top["source"]) == {*NAMES, "'=1+1"} - {"=1+1"}
    cli("predict", "run=moved", "pairs=top.csv", "out=again.csv")
    pd.testing.assert_frame_equal(table("again.csv"), top.iloc[:, :3], atol=1e-5)
    cli("predict", "run=moved", "nodes=[007,1e3,'a, b']", "k=1", "out=few.parquet")
    assert list(pd.read_parquet("few.parquet")["source"]) == ["007", "1e3", "a, b"]
    assert "item 2: column 1 '7' is not a node" in cli(
        "predict", "run=moved", "nodes=[007,7]", "out=top.csv", fails=True
    )
    pd.testing.assert_frame_equal(table("top.csv"), top)


def test_candidates_and_exclusions_narrow_the_list():
    predictor = lp_bench.load(lp_bench.train("sgcn", EDGES, **QUICK))
    everyone = list(predictor.top_k(["NA"], k=999)["target"])
    linked = set(EDGES[(EDGES == "NA").any(axis=1)].to_numpy().flat)
    assert sorted(everyone) == sorted(set(NAMES) - linked)
    assert list(predictor.top_k("NA", 3, exclude=everyone[:2])["target"]) == everyone[2:5]
    assert list(predictor.top_k("NA", 3, exclude=[(everyone[0], "NA")])["target"]) == everyone[1:4]
    assert (
        list(predictor.top_k("NA", 9, candidates=[*everyone[5:7], *linked])["target"])
        == everyone[5:7]
    )
    assert predictor.score([("NA", everyone[0]), (everyone[0], "NA")]).tolist() == pytest.approx(
        [predictor.top_k("NA", 1)["score"][0]] * 2, rel=1e-4
    )


@pytest.mark.parametrize("name", ["sgcn", "ra", "teacher"])
def test_top_k_equals_brute_force_on_a_bipartite_graph(name):
    graph = random_graph(700, 2000, left=200)
    model, nodes = (
        model_for(name, graph, **({} if name == "ra" else {"hidden": 8})),
        torch.arange(170, 240),
    )
    full = model.score(graph, torch.cartesian_prod(nodes, torch.arange(700)).T).view(70, 700)
    full[
        (dense(graph)[nodes] > 0) | ((nodes[:, None] < 200) == (torch.arange(700) < 200))
    ] = -torch.inf
    scores, targets = recommend.Recommender(model, graph).top_k(nodes, 5)
    assert_close(scores, full.topk(5).values)
    assert_close(scores, full.gather(1, targets))


def test_recall_against_all_nodes_equals_brute_force():
    result = lp_bench.train(
        "utgcn", as_pyg(GRAPH), metrics=["recall@5"], split__valid_edges_at_test=False
    )
    valid, test, _ = RandomSplit(Dataset(GRAPH), valid_edges_at_test=False).stages
    z, recalls = model_for("utgcn", GRAPH).embeddings(test.graph), []
    known, wanted = (
        pair_set(valid.graph.edges) | pair_set(valid.positives),
        pair_set(test.positives),
    )
    for u in test.positives.unique().tolist():
        ranked = [
            tuple(sorted((u, v))) for v in (z @ z[u]).argsort(descending=True).tolist() if v != u
        ]
        recalls.append(
            len(set([p for p in ranked if p not in known][:5]) & wanted)
            / sum(u in p for p in wanted)
        )
    assert result.summary["test"]["recall@5"]["mean"] == pytest.approx(np.mean(recalls))


def test_refit_trains_on_all_edges_and_leaves_the_metrics(monkeypatch):
    plain, sizes = lp_bench.train("sgcn", EDGES, **QUICK), []
    monkeypatch.setattr(
        "lp_bench.models.SimplifiedGNN.prepare", lambda _, graph: sizes.append(graph.num_edges)
    )
    refitted = lp_bench.train("sgcn", EDGES, refit=True, **QUICK)
    assert sizes[0] < sizes[1] == len(EDGES) and refitted.summary == plain.summary
    assert lp_bench.load(refitted).score([NAMES[:2]]) != lp_bench.load(plain).score([NAMES[:2]])
