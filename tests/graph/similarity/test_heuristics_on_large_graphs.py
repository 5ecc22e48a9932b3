"""Both sides of each switch by size, at its shipped value. Isolated nodes make a graph large."""

import math

import networkx as nx
import pytest
import torch
from graphs import all_pairs, as_networkx, dense, model_for, random_graph
from sklearn.metrics import roc_auc_score
from torch.testing import assert_close

from lp_bench.graph import Graph, Pairs
from lp_bench.graph.similarity import overlap, powers
from lp_bench.graph.similarity.heuristics import Closeness, WalkSums, simrank


def padded(graph, num_nodes):
    return Graph.of(num_nodes, graph.edges, left=graph.space.left)


def around_the_switch(graph):
    """The graph with the most nodes that leave it small, and with one more."""
    edges = graph.num_edges
    most = int((math.sqrt(edges**2 + 8 * powers.DENSE_WORK) - edges) / 8)
    small, large = padded(graph, most), padded(graph, most + 1)
    assert powers.is_small(small)
    assert not powers.is_small(large)
    return small, large


def from_first_nodes(graph, count):
    return torch.cartesian_prod(torch.arange(count), torch.arange(count, graph.num_nodes)).T


def ring(num_nodes):
    nodes = torch.arange(num_nodes)
    return Graph.of(num_nodes, torch.stack([nodes, nodes.roll(1)]))


@pytest.mark.parametrize("name", ["katz", "ppr", "shortest_path"])
def test_a_sparse_graph_keeps_its_long_walks_and_only_a_large_one_is_marked(name):
    small, large = around_the_switch(ring(40))
    pairs = torch.stack([torch.zeros(8, dtype=torch.int64), torch.arange(1, 9)])
    model = model_for(name, small)
    assert_close(model.score(large, pairs), model.score(small, pairs), rtol=0.2, atol=0)
    assert model.approximations(small) == []
    assert "the graph is large" in model.approximations(large)[0]


def test_pagerank_does_not_vanish_on_a_dense_graph():
    """Users and items of degree 150 in two groups. Pruning alone leaves nothing after two steps."""
    group = torch.arange(1200) % 2
    chance = torch.where(group[:600, None] == group[600:], 0.4, 0.1)
    edges = (torch.rand(600, 600) < chance).nonzero().T + torch.tensor([[0], [600]])
    graph = Graph.of(1200, edges, left=600)
    pairs = torch.cartesian_prod(torch.arange(8), torch.arange(600, 1200)).T
    pairs = pairs[:, ~graph.has_edges(pairs)]
    same_group = group[pairs[0]] == group[pairs[1]]
    for side in around_the_switch(graph):
        assert roc_auc_score(same_group, model_for("ppr", side).score(side, pairs)) > 0.95


def test_pruned_pagerank_is_a_lower_bound_within_its_stated_error():
    graph = random_graph(40, 55)
    _, large = around_the_switch(graph)
    pairs = all_pairs(graph)
    model = model_for("ppr", graph)
    shortfall = model.score(graph, pairs) - model.score(large, pairs)
    assert shortfall.min() > -1e-6
    assert (shortfall <= 57e-4 * graph.degrees[pairs].sum(0) / 2).all()
    assert shortfall.max() < 0.01


@pytest.mark.parametrize("length", [1, 3, 4, 5, 8, 13])
def test_walks_that_meet_halfway_equal_dense_powers(monkeypatch, length):
    monkeypatch.setattr(powers, "SPARSE_CELLS", 2000)
    graph = random_graph(30, 40)
    matrix = dense(graph)
    weighted_step = matrix / matrix.sum(0).clamp(min=1)
    coefficients = [0.5 + steps % 3 for steps in range(length)]
    terms = [c * weighted_step.matrix_power(i) @ matrix for i, c in enumerate(coefficients)]
    pairs = all_pairs(graph)
    found = WalkSums(graph, coefficients, "ra")._meeting_halfway(pairs, length)
    assert_close(found.double(), sum(terms)[tuple(pairs)], atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("rows", [True, False])
def test_distances_within_the_horizon_equal_networkx(monkeypatch, rows):
    cheaper = "lp_bench.graph.similarity.heuristics.closeness.rows_are_cheaper"
    monkeypatch.setattr(cheaper, lambda *_: rows)
    graph = random_graph(60, 62)
    closeness = Closeness(around_the_switch(graph)[1])
    near = dict(nx.all_pairs_shortest_path_length(as_networkx(graph), cutoff=closeness.horizon))
    pairs = all_pairs(graph)
    wanted = [1 / near[u].get(v, math.inf) for u, v in pairs.T.tolist()]
    found = closeness.pairs(Pairs(pairs, closeness.graph.num_nodes))
    assert found.tolist() == pytest.approx(wanted)


def test_sampled_simrank_is_close_to_networkx():
    graph = random_graph(40, 55)
    pairs = all_pairs(graph)
    exact = nx.simrank_similarity(as_networkx(graph), importance_factor=0.8)
    wanted = [exact[u][v] for u, v in pairs.T.tolist()]
    model = model_for("simrank", graph)
    large = padded(graph, simrank.EXACT_NODES + 1)
    assert model.score(large, pairs).tolist() == pytest.approx(wanted, abs=0.07)
    assert "estimated" in model.approximations(large)[0]
    assert model.approximations(padded(graph, simrank.EXACT_NODES)) == []


def test_sampled_simrank_sees_a_common_neighbour_of_two_hubs():
    leaves = torch.arange(3, simrank.EXACT_NODES + 3)
    spokes = torch.stack([leaves % 2, leaves])
    graph = Graph.of(len(leaves) + 3, torch.cat([spokes, torch.tensor([[0, 1], [2, 2]])], dim=1))
    [score] = model_for("simrank", graph, samples=32).score(graph, torch.tensor([[0], [1]]))
    assert score >= 0.99 * 0.8 / 3001**2


@pytest.mark.parametrize("name", ["ra", "katz", "ppr", "shortest_path", "simrank"])
def test_a_score_does_not_depend_on_the_other_pairs_and_lists_agree(name):
    graph = random_graph(50, 120, left=20 if name == "ra" else None)
    large = padded(graph, 6001) if name == "simrank" else around_the_switch(graph)[1]
    model = model_for(name, graph, **({"samples": 32} if name == "simrank" else {}))
    pairs = from_first_nodes(graph, 3)
    scores = model.score(large, pairs)
    assert scores.max() > 0
    assert_close(model.score(large, pairs[:, ::9]), scores[::9], rtol=1e-5, atol=0)
    table = model.against_all(model.encode(large), torch.arange(3))
    assert_close(table[tuple(pairs)], scores, rtol=1e-5, atol=1e-9)


def test_common_neighbours_are_summed_a_pass_at_a_time(monkeypatch):
    """All of them at once would take gigabytes on a large dense graph."""
    monkeypatch.setattr(overlap, "_LOOKUPS_PER_PASS", 100)
    monkeypatch.setattr(WalkSums, "_lookups_are_cheaper", lambda *_: True)
    held = []
    indicator = overlap._indicator

    def recording(graph, counts, neighbours):
        held.append(len(neighbours))
        return indicator(graph, counts, neighbours)

    monkeypatch.setattr(overlap, "_indicator", recording)
    graph = random_graph(30, 300)
    pairs = all_pairs(graph)
    found = model_for("cn", graph).score(graph, pairs)
    assert torch.equal(found.double(), dense(graph).matrix_power(2)[tuple(pairs)])
    assert 0 < max(held) <= 130


@pytest.mark.parametrize("name", ["ra", "katz", "ppr", "shortest_path", "utgcn"])
def test_a_million_nodes_need_no_square_matrix(name):
    graph = ring(10**6)
    near, far = model_for(name, graph).score(graph, torch.tensor([[5, 5], [7, 5000]]))
    assert near > far == 0
