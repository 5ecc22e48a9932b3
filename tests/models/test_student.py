"""The inner-product student: its targets, its loss, its export, and what it says of bad features."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from directed_graphs import ordered_pairs, random_digraph
from graphs import all_pairs, as_pyg, communities, model_for, random_graph
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler, normalize
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.testing import assert_close

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset
from lp_bench.graph import Pairs
from lp_bench.models import LinkPredictor
from lp_bench.models.students import targets
from lp_bench.sampling import Training
from lp_bench.sampling.blocks import BlockSampler
from lp_bench.serving.export import write_export
from lp_bench.serving.predictor import Predictor

SMALL = {"hidden": 8, "width": 16}
GRAPHS = {
    "sparse features": communities(48),
    "bipartite": random_graph(30, 80, features=5, left=12),
    "directed": replace(random_digraph(), features=random_graph(features=4).features),
}


def prepared(graph, **settings):
    model = model_for("student", graph, **SMALL, **settings)
    model.prepare(graph)
    return model


class Peeker(LinkPredictor):
    """It scores 9 for an edge that it can see, and otherwise the sum of the two nodes."""

    def encode(self, graph):
        return graph

    def decode(self, encoding, pairs):
        return torch.where(encoding.has_edges(pairs.index), 9.0, -1.0 * (pairs.u + pairs.v))


def test_the_teacher_never_sees_the_edge_that_it_is_asked_about():
    graph = communities(48)
    scores = targets.hidden_edge_scores(Peeker(graph.shape), graph)
    assert torch.equal(scores, -graph.edges.sum(0).float())


def test_targets_follow_the_teachers_order_and_put_edges_first():
    graph = communities(48)
    teacher = model_for("ra", graph)
    table = targets.taught_targets(teacher, graph).to_dense()
    assert torch.equal(table, table.T) and not table.diagonal().any()
    pairs = all_pairs(graph)
    unlinked = pairs[:, ~graph.has_edges(pairs)]
    taught = table[tuple(unlinked)]
    assert 0 < taught.max() < table[tuple(graph.edges)].min() <= table.max() <= 1
    scores = teacher.score(graph, unlinked)
    assert not taught[scores == 0].any()
    listed = taught > 0
    assert (taught[listed][scores[listed].argsort()].diff() >= 0).all()


@given(st.integers(100, 400), st.sampled_from([None, 100]))
def test_a_block_lists_exactly_the_targets_among_its_nodes(size, left):
    graph = random_graph(300, 900, left=left)
    graph = replace(graph, features=torch.arange(300.0)[:, None])  # Each node's number.
    table = graph.adjacency.with_values(torch.rand(graph.adjacency.nnz))
    for block in BlockSampler(graph, table, size):
        nodes = block.graph.features.flatten().long()
        assert len(set(nodes.tolist())) == len(nodes) <= size
        found = torch.zeros(len(nodes), len(nodes)).index_put(tuple(block.pairs), block.targets)
        assert torch.equal(found, table.to_dense()[nodes][:, nodes])
        assert left is None or len(block.graph.space.sources) == (nodes < left).sum()


@pytest.mark.parametrize("kind", GRAPHS)
def test_the_loss_is_cross_entropy_over_every_possible_link(kind):
    graph = GRAPHS[kind]
    model = prepared(graph)
    model.learn_from(model_for("utgcn", graph))
    sampler = model.sampler(Training(graph))
    pairs = ordered_pairs(graph.num_nodes)
    pairs = pairs[:, graph.space.allows(pairs) & (pairs[0] < graph.space.sources.stop)]
    logits = model.decode(model.encode(graph), Pairs(pairs, graph.num_nodes)) + model.offset
    plain = binary_cross_entropy_with_logits(
        logits,
        sampler.sampler.targets.to_dense()[tuple(pairs)],
        pos_weight=torch.tensor(model.target_weight),
        reduction="sum",
    )
    values = [model.loss(next(iter(sampler))), plain / len(graph.space.sources)]
    assert_close(*values, rtol=1e-4, atol=1e-4)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    assert_close(*(torch.autograd.grad(v, weights) for v in values), rtol=1e-3, atol=1e-3)


def test_features_are_scaled_as_scikit_learn_does():
    sparse = GRAPHS["sparse features"]
    wanted = TfidfTransformer().fit_transform(sparse.features.to_scipy()).toarray()
    assert np.allclose(prepared(sparse).scaling(sparse.features).to_dense(), wanted, atol=1e-6)
    dense = GRAPHS["bipartite"]
    wanted = normalize(StandardScaler().fit_transform(dense.features))
    assert np.allclose(prepared(dense).scaling(dense.features), wanted, atol=1e-5)


@pytest.mark.parametrize("kind", GRAPHS)
def test_scores_need_no_graph_and_the_exported_encoder_gives_them(kind, tmp_path):
    graph = GRAPHS[kind]
    model = prepared(graph)
    pairs = ordered_pairs(graph.num_nodes)
    scores = model.score(graph, pairs)
    assert torch.equal(scores, model.score(graph.keep_edges(slice(0)), pairs))

    write_export(Predictor(model, Dataset(graph)), tmp_path)
    x = graph.features.to_dense().numpy()
    vectors = onnxruntime.InferenceSession("encoder.onnx").run(None, {"features": x})
    assert np.allclose((vectors[0] @ vectors[-1].T)[tuple(pairs)], scores, atol=1e-4)
    ends = {"source": x[pairs[0]], "target": x[pairs[1]]}
    [whole] = onnxruntime.InferenceSession("model.onnx").run(None, ends)
    assert np.allclose(whole, scores, atol=1e-4)


QUICK = {
    "beside": [],
    "metrics": ["auc"],
    "hidden": 8,
    "model__width": 16,
    "model__step_factor": 2,
}


def test_fusion_teaches_by_default_and_only_this_student_can_do_without():
    graph = as_pyg(communities())
    taught = lp_bench.train("student", graph, **QUICK)
    alone = lp_bench.train("student", graph, teacher="none", **QUICK)
    assert (taught.teacher, alone.teacher) == ("fusion", None)
    assert not taught.warnings and not alone.beside
    assert taught.summary != alone.summary and alone.summary["test"]["auc"]["mean"] > 0.8
    with pytest.raises(LPBenchError, match="cannot train with teacher=none"):
        lp_bench.train("llp", graph, teacher="none")


def test_features_without_signal_are_named_beside_both_figures():
    graph = as_pyg(communities())
    graph.x = torch.rand(graph.num_nodes, 2)
    result = lp_bench.train("student", graph, teacher="ra", **QUICK)
    [line] = [line for line in result.warnings if "no signal" in line]
    for summary in (result.summary, result.beside["ra"]["summary"]):
        assert f"{100 * summary['test']['auc']['mean']:.2f}" in line
