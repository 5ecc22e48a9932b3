import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from graphs import as_pyg, communities, dense, model_for, pair_set, random_graph
from torch.testing import assert_close

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit
from lp_bench.models import recommend

NAMES = np.array(["007", "NA", "Zoë", "=1+1", "a, b", "1e3", *(f"n{i}" for i in range(6, 120))])
GRAPH = communities()
EDGES = pd.DataFrame(NAMES[GRAPH.edges.T], columns=["source", "target"])
NODES = pd.DataFrame(
    {"node": NAMES, "group": [f"g{i % 6}" for i in range(120)], "size": np.arange(120) % 7}
)
QUICK = {"trainer": {"max_epochs": 30}, "hidden": 16, "beside": []}


def table(path):
    return pd.read_csv(path, dtype={"source": str, "target": str}, keep_default_na=False)


def test_a_moved_run_predicts_without_its_inputs(cli):
    EDGES.to_csv("données (1).csv", index=False)
    cli("dataset.edges=données (1).csv", "model=sgcn", "trainer.max_epochs=5", "hydra.run.dir=run")
    Path("données (1).csv").unlink()
    shutil.rmtree("cache", ignore_errors=True)
    shutil.move("run", "moved")
    assert "not probabilities" in cli("predict", "run=moved", "k=3", "out=top.csv")
    top = table("top.csv")
    assert list(top.columns) == ["source", "target", "score", "rank"] and len(top) == 360
    assert set(top["source"]) == {*NAMES, "'=1+1"} - {"=1+1"}
    cli("predict", "run=moved", "pairs=top.csv", "out=again.csv")
    pd.testing.assert_frame_equal(table("again.csv"), top.drop(columns="rank"), atol=1e-5)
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


@pytest.mark.parametrize("name", ["llp", "sgcn", "fusion"])
def test_new_nodes_get_links_from_their_features(cli, name):
    lp_bench.train(
        name,
        EDGES,
        features=NODES,
        out="run",
        teacher="sgcn",
        split="cold_start",
        **QUICK | {"hidden": 64},
    )
    Path("new.csv").write_text("Size;Node;Group\n;fresh;G4\n2;odd;unseen\n")
    cli("predict", "run=run", "new_nodes=new.csv", "k=5", "out=top.csv")
    top = table("top.csv").merge(NODES, left_on="target", right_on="node")
    assert set(top["source"]) == {"fresh", "odd"}
    alone = lp_bench.load("run").with_new_nodes(
        pd.DataFrame({"node": ["fresh"], "group": ["g4"], "size": [None]})
    )
    assert list(alone.top_k(k=5)["score"]) == pytest.approx(
        list(table("top.csv")["score"][:5]), abs=1e-3
    )
    assert (top[top["source"] == "fresh"]["group"] == "g4").mean() >= 0.8


def test_new_nodes_are_read_as_the_training_file_was():
    NODES.assign(size=NODES["size"] * 1000.5).to_csv("nodes.csv", sep=";", decimal=",", index=False)
    predictor = lp_bench.load(lp_bench.train("utgcn", EDGES, features="nodes.csv", beside=[]))
    Path("new.csv").write_text("node;group;size\nfresh;g2;2.001\n")
    x = predictor.with_new_nodes("new.csv").graph.features.to_dense()
    assert_close(x[-1], x[predictor.names.all.get_loc("Zoë")])


def test_new_nodes_in_a_bipartite_graph_and_refusals():
    edges = pd.DataFrame(
        np.random.default_rng(0).integers(20, size=(150, 2)), columns=["user", "item"]
    )
    users = pd.DataFrame({"node": range(20), "age": np.arange(20.0)})
    predictor = lp_bench.load(
        lp_bench.train("sgcn", edges, features=users, dataset__side="source", **QUICK)
    )
    grown = predictor.with_new_nodes(pd.DataFrame({"node": ["new"], "age": [3.0]}))
    assert sorted(grown.top_k(k=99)["target"].astype(int)) == list(range(20))
    assert grown.score([("3", "4")]) == pytest.approx(predictor.score([("3", "4")]), rel=1e-4)
    with pytest.raises(LPBenchError, match="one side of the graph has none"):
        lp_bench.train("mlp", edges, features=users, dataset__side="source")
    with pytest.raises(LPBenchError, match="not a node"):
        grown.top_k("new", side="target")
    with pytest.raises(LPBenchError, match="known node"):
        predictor.with_new_nodes(users)
    with pytest.raises(LPBenchError, match="uses no features"):
        lp_bench.load(lp_bench.train("ra", EDGES, features=NODES)).with_new_nodes(users)


def test_exported_embeddings_give_the_scores(cli):
    predictor = lp_bench.load(lp_bench.train("sgcn", EDGES, out="run", **QUICK))
    cli("export", "run=run", "out=export")
    z, names = (
        np.load("export/embeddings.npy"),
        json.loads(Path("export/export.json").read_text())["nodes"],
    )
    assert z[5] @ z[9] == pytest.approx(predictor.score([(names[5], names[9])])[0], rel=1e-4)
    Path("nodes.csv").write_text("mine")
    assert "not from an export" in cli("export", "run=run", "out=.", fails=True)
    Path("pairs.txt").write_text("typo n7 1\nn8 n9 0\nn10 n11 1\n".replace(" ", ","))
    assert "line 1" in cli("predict", "run=run", "pairs=pairs.txt", fails=True)
    Path("pairs.txt").write_text("n6 n7\nn8 n9\n")
    assert len(predictor.score("pairs.txt")) == 2
    assert "'=1+1" in Path("export/nodes.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "settings", [{"normalize": "none"}, {"normalize": "l2", "model__decoder": "dot"}]
)
def test_onnx_runs_without_torch_and_equals_it(cli, settings):
    predictor = lp_bench.load(
        lp_bench.train("mlp", EDGES, features=NODES, out="run", **QUICK, **settings)
    )
    cli("export", "run=run", "out=.")
    np.save("x.npy", predictor.graph.features.to_dense())
    code = """
import sys; sys.modules["torch"] = None
import numpy as np, onnxruntime
x = np.load("x.npy")
whole, encoder, decoder = (onnxruntime.InferenceSession(f"{n}.onnx") for n in ("model", "encoder", "decoder"))
[z] = encoder.run(None, {"features": x})
scores = [m.run(None, {"source": v[:1], "target": v})[0] for m, v in ((whole, x), (decoder, z))]
np.save("s.npy", scores)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    wanted = predictor.score([(predictor.names.all[0], name) for name in predictor.names.all])
    assert np.abs(np.load("s.npy") - wanted).max() < 1e-5
    assert [
        c["name"] for c in json.loads(Path("export.json").read_text())["features"]["columns"]
    ] == ["group", "size"]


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
