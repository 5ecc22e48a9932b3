"""SEAL's subgraphs against networkx, and its network against PyG's layers."""

import math
from itertools import pairwise

import networkx as nx
import pytest
import torch
from graphs import all_pairs, as_networkx, model_for, random_graph
from torch.nn.functional import conv1d, max_pool1d, one_hot
from torch.testing import assert_close
from torch_geometric.nn import GCNConv, SortAggregation

from lp_bench.graph import Graph
from lp_bench.graph.subgraphs import Extractor
from lp_bench.sampling import Training


def enclosing(graph, u, v, hops):
    whole = as_networkx(graph)
    nodes = {*nx.ego_graph(whole, u, hops), *nx.ego_graph(whole, v, hops)}
    subgraph = whole.subgraph(nodes).copy()
    subgraph.remove_edges_from([(u, v)])
    return subgraph


def label(subgraph, u, v, node):
    if node in (u, v):
        return 1
    try:
        to_u = nx.shortest_path_length(nx.restricted_view(subgraph, [v], []), u, node)
        to_v = nx.shortest_path_length(nx.restricted_view(subgraph, [u], []), v, node)
    except nx.NetworkXNoPath:
        return 0
    half, odd = divmod(to_u + to_v, 2)
    return 1 + min(to_u, to_v) + half * (half + odd - 1)


def some_pairs(graph):
    return torch.cat([graph.edges[:, ::9], all_pairs(graph)[:, ::60]], dim=1)


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_subgraphs_and_labels_are_those_of_networkx(hops):
    graph = random_graph(30, 42, seed=hops)
    pairs = some_pairs(graph)
    subgraphs = Extractor(hops, 100)(graph, pairs).split([1] * pairs.shape[1])
    for (u, v), found in zip(pairs.T.tolist(), subgraphs, strict=True):
        expected = enclosing(graph, u, v, hops)
        nodes = sorted(expected)
        assert found.nodes.tolist() == nodes
        assert found.labels.tolist() == [label(expected, u, v, node) for node in nodes]
        looped = torch.tensor(nx.to_numpy_array(expected, nodes)).float() + torch.eye(len(nodes))
        roots = looped.sum(1).rsqrt()
        assert_close(found.operator.to_dense(), roots[:, None] * looped * roots)


def test_a_hub_is_capped_alike_for_a_link_and_whatever_comes_with_it():
    leaves = torch.arange(1, 200_000)
    star = Graph.of(200_000, torch.stack([torch.zeros_like(leaves), leaves]))
    extract = Extractor(hops=2, max_nodes_per_hop=20)
    pairs = torch.tensor([[0, 0, 5], [1, 777, 6]])  # Node 1 is among the hub's sampled neighbours.
    together = list(extract(star, pairs).split([1, 1, 1]))
    assert [int(part.sizes) for part in together] == [22, 22, 23]
    for pair, part in zip(pairs.T, together, strict=True):
        assert torch.equal(extract(star, pair[:, None]).nodes, part.nodes)


def test_a_hop_adds_no_more_than_the_cap():
    graph = random_graph(60, 600)
    subgraphs = Extractor(hops=2, max_nodes_per_hop=5)(graph, some_pairs(graph))
    assert subgraphs.sizes.unique().tolist() == [12]


def dgcnn(model, x, edge_index):
    first = torch.cat([model.label_layer.weight, model.feature_layer.weight])
    weights = [(first, model.label_layer.bias)]
    weights += [(layer.weight, layer.bias) for layer in (*model.layers, model.key_layer)]
    states = [x]
    for weight, bias in weights:
        conv = GCNConv(*weight.shape)
        conv.load_state_dict({"lin.weight": weight.T, "bias": bias})
        states.append(conv(states[-1], edge_index).tanh())
    readout = model.readout
    pooled = SortAggregation(readout.count)(torch.cat(states[1:], dim=1))
    kernel = readout.node_layer.weight.T[:, None]
    sequence = conv1d(pooled[:, None], kernel, readout.node_layer.bias, stride=kernel.shape[2])
    kernel = readout.window_layer.weight.view(5, 16, 32).permute(2, 1, 0)
    sequence = conv1d(max_pool1d(sequence.relu(), 2), kernel, readout.window_layer.bias).relu()
    return readout.mlp(sequence.mT.flatten(1)).item()


def test_scores_are_those_of_a_dgcnn_from_pyg():
    torch.manual_seed(0)
    graph = random_graph(30, 50, features=4)
    model = model_for("seal", graph, hidden=6, pooled_nodes=13, features=True, normalize="none")
    pairs = some_pairs(graph)[:, ::2]
    expected = []
    for u, v in pairs.T.tolist():
        subgraph = enclosing(graph, u, v, hops=2)
        nodes = sorted(subgraph)
        labels = torch.tensor([label(subgraph, u, v, node) for node in nodes])
        x = torch.cat([one_hot(labels, 256), graph.features.to_dense()[nodes]], dim=1)
        edge_index = torch.tensor(nx.to_numpy_array(subgraph, nodes)).nonzero().T
        expected.append(dgcnn(model, x, edge_index))
    assert_close(model.score(graph, pairs), torch.tensor(expected))


@pytest.mark.parametrize("batch_size", [7, 10**6])
def test_an_epoch_brings_every_edge_with_the_subgraphs_of_its_batch(batch_size):
    graph = random_graph(30, 50, features=6, density=0.2)
    settings = {"batch_size": batch_size, "negatives_per_positive": 2, "features": True}
    model = model_for("seal", graph, **settings)
    batches = list(model.sampler(Training(graph)))
    assert len(batches) == math.ceil(graph.num_edges / batch_size)
    positives = torch.cat([step.batch.positives for step in batches], dim=1)
    assert sorted(positives.T.tolist()) == graph.edges.T.tolist()
    for step in batches:
        logits = model.score(graph, step.batch.pairs.index)
        assert_close(model.loss(step), model.link_loss(logits, step.batch))


def test_a_pair_scores_the_same_with_and_without_its_own_edge():
    graph = Graph.of(8, torch.tensor([*pairwise(range(8)), (0, 2), (1, 5)]).T)
    model = model_for("seal", graph)
    others = graph.keep_edges(torch.arange(graph.num_edges) > 0)
    pair = graph.edges[:, :1]
    assert_close(model.score(graph, pair), model.score(others, pair))
