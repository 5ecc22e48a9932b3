"""The best links of a graph, similar nodes, probabilities, titles, reasons and views."""

import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from graphs import model_for, random_graph
from hypothesis import given
from hypothesis import strategies as st
from named_graph import EDGES, NAMES, NODES, QUICK, table
from sklearn.metrics.pairwise import cosine_similarity

import lp_bench
from lp_bench.data.dataset import Dataset
from lp_bench.graph import Graph
from lp_bench.models import top_pairs
from lp_bench.serving.predictor import Predictor

NETWORK = nx.from_pandas_edgelist(EDGES)
RATINGS = pd.DataFrame(
    [(user, movie) for user in range(30) for movie in range(12) if (user + movie) % 3 == 0][:-9],
    columns=["user", "movie"],
)
MOVIES = pd.DataFrame({"movie": range(13), "Title": [f"=Film {n}" for n in range(13)]})
MOVIES["genre"] = [f"g{n % 3}" for n in range(13)]


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
@given(seed=st.integers(0, 99), n=st.sampled_from([1, 7, 150, 5000]))
def test_top_pairs_equal_brute_force(kind, seed, n):
    graph = random_graph(40, 120, seed, features=8, left=15 if kind == "bipartite" else None)
    if kind == "directed":
        graph = Graph.of(40, graph.edges, features=graph.features, directed=True)
    model = model_for("utgcn", graph)
    predictor = Predictor(model, Dataset(graph))
    pairs = torch.cartesian_prod(torch.arange(40), torch.arange(40)).T
    pairs = pairs[:, graph.space.allows(pairs) & ~graph.has_edges(pairs)]
    pairs = graph.space.pairs_of(graph.space.keys(pairs).unique())
    expected = np.sort(predictor.score(pairs.T))[::-1][:n]
    with pytest.MonkeyPatch.context() as patch:  # Lists must grow, and come in several blocks.
        patch.setattr(top_pairs, "_FIRST_LENGTH", 2)
        patch.setattr(top_pairs, "_ROWS_AT_ONCE", 32)
        top = predictor.top_pairs(n)
    np.testing.assert_allclose(top["score"], expected, atol=1e-5)
    np.testing.assert_allclose(predictor.score(top[["source", "target"]]), expected, atol=1e-5)
    found = torch.tensor(top[["source", "target"]].to_numpy(dtype=int)).T
    assert len(graph.space.keys(found).unique()) == len(top) and not graph.has_edges(found).any()
    assert list(top["rank"]) == list(range(1, len(top) + 1))


def test_top_at_n_is_the_share_of_hidden_links_among_the_best_pairs():
    metrics = ["top@10", "top@40"]
    result = lp_bench.train("utgcn", EDGES, features=NODES, metrics=metrics, save=["split"])
    folder = result.folder / "seed_0"
    stages = [table(folder / f"{name}.csv") for name in ("valid", "test")]
    valid, test = (rows[rows["label"] == 1] for rows in stages)
    hidden = {
        frozenset(pair) for pair in test[["source", "target"]].replace("'=1+1", "=1+1").values
    }
    whole = lp_bench.load(result)
    edges = whole.names.pairs(whole.names.table(test[["source", "target"]], "pairs"))
    graph = whole.graph.keep_edges(~whole.graph.with_edges(edges).has_edges(whole.graph.edges))
    top = Predictor(whole.model, Dataset(graph, whole.dataset.names)).top_pairs(40)
    hits = [frozenset(pair) in hidden for pair in top[["source", "target"]].values]
    assert len(valid) and any(hits)
    for name, n in zip(metrics, (10, 40), strict=True):
        assert result.summary["test"][name]["mean"] == pytest.approx(np.mean(hits[:n]))
    with pytest.raises(lp_bench.LPBenchError, match="after every epoch"):
        lp_bench.train("sgcn", EDGES, model__monitor="top@10")


def test_probabilities_of_the_best_pairs_add_up_to_the_links_that_were_kept_back():
    sizes = [40] * 25
    network = nx.stochastic_block_model(sizes, np.diag(np.linspace(0.2, 0.8, 25)) + 0.002, seed=0)
    links = np.random.default_rng(0).permutation(np.array(network.edges))
    kept_back, given_links = np.split(links, [len(links) // 10])
    predictor = lp_bench.load(lp_bench.train("ra", given_links, beside=[]))
    top = predictor.top_pairs(1000)
    truth = {frozenset(map(str, pair)) for pair in kept_back}
    right = sum(frozenset(pair) in truth for pair in top[["source", "target"]].values)
    assert top["probability"].sum() == pytest.approx(right, rel=0.25)
    assert predictor.top_pairs(1000, missing=0.3)["probability"].sum() > 1.5 * right


def test_a_run_without_lists_says_how_to_get_probabilities(cli):
    old = Path(__file__).parents[1] / "fixtures/format_1"
    run = next(path.parent for path in sorted(old.rglob("graph.safetensors")))
    assert "metrics=[recall@20" in cli("predict", f"run={run}", "top=3", "out=top.csv")
    assert list(table("top.csv").columns) == ["source", "target", "score", "rank"]
    assert "train again" in cli("predict", f"run={run}", "missing=0.2", fails=True)
    assert "separate tasks" in cli("predict", f"run={run}", "top=3", "similar=[1]", fails=True)
    assert "no use for k" in cli("predict", f"run={run}", "top=3", "k=2", fails=True)


def test_similar_movies_with_titles_and_the_movies_behind_a_recommendation(cli):
    RATINGS.to_csv("ratings.csv", index=False)
    MOVIES.to_csv("movies.csv", index=False)
    cli("dataset.edges=ratings.csv", "dataset.features=movies.csv", "model=ra", "hydra.run.dir=run")
    predictor = lp_bench.load("run")
    similar = predictor.similar(["3"], k=20, side="target", show="title")
    cosines = cosine_similarity(pd.crosstab(RATINGS["movie"], RATINGS["user"]))[3]
    assert set(similar["target"]) == {"0", "6", "9"}
    np.testing.assert_allclose(similar["score"], cosines[similar["target"].astype(int)], atol=1e-6)
    assert list(similar["target_Title"]) == [f"=Film {movie}" for movie in similar["target"]]
    unrated = predictor.similar(["12"], k=4, side="target")
    assert set(unrated["target"]) == {"0", "3", "6", "9"}

    words = ["run=run", "nodes=[27,3]", "k=1", "explain=true", "show=[title]", "out=top.csv"]
    assert "lacks 10% of all links" in cli("predict", *words)
    first, second = pd.read_csv("top.csv", dtype=str, keep_default_na=False).to_dict("records")
    assert (first["target"], first["target_Title"]) == ("9", "'=Film 9")
    assert set(first["via"].split("; ")) == {"0", "3", "6"}
    assert first["via_Title"] == "'" + "; ".join(f"=Film {n}" for n in first["via"].split("; "))
    assert second["source_Title"] == ""  # User 3 is not movie 3.
    assert "show Title, genre" in cli("predict", "run=run", "show=[year]", fails=True)


def test_via_names_common_neighbours_first():
    predictor = lp_bench.load(lp_bench.train("ra", EDGES, beside=[]))
    for source, target, via in predictor.top_k(k=2, explain=True)[
        ["source", "target", "via"]
    ].values:
        common = set(nx.common_neighbors(NETWORK, source, target))
        named = via.split("; ")
        assert set(named) <= set(NETWORK[source])
        least_busy = sorted(NETWORK.degree[node] for node in common)[:3]
        assert set(named[: len(least_busy)]) <= common
        assert [NETWORK.degree[node] for node in named[: len(least_busy)]] == least_busy


def test_an_unknown_node_names_its_nearest_matches():
    names = [f"customer {number}" for number in range(30_000)] + ["Zoë Miller"]
    graph = Graph.of(len(names), torch.tensor([[0], [1]]))
    predictor = Predictor(model_for("cn", graph), Dataset(graph, names))
    for typed, nearest in {
        "zoe miller": "'Zoë Miller'",
        "Custmer 29999": "'customer 29999'",
    }.items():
        with pytest.raises(lp_bench.LPBenchError, match=f"nearest names are {nearest}"):
            predictor.top_k([typed])


def test_views_are_named_and_never_show_a_pair_its_own_edge():
    predictor = lp_bench.load(lp_bench.train("ranker", EDGES, model__examples=300, beside=[]))
    source, target = EDGES.iloc[20]
    views = predictor.views([(source, target)])
    degrees = views.filter(regex="^degree").iloc[0]
    expected = sorted(NETWORK.degree[node] - 1 for node in (source, target))
    np.testing.assert_allclose(sorted(np.expm1(degrees)), expected, atol=1e-4)

    unlinked = [pair for pair in itertools.combinations(NAMES[:30], 2) if pair not in NETWORK.edges]
    pairs = pd.concat([EDGES, pd.DataFrame(unlinked, columns=EDGES.columns)], ignore_index=True)
    views = predictor.views(pairs)
    assert views[["source", "target"]].values.tolist() == pairs.values.tolist()
    assert views.columns.is_unique and views.notna().all(axis=None)
    with pytest.raises(lp_bench.LPBenchError, match="no views"):
        lp_bench.load(lp_bench.train("sgcn", EDGES, **QUICK)).views(pairs)
