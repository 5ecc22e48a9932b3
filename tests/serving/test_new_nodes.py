"""Nodes that have features and no edges yet."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from named_graph import EDGES, NODES, QUICK, table
from torch.testing import assert_close

import lp_bench
from lp_bench import LPBenchError


@pytest.mark.parametrize("name", ["llp", "sgcn", "fusion"])
def test_new_nodes_get_links_from_their_features(cli, name):
    lp_bench.train(
        name,
        EDGES,
        features=NODES,
        out="run",
        teacher="sgcn",
        split="cold_start",
        **QUICK | {"hidden": 64} | ({"model__step_factor": 3} if name == "llp" else {}),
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


@pytest.mark.parametrize("split", ["random", "cold_start"])
def test_links_that_are_not_missing_at_random_get_no_probability(split):
    predictor = lp_bench.load(lp_bench.train("sgcn", EDGES, features=NODES, split=split, **QUICK))
    assert ("probability" in predictor.top_k(k=2)) == (split == "random")
    with_new = predictor.with_new_nodes(NODES.head(1).assign(node="fresh"))
    assert "probability" not in with_new.top_k(k=2)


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
