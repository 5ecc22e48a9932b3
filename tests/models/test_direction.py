"""Message passing, decoders and filters on directed graphs."""

from dataclasses import replace

import pytest
import torch
from directed_graphs import (
    groups_in_a_circle,
    one_way_matrix,
    ordered_pairs,
    random_digraph,
    table_scores,
)
from graphs import model_for
from torch.nn.functional import binary_cross_entropy_with_logits, normalize
from torch.testing import assert_close
from torch_geometric import nn as pyg
from torch_geometric.utils import add_self_loops

from lp_bench import LPBenchError
from lp_bench.graph import Pairs
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity import powers
from lp_bench.models import EmbeddingModel
from lp_bench.nn.convolutions import convolution
from lp_bench.nn.decoders import Term, make_decoder
from lp_bench.nn.layers import Linear
from lp_bench.sampling import Training


class DirGCN(pyg.GCNConv):
    """PyG scales by the in-degrees at both ends, and Dir-GNN's paper by out- and in-degrees."""

    def forward(self, x, arcs):
        senders, receivers = arcs
        weights = (senders.bincount()[senders] * receivers.bincount()[receivers]).rsqrt()
        return super().forward(x, arcs, weights)


def reference(name):
    """PyG's layer, and which of its parameters answers to each of ours."""
    conv = {
        "gcn": DirGCN(9, 4, normalize=False),
        "sage": pyg.SAGEConv(9, 4, root_weight=False),
        "graphsage": pyg.SAGEConv(9, 4, root_weight=False),
        "GraphConv": pyg.GraphConv(9, 4),
    }[name]
    layer = pyg.DirGNNConv(conv, root_weight=name == "graphsage")
    twins = []
    if layer.lin is not None:
        layer.lin.bias.data.zero_()
        twins.append(layer.lin.weight)
    # PyG's `conv_in` hears from the nodes that link to a node, and `conv_out` from its targets.
    for half in (layer.conv_out, layer.conv_in):
        twins += [half.lin.weight, half.bias] if name == "gcn" else half.parameters()
    return layer, twins


@pytest.mark.parametrize("order", ["propagate first", "project first"])
@pytest.mark.parametrize("name", ["gcn", "sage", "graphsage", "GraphConv"])
def test_layers_and_their_gradients_equal_pygs_dir_gnn(name, order):
    graph = random_digraph(features=9)
    x = graph.inputs("none") if order == "propagate first" else graph.features.clone()
    ours = convolution(name, 9, 4, directed=True)
    theirs, twins = reference(name)
    in_pygs_layout = (lambda weight: weight) if name == "GraphConv" else torch.t
    for own, twin in zip(ours.parameters(), twins, strict=True):
        own.data = in_pygs_layout(twin.data.normal_()).clone()
    arcs = graph.edges
    if name in ("gcn", "sage"):
        arcs, _ = add_self_loops(arcs, num_nodes=30)
    outputs = ours(x, graph), theirs(x, arcs)
    assert_close(*outputs, atol=1e-4, rtol=1e-4)
    for output in outputs:
        output.sin().sum().backward()
    for own, twin in zip(ours.parameters(), twins, strict=True):
        assert_close(own.grad, in_pygs_layout(twin.grad), atol=2e-3, rtol=1e-3)


def test_simplified_propagation_takes_powers_of_each_direction():
    graph = random_digraph(features=5, weighted=True)
    model = model_for("sgin", graph, layers=2, hidden=4, normalize="none")
    looped = (one_way_matrix(graph) + torch.eye(30)).float()
    along = model.encoder.outgoing.linear(looped @ looped @ graph.features)
    against = model.encoder.incoming.linear(looped.T @ looped.T @ graph.features)
    assert_close(model.encode(graph), (along + against) / 2, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["dot", "mlp"])
def test_the_decoder_pairs_a_source_half_with_a_target_half(name):
    decoder = make_decoder(name, 6, dropout=0.0, directed=True)
    z = torch.randn(10, 6, requires_grad=True)
    u, v = pairs = torch.randint(10, (2, 40))
    labels = torch.randint(2, (40,)).float()
    product = z[u, :3] * z[v, 3:]
    wanted = product.sum(1) if name == "dot" else decoder.inner.mlp(product).squeeze(1)
    assert_close(decoder(z, Pairs(pairs, 10)), wanted)

    term = Term(u, v[:, None], labels[:, None], binary_cross_entropy_with_logits)
    weights = [z, *decoder.parameters()]
    assert_close(
        torch.autograd.grad(decoder.loss(z, [term]), weights),
        torch.autograd.grad(binary_cross_entropy_with_logits(wanted, labels), weights),
    )


def test_an_odd_width_is_refused():
    with pytest.raises(LPBenchError, match="hidden=7"):
        model_for("sgcn", random_digraph(), hidden=7)


@pytest.mark.parametrize("name", ["gcn", "sgcn", "gin", "teacher", "mf", "mlp"])
def test_training_learns_which_way_links_point(name):
    graph = groups_in_a_circle().graph
    hidden = torch.arange(graph.num_edges) % 10 == 0
    seen = graph.keep_edges(~hidden)
    model = model_for(name, seen, hidden=32, schedule="constant", step_factor=None).train()
    optimizer = model.configure_optimizers()
    sampler = model.sampler(Training(seen))
    for _ in range(40):
        for batch in sampler:
            optimizer.zero_grad()
            model.loss(batch).backward()
            optimizer.step()
    links = graph.edges[:, hidden]
    model.eval()
    assert (model.score(seen, links) > model.score(seen, links.flip(0))).float().mean() > 0.9


@pytest.mark.parametrize("way", ["vectors", "blocks", "sparse rows"])
@pytest.mark.parametrize("features", [0, 600])
@pytest.mark.parametrize("layers", [1, 3])
def test_untrained_scores_equal_dense_products(monkeypatch, layers, features, way):
    if way != "vectors":
        monkeypatch.setattr("lp_bench.models.untrained._EMBEDDING_CELLS", 0)
    if way == "sparse rows":
        monkeypatch.setattr(powers, "DENSE_WORK", 0)
    graph = random_digraph(features=features, density=0.05, weighted=True)
    matrix = one_way_matrix(graph).float()
    x = normalize(graph.features.to_dense()) if features else torch.eye(30)

    def mean(links):
        return normalize(links + torch.eye(30), p=1)

    shared = mean(matrix + matrix.T).matrix_power(layers - 1) @ x
    wanted = (mean(matrix) @ shared) @ (mean(matrix.T) @ shared).T
    model = model_for("utsage", graph, layers=layers)
    pairs = ordered_pairs(30)
    assert_close(model.score(graph, pairs), wanted[tuple(pairs)])
    assert_close(table_scores(model, graph, pairs), wanted[tuple(pairs)])
    assert_close(model.score(graph.reversed, pairs.flip(0)), wanted[tuple(pairs)])


def test_without_a_step_the_untrained_model_says_that_it_has_no_direction():
    assert not model_for("utgcn", random_digraph(features=3), layers=0).tells_direction


class OwnModel(EmbeddingModel):
    """Written as for an undirected graph."""

    def __init__(self, shape):
        super().__init__(shape, hidden=5)
        self.linear = Linear(shape.width, self.hidden)

    def encode(self, graph):
        return operator(graph, "gcn") @ self.linear(self.inputs(graph))


def test_a_users_model_reads_a_directed_graph_as_an_undirected_one():
    graph = random_digraph(features=4)
    model = OwnModel(graph.shape).eval()
    twin = OwnModel(graph.undirected.shape).eval()
    twin.load_state_dict(model.state_dict())
    pairs = ordered_pairs(30)
    assert not model.tells_direction
    assert_close(model.score(graph, pairs), twin.score(graph.undirected, pairs))
    assert model.loss(next(iter(model.sampler(Training(graph))))).isfinite()


def test_ease_filters_the_row_of_a_sources_targets():
    graph = random_digraph(20, 90)
    links = one_way_matrix(graph) + torch.eye(20)
    inverse = torch.linalg.inv(links.T @ links + 4 * torch.eye(20))
    wanted = links @ (torch.eye(20) - inverse / inverse.diagonal())
    pairs = ordered_pairs(20)
    found = model_for("ease", graph, regularization=4).score(graph, pairs)
    assert_close(found, wanted[tuple(pairs)].float())


@pytest.mark.parametrize("repeats", [False, True])
def test_sparse_lists_bar_only_the_sources_own_links_unless_they_may_repeat(repeats):
    graph = replace(random_digraph(30, 200), repeats=repeats)
    model = model_for("rp3beta", graph)
    nodes = torch.arange(30)
    table = model.against_all(model.encode(graph), nodes).fill_diagonal_(0)
    if not repeats:
        table[tuple(graph.edges)] = 0
    scores, _ = model.best_unlinked(model.encode(graph), nodes, 5)
    assert_close(scores, table.topk(5).values)
