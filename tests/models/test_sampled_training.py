"""Models under `sampling.fanout`, against the same weights on the whole graph."""

from dataclasses import replace

import pytest
import torch
from graphs import as_pyg, model_for, random_graph, settings_of
from simulated_gpu import GPU, simulated_gpu
from torch_geometric.nn import SAGEConv

from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph
from lp_bench.graph.blocks import Neighbours
from lp_bench.models.sampled import SAMPLED_FORMS
from lp_bench.runs.building import target_of
from lp_bench.sampling import Training
from lp_bench.sampling.neighbours import Neighbourhoods


def sampled(name, graph, fanout, **settings):
    settings = settings_of(name) | {"layers": len(fanout), "hidden": 6} | settings
    cls = SAMPLED_FORMS[target_of("model", settings)]
    del settings["_target_"]
    sampling = {"fanout": fanout, "batch_size": 8, "steps": 3}
    return cls(graph.shape, sampling=sampling, **settings).eval()


def twins(name, graph, fanout, **settings):
    """A sampled model, and the plain one with the same weights."""
    model = sampled(name, graph, fanout, **settings)
    plain = model_for(name, graph, layers=len(fanout), hidden=6, **settings)
    plain.load_state_dict(model.state_dict())
    return model, plain


def directed(graph):
    edges = torch.cat([graph.edges[:, :50], graph.edges[:, 30:].flip(0)], dim=1)
    weights = torch.rand(edges.shape[1]) + 0.5
    return Graph.of(graph.num_nodes, edges, weights, graph.features, directed=True)


GRAPHS = {
    "dense": lambda: random_graph(40, features=5),
    "sparse and weighted": lambda: random_graph(40, features=9, density=0.2, weighted=True),
    "no features": lambda: random_graph(40, left=15),
    "directed": lambda: directed(random_graph(40, features=5)),
}
MODELS = ("gcn", "sage", "gin", "graphconv", "teacher", "gat", "sgcn", "ssage", "sgin")


@pytest.mark.parametrize("kind", GRAPHS)
@pytest.mark.parametrize("name", MODELS)
def test_encoding_in_blocks_is_exact(name, kind, monkeypatch):
    monkeypatch.setattr("lp_bench.graph.blocks._BLOCK_CELLS", 300)
    graph = GRAPHS[kind]()
    model, plain = twins(name, graph, [1, 1])
    torch.testing.assert_close(model.encode(graph), plain.encode(graph), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", GRAPHS)
@pytest.mark.parametrize("name", MODELS)
def test_a_step_with_all_neighbours_is_that_on_the_graph_without_its_edges(name, kind):
    graph = GRAPHS[kind]()
    # Input dropout takes another way through the code. It acts only in training mode.
    settings = {"hide_targets": True, "input_dropout": 0.5 if name in ("gcn", "sgin") else 0.0}
    model, plain = twins(name, graph, [100, -1], **settings)
    batch = next(iter(model.sampler(Training(graph))))
    whole = batch.whole
    whole.hide_targets = True
    assert whole.graph.num_edges == graph.num_edges - batch.positives.shape[1]
    losses = [model.loss(batch), plain.loss(whole)]
    torch.testing.assert_close(*losses, atol=1e-4, rtol=1e-4)
    for loss in losses:
        loss.backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", ["dense", "directed"])
@pytest.mark.parametrize("normalize", ["l2", "l1", "none"])
def test_simplified_models_propagate_dense_features_once(kind, normalize, monkeypatch):
    graph = GRAPHS[kind]()
    graph = replace(graph, features=graph.features.index_fill(0, torch.tensor([3]), 0))
    model, plain = twins("sgcn", graph, [1, 1], normalize=normalize, input_scale=2.0)
    first, *later = model.sampler(Training(graph))
    model.loss(first)
    monkeypatch.setattr("lp_bench.graph.blocks.Neighbours.block", None)
    for batch in later:
        torch.testing.assert_close(model.loss(batch), plain.loss(batch.whole))
    torch.testing.assert_close(model.encode(graph), plain.encode(graph))


def test_a_sampled_layer_is_pygs_on_the_sampled_edges():
    graph = random_graph(40, 300, features=5)
    model = sampled("teacher", graph, [3])
    layer = model.layers[0]
    reference = SAGEConv(5, 6)
    reference.lin_l.weight.data = layer.neighbours.linear.weight.T
    reference.lin_l.bias.data = layer.neighbours.linear.bias
    reference.lin_r.weight.data = layer.own.weight.T
    nodes = torch.tensor([7, 2, 30])
    [block] = Neighbourhoods(Neighbours(graph), nodes).sample([3])
    x = as_pyg(graph).x
    assert block.edge_index("both").shape == (2, 9)
    torch.testing.assert_close(layer(x, block), reference(x, block.edge_index("both"))[nodes])


@pytest.mark.parametrize("layer", ["GCNConv", "TAGConv"])
def test_a_layer_that_looks_further_than_a_block_is_refused(layer):
    with pytest.raises(LPBenchError, match=r"cannot use sampling\.fanout"):
        sampled("gcn", random_graph(features=4), [5], layer=layer)


@pytest.mark.parametrize("name", ["sage", "gcn", "sgcn"])
def test_a_step_makes_nothing_of_the_size_of_the_graph(name):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Sizes(TorchDispatchMode):
        largest = 0

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            for part in result if isinstance(result, tuple) else [result]:
                if isinstance(part, torch.Tensor) and not func.is_view:
                    self.largest = max(self.largest, part.numel())
            return result

    graph = random_graph(20_000, 60_000, features=4)
    model = sampled(name, graph, [3, 2]).train()
    first, second, _ = model.sampler(Training(graph))
    model.loss(first)
    with Sizes() as sizes:
        model.loss(second).backward()
    assert 0 < sizes.largest < graph.num_nodes / 10


@pytest.mark.parametrize(
    ("name", "kind", "features_fit"),
    [
        ("gcn", "sparse and weighted", True),
        ("gcn", "directed", False),
        ("teacher", "dense", False),
        ("gat", "dense", False),
        ("sgcn", "dense", True),
        ("sgcn", "directed", False),
        ("sgcn", "no features", True),
    ],
)
def test_on_a_simulated_gpu_features_that_do_not_fit_stay_on_the_host(
    name, kind, features_fit, monkeypatch
):
    if not features_fit:
        monkeypatch.setattr("lp_bench.graph.large_features._CHUNKS_FOR_FEATURES", 0)
    graph = GRAPHS[kind]()
    model, plain = twins(name, graph, [3, 2])
    with simulated_gpu() as counts:
        training = Training(graph).to(GPU)
        if kind in ("dense", "directed"):
            assert training.graph.features.is_cpu != features_fit
        for batch in model.to(GPU).train().sampler(training):
            counts.reset()
            model.loss(batch.to(GPU)).backward()
        assert counts.syncs < 50
        if not features_fit:
            assert not getattr(model, "_propagated", None)
        model.on_fit_end()
        z = model.eval().encode(training.graph).cpu()
    torch.testing.assert_close(z, plain.encode(graph), atol=1e-4, rtol=1e-4)
