import pickle
from dataclasses import replace

import pytest
import torch
from graphs import dense, pair_set, random_graph

from lp_bench.graph import Graph


def test_graph_merges_reversed_and_repeated_edges():
    graph = Graph.of(
        4, torch.tensor([[2, 0, 0, 3, 1], [0, 2, 2, 3, 0]]), torch.tensor([1.0, 2, 4, 8, 16])
    )
    assert graph.edges.tolist() == [[0, 0], [1, 2]]
    assert graph.weights.tolist() == [16, 7]


def test_a_subgraph_keeps_each_node_on_its_side():
    graph = random_graph(12, 30, left=5, weighted=True)
    mask = torch.arange(12) % 3 > 0
    part = graph.subgraph(mask)
    assert part.space.sides == (range(3), range(3, 8))
    assert torch.equal(dense(part), dense(graph)[mask][:, mask])


@pytest.mark.parametrize("left", [None, 5])
def test_absent_nodes_stay_absent_in_every_copy(left):
    graph = random_graph(12, 30, left=left)
    present = torch.arange(12) % 3 > 0
    graph = replace(graph.keep_edges(present[graph.edges].all(0)), present=present)
    everyone = replace(graph, present=None).non_edges
    wanted = {
        pair
        for pair in pair_set(everyone.at(torch.arange(everyone.size)))
        if all(present[list(pair)])
    }
    stored = Graph.from_tensors(graph.tensors(), graph.shape, left)
    for copy in (graph, graph.with_edges(graph.edges), pickle.loads(pickle.dumps(graph)), stored):
        assert pair_set(copy.non_edges.sample(2000)) == wanted
    assert graph.fingerprint != replace(graph, present=None).fingerprint
