import pytest
import torch
from graphs import all_pairs, as_networkx, graphs, random_graph
from hypothesis import given

from lp_bench.graph import Graph
from lp_bench.graph.similarity.overlap import (
    common_neighbours,
    one_sided_neighbours,
    sampled_common_neighbours,
)


@given(graphs)
def test_overlap_equals_sets(graph):
    pairs, near = all_pairs(graph), as_networkx(graph)
    common = common_neighbours(graph, pairs).to_dense()
    pair, w, stands_for = one_sided_neighbours(graph, *pairs, most=99)
    for i, (u, v) in enumerate(pairs.T.tolist()):
        assert set(common[i].nonzero().flatten().tolist()) == set(near[u]) & set(near[v])
        assert sorted(w[pair == i].tolist()) == sorted(set(near[u]) - set(near[v]))
    assert (stands_for == 1).all()
    assert torch.equal(sampled_common_neighbours(graph, pairs, most=99).to_dense(), common)


def test_sampled_common_neighbours_are_right_on_average():
    graph = random_graph(30, 400)
    pairs, draws = all_pairs(graph)[:, ::40], 4000
    sampled = sampled_common_neighbours(graph, pairs.repeat(1, draws), most=5)
    assert sampled.pattern.sizes.max() <= 5 < graph.degrees.min()
    mean = sampled.to_dense().view(draws, -1, 30).mean(0)
    assert (mean - common_neighbours(graph, pairs).to_dense()).abs().max() < 0.1


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_hubs_sample_stands_for_all_its_neighbours(shuffle):
    star = Graph.of(102, torch.stack([torch.zeros(100).long(), torch.arange(1, 101)]))
    _, w, stands_for = one_sided_neighbours(
        star, torch.tensor([0]), torch.tensor([101]), 8, shuffle
    )
    assert len(w.unique()) == 8
    assert stands_for.sum() == 100
