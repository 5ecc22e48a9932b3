"""Edges that arrive after training."""

import shutil
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from named_graph import EDGES, NODES, table
from torch.testing import assert_close

import lp_bench
from lp_bench import LPBenchError, LPBenchWarning
from lp_bench.data.layout import Layout
from lp_bench.serving.predictor import Predictor

pytestmark = pytest.mark.filterwarnings("ignore::lp_bench.LPBenchWarning")
FIXTURES = Path(__file__).parents[1] / "fixtures" / "format_1"
BRIEF = {"trainer": {"max_epochs": 1}, "beside": [], "metrics": ["auc"]}
TODAY = [("fresh", "n6"), ("n12", "fresh"), ("n7", "n8")]


def trained(model, edges, **settings):
    return lp_bench.load(lp_bench.train(model, edges, **BRIEF | settings))


def ratings(rows=900):
    rng = np.random.default_rng(0)
    columns = {
        "user": [f"u{user}" for user in rng.integers(60, size=rows)],
        "movie": [f"m{movie}" for movie in rng.integers(40, size=rows)],
        "rating": rng.integers(1, 6, size=rows),
        "timestamp": 10**9 + 60 * np.arange(rows),
    }
    return pd.DataFrame(columns)


def links(predictor):
    """Each link by the names of its ends, with its weight."""
    graph = predictor.graph
    ends = np.asarray(predictor.names.all)[graph.edges.T]
    weights = [1] * len(ends) if graph.weights is None else graph.weights.tolist()
    key = tuple if graph.space.directed or graph.space.bipartite else frozenset
    return dict(zip(map(key, ends), weights, strict=True))


def test_scores_are_those_of_networkx_on_the_grown_graph_and_nothing_stored_changes(cli):
    predictor = trained("ra", EDGES, out="run")
    stored = {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}
    before = predictor.top_k()
    top = predictor.with_edges(TODAY).top_k(["fresh", "n7"], k=5)
    graph = nx.Graph([*EDGES.itertuples(index=False), *TODAY])
    pairs = list(zip(top["source"], top["target"], strict=True))
    expected = [score for *_, score in nx.resource_allocation_index(graph, pairs)]
    assert list(top["score"]) == pytest.approx(expected)
    assert len(top) == 10 and not any(graph.has_edge(*pair) for pair in pairs)

    pd.DataFrame(TODAY, columns=["source", "target"]).to_csv("today.csv", index=False)
    cli("predict", "run=run", "edges=today.csv", "nodes=[fresh,n7]", "k=5", "out=top.csv")
    assert list(table("top.csv")["target"]) == list(top["target"])
    assert predictor.top_k().equals(before)
    assert all(path.read_bytes() == content for path, content in stored.items())


@pytest.mark.parametrize("model", ["ranker", "sgcn", "sncnc", "utgcn", "ease", "ppr"])
def test_a_new_node_without_features_is_ranked_by_its_edges(model):
    predictor = trained(model, EDGES, features=NODES)
    one = predictor.with_edges(TODAY)
    other = predictor.with_edges([("fresh", "n9"), ("fresh", "n15")])
    pairs = [("fresh", "n18"), ("fresh", "n21"), ("fresh", "n24")]
    assert not np.allclose(one.score(pairs), other.score(pairs))
    assert {"n6", "n12", "fresh"}.isdisjoint(one.top_k(["fresh"], k=200)["target"])


def test_a_new_node_gets_the_features_of_one_that_had_no_row_in_training():
    predictor = trained("utgcn", EDGES, features=NODES[:-1])
    x = predictor.with_edges(TODAY).graph.features.to_dense()
    assert_close(x[-1], x[predictor.names.all.get_loc("n119")])


def test_models_that_cannot_take_edges_or_nodes_say_why():
    with pytest.raises(LPBenchError, match="fixed vector"):
        trained("mf", EDGES).with_edges(TODAY[2:])
    with pytest.raises(LPBenchError, match="features alone"):
        trained("mlp", EDGES, features=NODES).with_edges(TODAY[2:])
    featureless = trained("sgcn", EDGES)
    with pytest.raises(LPBenchError, match=r"'fresh'.*no features"):
        featureless.with_edges(TODAY)
    pair = [("n7", "n20")]
    assert featureless.with_edges(TODAY[2:]).score(pair) != featureless.score(pair)


@pytest.mark.parametrize("repeats", [False, True])
def test_rows_given_later_make_the_graph_that_training_on_all_would(repeats):
    log = ratings()
    log.loc[880:, "user"] = "newcomer"
    log.loc[870:885, "movie"] = "premiere"
    settings = {"dataset__where": "rating>=3", "dataset__weight": "rating", "split": "temporal"}
    settings["split__repeats"] = repeats
    whole = trained("recent", log, **settings)
    early = trained("recent", log[:800], **settings)
    log[800:850].iloc[:, ::-1].rename(columns=str.upper).to_csv("a.csv", sep=";", index=False)
    log[850:].to_csv("b.csv", header=False, index=False)
    grown = early.with_edges("a.csv").with_edges("b.csv")
    assert links(grown) == links(whole)
    assert torch.equal(grown.graph.history.times, whole.graph.history.times)
    assert grown.graph.repeats == repeats
    pairs = [("newcomer", "m3"), ("u1", "premiere"), ("u2", "m4")]
    assert grown.score(pairs) == pytest.approx(whole.score(pairs))

    with pytest.warns(LPBenchWarning, match="median"):
        history = early.with_edges([("u1", "m1")]).graph.history
    assert history.times[-1] > history.times[-2]
    with pytest.warns(LPBenchWarning, match="no edge was added"):
        assert links(early.with_edges(log[log["rating"] < 3])) == links(early)


def test_direction_follows_the_titles_of_training():
    follows = EDGES.set_axis(["fan", "idol"], axis=1)
    predictor = trained("cn", follows, dataset__directed=True)
    grown = predictor.with_edges(pd.DataFrame({"idol": ["n6"], "fan": ["fresh"]}))
    assert links(grown).keys() - links(predictor).keys() == {("fresh", "n6")}
    with pytest.raises(LPBenchError, match="undirected"):
        predictor.with_edges(nx.Graph(TODAY))


def test_rows_that_mirror_each_other_count_once_if_they_did_in_training():
    once = EDGES.assign(weight=3.0)
    twice = pd.concat([once, once.rename(columns={"source": "target", "target": "source"})])
    today = [("fresh", "n6", 2.0), ("n6", "fresh", 2.0)]
    assert links(trained("cn", twice).with_edges(today))[frozenset(["fresh", "n6"])] == 2
    assert links(trained("cn", once).with_edges(today))[frozenset(["fresh", "n6"])] == 4


def test_new_nodes_keep_their_features_when_new_edges_renumber_them():
    movies = pd.DataFrame({"movie": [f"m{i}" for i in range(40)], "length": np.arange(40.0)})
    predictor = trained("utgcn", ratings()[["user", "movie"]], features=movies)
    premiere = predictor.with_new_nodes(pd.DataFrame({"movie": ["premiere"], "length": [3.0]}))
    grown = premiere.with_edges([("newcomer", "premiere")])
    x = grown.graph.features.to_dense()
    place = grown.names.all.get_loc
    assert_close(x[place("premiere")], x[place("m3")])
    assert not x[place("newcomer")].any()
    top = grown.top_k(k=99)
    assert set(top["source"]) == {"premiere"} and "newcomer" not in set(top["target"])


def test_another_layout_or_kind_is_refused_before_any_output():
    log = ratings()
    predictor = trained("recent", log, dataset__where="rating>=3", split="temporal", out="run")
    refusals = {
        "no column 'user'": log.rename(columns={"user": "author"}),
        "no column 'rating'": log.drop(columns="rating"),
        "no column 'timestamp'": log.drop(columns="timestamp"),
        "is a target node": [("m1", "u1")],
        "3 columns": [("u1", "m1", 5)],
        "not in seconds": log.assign(timestamp=log["timestamp"] * 1000),
        "may not be links": log.assign(label=np.arange(len(log)) % 2),
        "is empty": [("u1", None)],
        "one column": log[["user"]],
        "no links": [],
    }
    for message, edges in refusals.items():
        with pytest.raises(LPBenchError, match=message):
            predictor.with_edges(edges)
    Path("today.csv").write_text("gene,tissue\nu1,m1\n")
    with pytest.raises(LPBenchError):
        predictor.with_edges("today.csv")


@pytest.mark.parametrize("run", ["heuristic", "fusion", "fusion_bipartite", "simplified"])
def test_released_runs_take_new_edges(run):
    predictor = lp_bench.load(shutil.copytree(FIXTURES / "runs" / run, "run"))
    source = predictor.names.all[0]
    best = predictor.top_k([source], k=1)[["source", "target"]]
    grown = predictor.with_edges(best).with_edges([("fresh", best["target"][0])])
    assert grown.graph.num_edges == predictor.graph.num_edges + 2
    assert best["target"][0] not in set(grown.top_k([source, "fresh"], k=5)["target"])


def test_a_run_without_a_layout_uses_the_columns_that_its_settings_name():
    predictor = trained("cn", EDGES.assign(weight=2.0))
    layout = Layout.from_settings({"source": "fan", "target": "idol", "weight": "calls"})
    older = Predictor(predictor.model, replace(predictor.dataset, layout=layout))
    today = pd.DataFrame({"town": ["n7"], "calls": [7], "idol": ["n6"], "fan": ["fresh"]})
    assert links(older.with_edges(today))[frozenset(["fresh", "n6"])] == 7


def test_a_file_of_strangers_and_an_unknown_setting_do_not_pass_in_silence():
    predictor = trained("cn", EDGES)
    with pytest.warns(LPBenchWarning, match="names no node"):
        predictor.with_edges([("gene", "tissue")])
    with pytest.raises(LPBenchError, match="Did you mean header"):
        predictor.with_edges(TODAY, haeder=True)


def test_a_run_on_a_networkx_edge_list_takes_that_format_and_plain_pairs():
    nx.write_edgelist(nx.les_miserables_graph(), "all.txt")
    predictor = trained("cn", "all.txt")
    Path("same.txt").write_text("Hugo Valjean {'weight': 4}\nHugo Javert {'weight': 2}\n")
    Path("pairs.txt").write_text("Hugo Cosette\n")
    found = links(predictor.with_edges("same.txt").with_edges("pairs.txt"))
    assert found[frozenset(["Hugo", "Valjean"])] == 4
    assert frozenset(["Hugo", "Cosette"]) in found
