"""Neo-GNN against its formula on dense matrices."""

import pytest
import torch
from graphs import all_pairs, dense, model_for, random_graph
from torch.testing import assert_close

from lp_bench import LPBenchError
from lp_bench.graph import Graph, Pairs
from lp_bench.graph.reach import Reach


@pytest.mark.parametrize("hops", [1, 2])
def test_scores_and_gradients_follow_the_formula(hops):
    torch.manual_seed(0)
    graph = random_graph(25, 40, features=5, weighted=True)
    model = model_for("neognn", graph, hops=hops, hidden=8, beta=0.2)
    model.mixture.data = torch.tensor([0.3, -0.4])
    u, v = pairs = all_pairs(graph)

    adjacency = dense(graph).float()
    looped = adjacency + torch.eye(25)
    roots = looped.sum(1).rsqrt()
    h = model.layers[0].linear(roots[:, None] * looped * roots @ graph.features.to_dense())
    edge_terms = model.edge_function(adjacency.view(-1, 1)).view(25, 25) * (adjacency > 0)
    x = model.node_function(edge_terms.sum(1, keepdim=True))
    reach = adjacency if hops == 1 else adjacency + 0.2 * adjacency @ adjacency
    z = reach * x.T
    from_overlap = model.overlap_function((z[u] * z[v]).sum(1, keepdim=True)).sigmoid()
    from_features = model.decoder.mlp(h[u] * h[v]).sigmoid()
    alpha = model.mixture.softmax(0)[0]
    expected = (alpha * from_overlap + (1 - alpha) * from_features).squeeze(1)

    found = model.decode(model.encode(graph), Pairs(pairs, 25)).sigmoid()
    assert_close(found, expected)
    weight = model.edge_function[0].weight
    gradients = [torch.autograd.grad(scores.sum(), weight) for scores in (found, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_overlaps_that_take_several_passes():
    graph = random_graph(150, 1500)
    pairs = all_pairs(graph)  # Each row has about 140 entries, so these need 1.5 million lookups.
    weights = torch.linspace(0, 1, 150)
    adjacency = dense(graph).float()
    reach = adjacency + 0.1 * adjacency @ adjacency
    found = Reach(graph.matrix(), 2, 0.1).overlaps(pairs, weights)
    assert_close(found, (reach * weights @ reach)[tuple(pairs)], atol=1e-4, rtol=1e-4)


def test_a_hub_with_too_many_walks_is_refused_with_the_remedy():
    leaves = torch.arange(1, 9000)
    star = Graph.of(9000, torch.stack([torch.zeros_like(leaves), leaves]))
    with pytest.raises(LPBenchError, match=r"set model\.hops=1"):
        model_for("neognn", star, hidden=2).check_graph(star)
    model_for("neognn", star, hidden=2, hops=1).check_graph(star)
