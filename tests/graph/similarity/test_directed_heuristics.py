import math

import networkx as nx
import pytest
import torch
from directed_graphs import (
    as_digraph,
    digraphs,
    one_way_matrix,
    ordered_pairs,
    random_digraph,
    table_scores,
)
from graphs import model_for
from hypothesis import given
from torch.testing import assert_close

from lp_bench.graph import Graph, Pairs
from lp_bench.graph.similarity import overlap, powers
from lp_bench.graph.similarity.heuristics import Closeness, WalkSums

ONE_WAY = ["popularity", "cn", "aa", "ra", "jaccard", "katz", "ppr", "shortest_path", "l3"]
BY_DEFINITION = {
    "popularity": lambda g, u, v: (g.out_degree(u) + 1) * (g.in_degree(v) + 1),
    "cn": lambda g, u, v: len(between(g, u, v)),
    "aa": lambda g, u, v: sum(1 / math.log(g.degree(w)) for w in between(g, u, v)),
    "ra": lambda g, u, v: sum(1 / g.degree(w) for w in between(g, u, v)),
    "jaccard": lambda g, u, v: len(between(g, u, v)) / max(len({*g.succ[u], *g.pred[v]}), 1),
    "shortest_path": lambda g, u, v: 1 / nx.shortest_path_length(g, u).get(v, math.inf),
    "l3": lambda g, u, v: sum(
        (g.in_degree(x) * g.out_degree(y)) ** -0.5
        for x in g.succ[u]
        for y in g.pred[x]
        if g.has_edge(y, v)
    ),
}


def between(digraph, u, v):
    return set(digraph.succ[u]) & set(digraph.pred[v])


def heuristic(name, graph):
    return model_for("heuristic", graph, kind=name) if name == "l3" else model_for(name, graph)


def made_large(graph):
    """With isolated nodes, just past the switch at its shipped value."""
    edges = graph.num_edges
    most = int((math.sqrt(edges**2 + 8 * powers.DENSE_WORK) - edges) / 8)
    assert powers.is_small(Graph.of(most, graph.edges, directed=True))
    large = Graph.of(most + 1, graph.edges, directed=True)
    assert not powers.is_small(large)
    return large


@pytest.mark.parametrize("name", BY_DEFINITION)
@given(digraphs)
def test_pairs_and_tables_equal_the_definition(name, graph):
    model = heuristic(name, graph)
    pairs = ordered_pairs(graph.num_nodes)
    digraph = as_digraph(graph)
    wanted = [BY_DEFINITION[name](digraph, u, v) for u, v in pairs.T.tolist()]
    assert model.score(graph, pairs).tolist() == pytest.approx(wanted, rel=1e-5)
    assert table_scores(model, graph, pairs).tolist() == pytest.approx(wanted, rel=1e-5)


def test_looking_neighbours_up_gives_the_very_scores_of_the_table(monkeypatch):
    monkeypatch.setattr(WalkSums, "_lookups_are_cheaper", lambda *_: True)
    monkeypatch.setattr(overlap, "_LOOKUPS_PER_PASS", 100)
    graph = random_digraph(30, 200)
    model = model_for("ra", graph)
    pairs = ordered_pairs(30)
    assert torch.equal(model.score(graph, pairs), table_scores(model, graph, pairs))


@given(digraphs)
def test_katz_equals_its_inverse(graph):
    pairs = ordered_pairs(graph.num_nodes)
    katz = torch.linalg.inv(torch.eye(graph.num_nodes) - 0.005 * one_way_matrix(graph))
    found = model_for("katz", graph).score(graph, pairs).double()
    assert_close(found, katz[tuple(pairs)], atol=1e-15, rtol=1e-4)


def test_katz_diverges_only_where_the_directed_series_does():
    upwards = torch.combinations(torch.arange(10)).T
    acyclic = Graph.of(10, upwards, directed=True)
    complete = Graph.of(10, ordered_pairs(10), directed=True)  # Its largest eigenvalue is 9.
    assert not model_for("katz", acyclic, beta=0.5).approximations(acyclic)
    assert not model_for("katz", complete, beta=0.05).approximations(complete)
    assert "diverges" in model_for("katz", complete, beta=0.12).approximations(complete)[0]


def test_pagerank_equals_networkx_with_its_dead_ends():
    graph = random_digraph(15, 28)
    assert (graph.out_degrees == 0).any()
    digraph = as_digraph(graph)

    def rooted(g):
        return [nx.pagerank(g, personalization={u: 1}, tol=1e-9, max_iter=999) for u in g]

    along = rooted(digraph)
    against = rooted(digraph.reverse())
    pairs = ordered_pairs(15)
    wanted = [(along[u][v] + against[v][u]) / 2 for u, v in pairs.T.tolist()]
    model = model_for("ppr", graph)
    assert model.score(graph, pairs).tolist() == pytest.approx(wanted, abs=1e-5)
    assert table_scores(model, graph, pairs).tolist() == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("name", ONE_WAY)
def test_reversing_every_edge_mirrors_the_scores(name, large):
    graph = random_digraph(20, 50)
    if large:
        graph = made_large(graph)
    model = heuristic(name, graph)
    pairs = ordered_pairs(20)
    scores = model.score(graph, pairs)
    assert model.tells_direction
    assert not torch.allclose(scores, model.score(graph, pairs.flip(0)))
    assert_close(model.score(graph.reversed, pairs.flip(0)), scores, atol=0, rtol=1e-5)
    assert_close(table_scores(model, graph, pairs[:, :38]), scores[:38], atol=0, rtol=1e-5)


@pytest.mark.parametrize("length", [1, 3, 4, 7])
def test_walks_that_meet_halfway_equal_dense_powers(length):
    graph = random_digraph(30, 70)
    matrix = one_way_matrix(graph)
    weighted_step = matrix / (matrix.sum(0) + matrix.sum(1)).clamp(min=1)
    coefficients = [0.5 + steps % 3 for steps in range(length)]
    terms = [c * weighted_step.matrix_power(i) @ matrix for i, c in enumerate(coefficients)]
    pairs = ordered_pairs(30)
    found = WalkSums(graph, coefficients, "ra")._meeting_halfway(pairs, length)
    assert_close(found.double(), sum(terms)[tuple(pairs)], atol=1e-6, rtol=1e-5)


def test_distances_on_a_large_graph_equal_networkx_within_the_horizon():
    graph = random_digraph(40, 55)
    closeness = Closeness(made_large(graph))
    near = dict(nx.all_pairs_shortest_path_length(as_digraph(graph), cutoff=closeness.horizon))
    pairs = ordered_pairs(40)
    wanted = [1 / near[u].get(v, math.inf) for u, v in pairs.T.tolist()]
    found = closeness.pairs(Pairs(pairs, closeness.graph.num_nodes))
    assert found.tolist() == pytest.approx(wanted)


def test_a_long_path_is_followed_one_way_only():
    nodes = torch.arange(100)
    path = Graph.of(100, torch.stack([nodes[:-1], nodes[1:]]), directed=True)
    found = model_for("shortest_path", path).score(path, torch.tensor([[1, 99], [99, 1]]))
    assert found.tolist() == pytest.approx([1 / 98, 0])


def test_pagerank_on_a_large_graph_is_a_lower_bound_and_says_so():
    graph = random_digraph(20, 50)
    large = made_large(graph)
    model = model_for("ppr", graph)
    pairs = ordered_pairs(20)
    shortfall = model.score(graph, pairs) - model.score(large, pairs)
    assert -1e-6 < shortfall.min() < shortfall.max() < 0.2
    assert not model.approximations(graph)
    assert "the graph is large" in model.approximations(large)[0]


@pytest.mark.parametrize("name", ["simrank", "undirected_ra"])
def test_symmetric_heuristics_score_the_undirected_graph(name):
    graph = random_digraph()
    plain = graph.undirected
    if name == "simrank":
        model, twin = model_for(name, graph), model_for(name, plain)
    else:
        model, twin = model_for("heuristic", graph, kind=name), model_for("ra", plain)
    pairs = ordered_pairs(30)
    assert not model.tells_direction
    assert torch.equal(model.score(graph, pairs), twin.score(plain, pairs))
