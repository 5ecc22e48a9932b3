import pytest
import torch
from graphs import as_pyg, communities, random_graph

import lp_bench
from lp_bench.graph import Graph
from lp_bench.graph.retrieval import Retriever
from lp_bench.models.ranker import LEAST_EDGES
from lp_bench.sampling.examples import hidden_folds
from lp_bench.sampling.shortlists import shortlisted_pairs
from lp_bench.sampling.training import Training


def train(graph, **settings):
    settings = {"metrics": ["recall@20", "auc"], "beside": []} | settings
    return lp_bench.train("ranker", as_pyg(graph), out="run", **settings)


def test_lists_on_a_uniform_random_graph_are_at_chance():
    run = train(random_graph(600, 6000), **{"model.examples": 1500})["runs"][0]
    assert run["shortlist"]
    assert run["test"]["recall@20"] == pytest.approx(20 / 583, abs=0.015)
    assert run["test"]["auc"] == pytest.approx(0.5, abs=0.04)


def test_it_finds_the_links_of_new_nodes_from_their_features():
    result = train(communities(480, groups=24), split="cold_start", **{"model.examples": 400})
    assert result["runs"][0]["test"]["recall@20"] > 0.7


def test_a_graph_too_small_to_train_on_gets_a_heuristic_and_says_so():
    path = torch.stack([torch.arange(LEAST_EDGES - 1), torch.arange(1, LEAST_EDGES)])
    result = train(Graph.of(LEAST_EDGES, path))
    assert "heuristic" in result["approximations"][0]
    with pytest.warns(lp_bench.errors.LPBenchWarning, match="heuristic"):
        best = lp_bench.load("run").top_k(["50"], k=2, explain=True)
    assert set(best["target"]) == {"48", "52"}


@pytest.mark.parametrize("left", [None, 1000])
def test_the_offsets_make_the_sampled_negatives_stand_for_all(left):
    torch.manual_seed(0)
    graph = random_graph(2000, 5000, left=left)
    [fold] = hidden_folds(Training(graph), 1)
    pairs, labels, offsets = shortlisted_pairs(fold, Retriever(fold.graph), 10**6)
    assert torch.equal(fold.hidden.has_edges(pairs), labels == 1)
    assert not graph.has_edges(pairs[:, labels == 0]).any()
    all_pairs = len(graph.space.sources) * len(graph.space.targets)
    assert float(offsets[labels == 0].exp().sum()) == pytest.approx(all_pairs, rel=0.05)
