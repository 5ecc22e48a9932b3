import networkx as nx
import pytest
import torch
from graphs import all_pairs, as_networkx, dense, graphs, model_for, random_graph
from hypothesis import given
from torch.testing import assert_close

from lp_bench import LPBenchError
from lp_bench.graph import Graph
from lp_bench.graph.similarity import heuristics, powers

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


@pytest.fixture
def large(monkeypatch):
    """Every graph takes the paths meant for large ones."""
    monkeypatch.setattr(powers, "DENSE_WORK", 0)
    monkeypatch.setattr(powers, "SPARSE_CELLS", 2000)
    monkeypatch.setattr(heuristics.SimRank, "EXACT_NODES", 0)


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


def test_large_graph_forms_stay_within_their_stated_errors(large):
    graph = random_graph(40, 55)
    pairs, matrix, other = all_pairs(graph), dense(graph), as_networkx(graph)
    walks = sum(0.005**steps * matrix.matrix_power(steps) for steps in (1, 2, 3))
    assert_close(scores("katz", graph), walks[tuple(pairs)], atol=1e-15, rtol=1e-5)
    shortfall = pagerank(graph) - scores("ppr", graph)
    assert (shortfall > -1e-6).all()
    assert (shortfall <= 57e-4 * graph.degrees[pairs].sum(0) / 2).all()
    assert shortfall.max() < 0.01
    simrank = nx.simrank_similarity(other, importance_factor=0.8)
    wanted = [simrank[u][v] for u, v in pairs.T.tolist()]
    assert scores("simrank", graph, samples=1024).tolist() == pytest.approx(wanted, abs=0.05)
    near = dict(nx.all_pairs_shortest_path_length(other, cutoff=4))
    wanted = [1 / near[u].get(v, torch.inf) for u, v in pairs.T.tolist()]
    assert scores("shortest_path", graph).tolist() == pytest.approx(wanted)


def test_katz_stops_at_three_steps_where_its_series_diverges():
    graph = random_graph(10, 40)
    assert torch.equal(scores("katz", graph, beta=0.5), scores("katz", graph, beta=0.5, length=3))


@pytest.mark.parametrize("work", [0, 1e9])
def test_bipartite_neighbour_scores_count_three_steps(monkeypatch, work):
    monkeypatch.setattr(powers, "DENSE_WORK", work)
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


@pytest.mark.parametrize("name", ["ra", "katz", "ppr", "shortest_path", "utgcn"])
def test_a_million_nodes_need_no_square_matrix(name):
    nodes = torch.arange(10**6)
    ring = Graph.of(10**6, torch.stack([nodes, nodes.roll(1)]))
    near, far = model_for(name, ring).score(ring, torch.tensor([[5, 5], [7, 5000]]))
    assert near > far == 0
