import networkx as nx
import pytest
import torch
from graphs import all_pairs, as_networkx, dense, graphs, model_for, random_graph
from hypothesis import given
from torch.testing import assert_close

from lp_bench import LPBenchError
from lp_bench.graph import Graph
from lp_bench.graph.similarity import heuristics

NETWORKX = {
    "aa": nx.adamic_adar_index,
    "ra": nx.resource_allocation_index,
    "jaccard": nx.jaccard_coefficient,
    "cn": lambda g, pairs: ((u, v, len(nx.common_neighbors(g, u, v))) for u, v in pairs),
}


def scores(name, graph, **settings):
    return model_for(name, graph, **settings).score(graph, all_pairs(graph)).double()


def pagerank(graph):
    degrees = dense(graph).sum(1, keepdim=True).clamp(min=1)
    rooted = 0.15 * torch.linalg.inv(torch.eye(graph.num_nodes) - 0.85 * dense(graph) / degrees)
    return ((rooted + rooted.T) / 2)[tuple(all_pairs(graph))]


@pytest.mark.parametrize("lookups", [True, False])
@pytest.mark.parametrize("name", NETWORKX)
@given(graphs)
def test_neighbour_scores_equal_networkx(monkeypatch, name, lookups, graph):
    monkeypatch.setattr(heuristics.WalkSums, "_lookups_are_cheaper", lambda *_: lookups)
    wanted = [
        value for *_, value in NETWORKX[name](as_networkx(graph), all_pairs(graph).T.tolist())
    ]
    assert scores(name, graph).tolist() == pytest.approx(wanted, rel=1e-5)


@given(graphs)
def test_katz_and_pagerank_equal_their_inverses(graph):
    katz = torch.linalg.inv(torch.eye(graph.num_nodes) - 0.005 * dense(graph))
    assert_close(scores("katz", graph), katz[tuple(all_pairs(graph))], atol=1e-15, rtol=1e-4)
    assert_close(scores("ppr", graph), pagerank(graph), atol=3e-6, rtol=1e-4)


@given(graphs)
def test_simrank_and_distance_equal_networkx(graph):
    other, pairs = as_networkx(graph), all_pairs(graph).T.tolist()
    simrank = nx.simrank_similarity(other, importance_factor=0.8, tolerance=1e-7)
    distance = dict(nx.shortest_path_length(other))
    assert scores("simrank", graph).tolist() == pytest.approx(
        [simrank[u][v] for u, v in pairs], abs=1e-4
    )
    assert scores("shortest_path", graph).tolist() == pytest.approx(
        [1 / distance[u].get(v, torch.inf) for u, v in pairs]
    )


def test_katz_stops_at_three_steps_where_its_series_diverges():
    graph = random_graph(10, 40)
    assert torch.equal(scores("katz", graph, beta=0.5), scores("katz", graph, beta=0.5, length=3))
    [sentence] = model_for("katz", graph, beta=0.5).approximations(graph)
    assert "diverges" in sentence


def test_katz_says_when_its_series_converges_slowly():
    complete = Graph.of(10, torch.combinations(torch.arange(10)).T)  # Its largest eigenvalue is 9.
    assert not model_for("katz", complete, beta=0.05).approximations(complete)
    [sentence] = model_for("katz", complete, beta=0.1).approximations(complete)
    assert "slowly" in sentence


def test_distances_along_a_long_path_are_exact():
    nodes = torch.arange(200)
    path = Graph.of(201, torch.stack([nodes[:-1], nodes[1:]]))
    pairs = torch.tensor([[0, 0, 0, 0], [3, 65, 199, 200]])
    found = model_for("shortest_path", path).score(path, pairs)
    assert found.tolist() == pytest.approx([1 / 3, 1 / 65, 1 / 199, 0])


@pytest.mark.parametrize("name", ["ra", "jaccard", "katz", "ppr", "simrank", "shortest_path"])
def test_a_heuristic_refuses_settings_that_it_does_not_read(name):
    graph = random_graph()
    assert model_for(name, graph, monitor="mrr").monitor == "mrr"
    with pytest.raises(LPBenchError, match="lr"):
        model_for(name, graph, lr=0.1)


def test_bipartite_neighbour_scores_count_three_steps():
    graph = random_graph(left=12)
    matrix = dense(graph)
    onward = matrix / matrix.sum(0).clamp(min=1)
    assert_close(
        scores("ra", graph),
        (onward @ onward @ matrix)[tuple(all_pairs(graph))],
        atol=1e-6,
        rtol=1e-5,
    )
    with pytest.raises(LPBenchError, match="bipartite"):
        model_for("jaccard", graph)
