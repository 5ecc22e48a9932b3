"""Negatives that spare the nodes without edges."""

from itertools import product

import pytest
import torch
from graphs import model_for, pair_set, random_graph

from lp_bench import LPBenchError
from lp_bench.graph import Graph, LinkSpace
from lp_bench.sampling import LinkedNegatives, Training, UniformNegatives


@pytest.mark.parametrize(("left", "directed"), [(None, False), (12, False), (None, True)])
def test_the_draws_are_exactly_the_unlinked_pairs_of_linked_nodes(left, directed):
    graph = Graph.on(LinkSpace.of(30, left, directed), random_graph(30, 10, left=left).edges)
    nodes = graph.edges.unique().tolist()
    pairs = {(u, v) for u, v in product(nodes, nodes) if u < v or (directed and u != v)}
    if left is not None:
        pairs = {(u, v) for u, v in pairs if u < left <= v}
    torch.manual_seed(0)
    negatives = LinkedNegatives().sample(graph, graph.edges, per_positive=500)
    assert negatives.shape == (2, 500 * graph.num_edges)
    if not directed:
        negatives = negatives.sort(dim=0).values
    assert set(map(tuple, negatives.T.tolist())) == pairs - pair_set(graph.edges)


@pytest.mark.parametrize(
    ("negatives", "is_trained"), [(UniformNegatives(), True), (LinkedNegatives(), False)]
)
def test_the_vector_of_a_node_without_edges_is_left_alone(negatives, is_trained):
    graph = random_graph(60, 40)
    torch.manual_seed(0)
    model = model_for("ssage", graph, hidden=8)
    for batch in model.sampler(Training(graph, negatives=negatives)):
        model.loss(batch).backward()
    gradient = model.encoder.linear.weight.grad
    assert bool(gradient[graph.degrees == 0].any()) == is_trained


def test_a_clique_among_isolated_nodes_is_refused():
    graph = Graph.of(10, torch.tensor([[0, 0, 1], [1, 2, 2]]))
    with pytest.raises(LPBenchError, match="use negatives=uniform"):
        LinkedNegatives().sample(graph, graph.edges)
