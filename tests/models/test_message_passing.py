import pytest
import torch
from graphs import all_pairs, as_pyg, dense, graphs, model_for, random_graph
from hypothesis import given
from torch import nn
from torch.testing import assert_close
from torch_geometric import nn as pyg
from torch_geometric.utils import add_self_loops

from lp_bench.graph.propagation import operator, precomputed
from lp_bench.graph.similarity import powers
from lp_bench.nn.convolutions import convolution


def reference(name):
    """PyG's layer, and which of its parameters answers to each of ours."""
    match name:
        case "gcn":
            conv = pyg.GCNConv(9, 4)
            return conv, [conv.lin.weight, conv.bias]
        case "sgcn":
            conv = pyg.SGConv(9, 4, K=3)
            return conv, [conv.lin.weight, conv.lin.bias]
        case "sage":
            conv = pyg.SAGEConv(9, 4, root_weight=False)
            return conv, [conv.lin_l.weight, conv.lin_l.bias]
        case "graphsage":
            conv = pyg.SAGEConv(9, 4)
            return conv, [conv.lin_r.weight, conv.lin_l.weight, conv.lin_l.bias]
        case "graphconv":
            conv = pyg.GraphConv(9, 4)
            return conv, [conv.lin_root.weight, conv.lin_rel.weight, conv.lin_rel.bias]
    conv = pyg.GINConv(nn.Sequential(nn.Linear(9, 4), nn.ReLU(), nn.Linear(4, 4), nn.ReLU()))
    return conv, list(conv.parameters())


@pytest.mark.parametrize("order", ["propagate first", "project first"])
@pytest.mark.parametrize("density", [0.2, 1.0])
@pytest.mark.parametrize("name", ["gcn", "sgcn", "sage", "graphsage", "graphconv", "gin"])
def test_outputs_and_gradients_equal_pyg(name, density, order):
    weighted = name in ("gcn", "sgcn", "graphconv")
    graph = random_graph(30, 40, features=9, weighted=weighted, density=density)
    data, x = as_pyg(graph), graph.inputs("none") if order == "propagate first" else graph.features
    graph = graph if order == "propagate first" else graph.keep_edges(slice(None))
    assert (precomputed(graph, operator(graph, "gcn"), x, 1) is None) == (order == "project first")
    ours = (
        model_for(name, graph, layers=3, hidden=4).encoder
        if name == "sgcn"
        else convolution(name, 9, 4)
    )
    theirs, twins = reference(name)
    for own, twin in zip(ours.parameters(), twins, strict=True):
        own.data = twin.data.normal_().t().contiguous()
    arcs = add_self_loops(data.edge_index, num_nodes=30)[0] if name == "sage" else data.edge_index
    outputs = ours(x, graph), theirs(data.x, arcs, *[data.edge_weight] * weighted)
    assert_close(*outputs, atol=1e-4, rtol=1e-4)
    for output in outputs:
        output.sin().sum().backward()
    for own, twin in zip(ours.parameters(), twins, strict=True):
        assert_close(own.grad, twin.grad.t(), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("large", [False, True])
@given(graphs)
def test_the_papers_path_identities(monkeypatch, large, graph):
    monkeypatch.setattr(powers, "DENSE_WORK", 0 if large else 1e9)
    looped = dense(graph) + torch.eye(graph.num_nodes)
    walk, pairs = looped / looped.sum(1, keepdim=True), all_pairs(graph)
    there_and_back = walk.matrix_power(4)
    wanted = {
        "utgin": looped.matrix_power(4),
        "utsage": walk.matrix_power(2) @ walk.matrix_power(2).T,
        "utgcn": (there_and_back * there_and_back.T).sqrt(),
    }
    for name, matrix in wanted.items():
        assert_close(
            model_for(name, graph, layers=2).score(graph, pairs), matrix[tuple(pairs)].float()
        )


@pytest.mark.parametrize("work", [0, 1e9])
def test_implicit_embeddings_equal_explicit_ones(monkeypatch, work):
    graph = random_graph(features=600, density=0.05, weighted=True)
    model, pairs = model_for("utsage", graph), all_pairs(graph)
    explicit = model.score(graph, pairs)
    monkeypatch.setattr("lp_bench.models.untrained._EMBEDDING_CELLS", 0)
    monkeypatch.setattr(powers, "DENSE_WORK", work)
    assert_close(model.score(graph, pairs), explicit)
    assert_close(model.against_all(model.encode(graph), torch.arange(30))[tuple(pairs)], explicit)


def test_random_features_stay_within_their_stated_error():
    graph = random_graph()
    pairs, own = all_pairs(graph), torch.arange(30).expand(2, -1)
    exact = model_for("utgcn", graph)
    error = model_for("utgcn", graph, random_features=4096).score(graph, pairs) - exact.score(
        graph, pairs
    )
    lengths = exact.score(graph, own).sqrt()
    assert (error.abs() < 4 * (2 / 4096) ** 0.5 * lengths[pairs].prod(0)).all()
