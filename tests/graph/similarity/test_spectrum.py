import pytest
import torch
from graphs import communities, dense, random_graph
from torch.testing import assert_close

from lp_bench.graph import Graph
from lp_bench.graph.similarity.spectrum import truncated_svd


def normalized(graph, shift=0.0):
    matrix = dense(graph)
    scale = (matrix.sum(1) + shift * matrix[matrix > 0].mean()).clamp(min=1e-9).rsqrt()
    return (scale[:, None] * matrix * scale).float()


@pytest.mark.parametrize("left", [None, 8, 22])
@pytest.mark.parametrize("edges", [3, 70])
def test_at_full_rank_the_components_add_up_to_the_matrix(left, edges):
    graph = random_graph(30, edges, weighted=True, left=left)
    vectors, values = truncated_svd(graph, 40, weighted=True, shift=2.0)
    found = (vectors * values) @ vectors.T
    assert_close(found[:left, left:], normalized(graph, 2.0)[:left, left:], atol=2e-3, rtol=0)


@pytest.mark.parametrize("graph", [communities(300), random_graph(400, 3000, left=150)])
def test_the_strongest_components_are_those_of_a_dense_decomposition(graph):
    left = 150 if graph.shape.bipartite else None
    wanted = torch.linalg.svdvals(normalized(graph)[:left, left:])[:16]
    assert_close(truncated_svd(graph, 16, rounds=8).values.abs(), wanted, atol=2e-3, rtol=0)


def test_isolated_nodes_change_nothing_and_the_random_state_is_left_alone():
    graph = random_graph(200, 900)
    state = torch.get_rng_state()
    grown = truncated_svd(Graph.of(230, graph.edges, graph.weights), 8)
    assert torch.equal(grown.vectors[:200], truncated_svd(graph, 8).vectors)
    assert torch.equal(state, torch.get_rng_state())
