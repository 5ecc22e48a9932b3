"""The loss, the count of negatives, weight decay and the decoder's depth."""

import pytest
import torch
from graphs import communities, model_for, random_graph
from torch.nn.functional import logsigmoid
from torch.testing import assert_close

from lp_bench.errors import LPBenchError
from lp_bench.sampling import Batch, CorruptedTargets, Training


def first_batch(model, training):
    return next(iter(model.sampler(training))).to(torch.device("cpu"))


def by_hand(loss, scores, batch):
    """The loss as its paper writes it, one comparison at a time."""
    if loss == "bce":
        is_link = batch.labels.bool()
        return -(logsigmoid(scores[is_link]).mean() + logsigmoid(-scores[~is_link]).mean()) / 2
    costs = []
    for positive, *negatives in batch.comparisons.tolist():
        costs += [(1 - (scores[positive] - scores[negative])) ** 2 for negative in negatives]
    return torch.stack(costs).mean()


@pytest.mark.parametrize("loss", ["bce", "pairwise"])
@pytest.mark.parametrize("negatives", [1, 3])
@pytest.mark.parametrize(
    "decoder", [{"decoder": "signed"}, {"decoder": "mlp", "decoder_layers": 3}]
)
def test_the_loss_and_its_gradients_follow_the_formula(loss, negatives, decoder):
    graph = communities(24)
    settings = {"loss": loss, "negatives_per_positive": negatives, **decoder}
    model = model_for("gcn", graph, hidden=8, **settings)
    model.decoder.chunk_size = 50
    batch = first_batch(model, Training(graph))
    assert batch.negatives.shape[1] == negatives * graph.num_edges

    found = model.loss(batch)
    expected = by_hand(loss, model.decode(model.encode(graph), batch.pairs), batch)
    assert_close(found, expected)
    weights = list(model.parameters())
    assert_close(torch.autograd.grad(found, weights), torch.autograd.grad(expected, weights))


def test_each_negative_is_compared_with_one_positive_wherever_its_nodes_are():
    graph = communities(200)
    batch = Batch(Training(graph), negatives_per_positive=2)
    rows = batch.comparisons
    assert sorted(rows.flatten().tolist()) == list(range(len(batch.pairs)))
    assert batch.labels[rows].mean(0).tolist() == [1, 0, 0]
    correlations = torch.corrcoef(batch.pairs.u[rows].T.float())
    assert correlations[0, 1:].abs().max() < 0.2


def test_a_positive_is_compared_with_its_own_corruptions():
    batch = Batch(Training(communities(), negatives=CorruptedTargets()), negatives_per_positive=3)
    ends = batch.pairs.index[:, batch.comparisons]
    assert (ends[:, :, 1:] == ends[:, :, :1]).any(0).float().mean() > 0.99


def test_weight_decay_shrinks_weights_that_have_no_gradient():
    model = model_for("mf", communities(), weight_decay=0.1, lr=1e-4)
    before = model.vectors.norm()
    model.vectors.grad = torch.zeros_like(model.vectors)
    model.configure_optimizers().step()
    assert model.vectors.norm() < before


@pytest.mark.parametrize("layers", [1, 3])
def test_the_decoder_has_the_layers_that_were_asked_for(layers):
    model = model_for("mf", communities(), decoder="mlp", decoder_layers=layers)
    assert sum(weight.dim() == 2 for weight in model.decoder.parameters()) == layers


@pytest.mark.parametrize(
    "setting",
    [
        {"loss": "hinge"},
        {"negatives_per_positive": 0},
        {"weight_decay": -1},
        {"validate_every": 0},
        {"decoder_layers": 3},
    ],
)
def test_an_impossible_setting_is_refused_by_name(setting):
    (name,) = setting
    with pytest.raises(LPBenchError, match=f"model.{name}"):
        model_for("gcn", communities(), **setting)


@pytest.mark.parametrize("name", ["gcn", "sgcn"])
def test_hidden_targets_leave_the_message_graph(name):
    graph = communities()
    batches = list(model_for(name, graph, hide_targets=True).sampler(Training(graph)))
    assert len(batches) == 2
    for batch in batches:
        assert not batch.graph.has_edges(batch.positives).any()
        assert batch.graph.num_edges + batch.positives.shape[1] == graph.num_edges


def test_a_model_without_message_passing_has_no_targets_to_hide():
    with pytest.raises(LPBenchError, match="hide_targets"):
        model_for("mf", communities(), hide_targets=True)


def test_edges_train_node2vecs_feature_layers_and_leave_its_vectors_alone():
    graph = communities()
    model = model_for("node2vec", graph, decoder="dot", feature_layers=2)
    *_, batch = model.sampler(Training(graph))
    model.loss(batch).backward()
    assert model.vectors.grad is None
    assert all(weight.grad.any() for weight in model.joined.parameters())
    with pytest.raises(LPBenchError, match="feature_layers"):
        model_for("node2vec", random_graph(), feature_layers=1)


def test_a_model_with_its_own_training_refuses_another_loss():
    with pytest.raises(LPBenchError, match=r"model\.loss"):
        model_for("fusion", communities(), loss="pairwise")


@pytest.mark.parametrize(("edges", "root"), [(300, 100), (40_000, 200)])
def test_the_steps_follow_the_root_of_the_edges_from_a_floor_up(monkeypatch, edges, root):
    monkeypatch.undo()  # The floor that is shipped.
    graph = random_graph(20_000, edges)
    model = model_for("sgcn", graph, hidden=2, batch_size=100, step_factor=3, epochs=10)
    sampler = model.sampler(Training(graph))
    assert len(list(sampler)) == len(sampler) == 3 * root / 10
