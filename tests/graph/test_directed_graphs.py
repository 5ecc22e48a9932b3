import networkx as nx
import numpy as np
import pytest
import torch

from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, PairSet
from lp_bench.graph.propagation import operator

NODES = 30
THEIRS = nx.gnm_random_graph(NODES, 150, seed=0, directed=True)
PAIRS = torch.tensor(list(THEIRS.edges)).T
WEIGHTS = torch.arange(1.0, 151)
GRAPH = Graph.of(NODES, PAIRS, WEIGHTS, directed=True)
DENSE = torch.zeros(NODES, NODES).index_put_(tuple(PAIRS), WEIGHTS)
ALL_PAIRS = torch.cartesian_prod(torch.arange(NODES), torch.arange(NODES)).T


def test_the_two_ways_of_a_pair_are_two_links():
    assert GRAPH.edges.T.tolist() == sorted(map(list, THEIRS.edges))
    assert torch.equal(GRAPH.has_edges(ALL_PAIRS), DENSE.flatten() > 0)
    non_edges = GRAPH.non_edges.sample_distinct(GRAPH.non_edges.size, np.random.default_rng(0))
    assert sorted(map(tuple, non_edges.T.tolist())) == sorted(nx.non_edges(THEIRS))
    assert PairSet(torch.tensor([[3, 1, 3], [1, 3, 1]]), GRAPH.space).index.shape == (2, 2)


def test_only_a_sources_own_links_are_masked():
    masked = GRAPH.mask_links(torch.zeros(NODES, NODES), torch.arange(NODES), 1)
    assert torch.equal(masked > 0, DENSE + torch.eye(NODES) > 0)


def test_degrees_equal_those_of_networkx():
    assert GRAPH.out_degrees.tolist() == [degree for _, degree in THEIRS.out_degree]
    assert GRAPH.in_degrees.tolist() == [degree for _, degree in THEIRS.in_degree]
    assert GRAPH.degrees.tolist() == [degree for _, degree in THEIRS.to_undirected().degree]


@pytest.mark.parametrize("loops", [False, True])
def test_matrices_overlook_direction_unless_asked(loops):
    for direction, dense in {"out": DENSE, "in": DENSE.T, "both": DENSE + DENSE.T}.items():
        expected = dense + torch.eye(NODES) if loops else dense
        matrix = GRAPH.matrix(loops=loops, direction=direction)
        assert torch.equal(matrix.to_dense(), expected)
        assert matrix.to_scipy().has_sorted_indices
        scaled = expected / (expected.sum(1, keepdim=True) * expected.sum(0)).sqrt()
        found = operator(GRAPH, "gcn", loops, direction).to_dense()
        assert torch.allclose(found, scaled.nan_to_num())


def test_the_undirected_and_the_reversed_graph():
    assert GRAPH.undirected.fingerprint == Graph.of(NODES, PAIRS, WEIGHTS).fingerprint
    assert torch.equal(GRAPH.reversed.matrix(direction="out").to_dense(), DENSE.T)
    assert GRAPH.undirected.reversed is GRAPH.undirected


def test_direction_enters_the_fingerprint():
    path = torch.tensor([[0, 1], [1, 2]])
    assert Graph.of(3, path, directed=True).fingerprint != Graph.of(3, path).fingerprint


def test_a_bipartite_graph_has_no_direction():
    with pytest.raises(LPBenchError, match="bipartite"):
        Graph.of(4, torch.tensor([[0], [3]]), left=2, directed=True)
