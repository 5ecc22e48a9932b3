"""PEG's positions against a dense eigendecomposition, and its layers against PyG's GCN."""

import torch
from graphs import all_pairs, communities, dense, model_for, pair_set, random_graph
from torch.nn.functional import normalize
from torch.testing import assert_close
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from lp_bench.models.peg import eigenmap
from lp_bench.sampling import Training


def test_positions_span_the_lowest_eigenvectors_of_the_regularised_laplacian():
    graph = communities()
    adjacency = dense(graph)
    roots = (adjacency.sum(1) + 2).rsqrt()
    laplacian = torch.eye(120) - roots[:, None] * adjacency * roots
    expected = normalize(torch.linalg.eigh(laplacian).eigenvectors[:, :6]).float()
    found = eigenmap(graph, 6)
    assert_close(found @ found.T, expected @ expected.T, atol=0.01, rtol=0)


def test_scores_are_those_of_a_gcn_with_gated_edges():
    torch.manual_seed(0)
    graph = random_graph(25, 60, features=5, weighted=True)
    model = model_for("peg", graph, dimensions=4, hidden=8)
    z = eigenmap(graph, 4)
    arcs = torch.cat([graph.edges, graph.edges.flip(0)], dim=1)
    arcs, weights = gcn_norm(arcs, graph.weights.repeat(2), num_nodes=25)
    lengths = (z[arcs[0]] - z[arcs[1]]).norm(dim=1, keepdim=True)
    h = graph.features.to_dense()
    for layer in model.layers:
        conv = GCNConv(*layer.linear.weight.shape, normalize=False)
        conv.load_state_dict({"lin.weight": layer.linear.weight.T, "bias": layer.linear.bias})
        h = conv(h, arcs, weights * layer.gate(lengths).sigmoid().squeeze(1))
    u, v = pairs = all_pairs(graph)
    expected = (h[u] * h[v]).sum(1) + (z[u] * z[v]).sum(1)
    assert_close(model.score(graph, pairs), expected)


def test_each_edge_is_predicted_once_from_a_lasting_graph_without_its_fold():
    graph = random_graph()
    sampler = model_for("peg", graph, folds=4, batch_size=10).sampler(Training(graph))
    steps = list(sampler)
    assert len(steps) == len(sampler) == 8
    positives = torch.cat([step.batch.positives for step in steps], dim=1)
    assert sorted(positives.T.tolist()) == graph.edges.T.tolist()
    for step, again in zip(steps, sampler, strict=True):
        assert step.graph is again.graph
        assert not pair_set(step.batch.positives) & pair_set(step.graph.edges)
        assert abs(step.graph.num_edges - 0.75 * graph.num_edges) < 1
