import math
from itertools import combinations

import pytest
import torch
from graphs import all_pairs, communities, model_for, random_graph
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from lp_bench.graph import Pairs
from lp_bench.models.students.mlp import Encoded
from lp_bench.nn import losses
from lp_bench.runs.output.result import Result
from lp_bench.runs.settings.config import job_and_folder, with_model
from lp_bench.sampling import Batch, Step, Training

QUICK = ["trainer.max_epochs=2", "hidden=8", "beside=[]", "model.step_factor=0.4"]
ON_PROBABILITIES = {"match": "probabilities", "delta": 0.1}


def looped_rank(student, teacher, margin):
    terms = []
    for guess, y in zip(student, teacher, strict=True):
        for i, j in combinations(range(len(y)), 2):
            order = 1 if y[i] - y[j] > margin else -1 if y[i] - y[j] < -margin else 0
            terms.append((margin - order * (guess[i] - guess[j])).clamp(min=0))
    return sum(terms) / len(terms)


def looped_distribution(student, teacher, tau):
    total = 0
    for guess, y in zip(student, teacher, strict=True):
        p, q = ([(x / tau).exp() / (row / tau).exp().sum() for x in row] for row in (y, guess))
        total += tau**2 * sum(a * (a / b).log() for a, b in zip(p, q, strict=True))
    return total / len(student)


def looped_representation(student, teacher):
    return 1 - sum(
        a @ b / a.norm() / b.norm() for a, b in zip(student, teacher, strict=True)
    ) / len(student)


@pytest.mark.parametrize(
    ("ours", "looped", "extra"),
    [
        (losses.rank_loss, looped_rank, [0.1]),
        (losses.distribution_loss, looped_distribution, [2.0]),
        (losses.representation_loss, looped_representation, []),
    ],
)
@given(st.integers(1, 4), st.integers(2, 7))
def test_losses_equal_plain_loops(monkeypatch, ours, looped, extra, anchors, size):
    monkeypatch.setattr(losses, "_COMPARISONS", 40)
    student, teacher = torch.rand(2, anchors, size, dtype=torch.float64)
    values = [loss(student.requires_grad_(), teacher, *extra) for loss in (ours, looped)]
    assert_close(*values)
    assert_close(*(torch.autograd.grad(value, student) for value in values))


@pytest.mark.parametrize("name", ["llp", "logit_kd", "mlp"])
def test_the_chunked_loss_equals_one_plain_pass(name):
    graph = communities(48)
    model = model_for(name, graph, hidden=8, dropout=0)
    model.decoder.chunk_size = 50
    if name != "mlp":
        model.learn_from(model_for("sgcn", graph))
        model.prepare(graph)
    batch = Batch(Training(graph))
    terms = [model.label_term(batch), *model.terms(batch)]
    z = model.encode(graph)
    plain = sum(
        t.weight * t.loss(model.decode(z, Pairs(t.pairs(), 48)).view_as(t.others), t.targets)
        for t in terms
    )
    values = [model.decoder.loss(z, terms), plain]
    assert_close(*values)
    assert_close(
        *(torch.autograd.grad(3 * v, list(model.parameters()), retain_graph=True) for v in values)
    )


@pytest.mark.parametrize("name", ["llp", "logit_kd", "mlp"])
@pytest.mark.parametrize("left", [None, 100])
def test_encoding_a_small_batchs_nodes_equals_encoding_all(name, left):
    graph = random_graph(300, 900, features=6, left=left)
    model = model_for(name, graph, hidden=8, negative_weight=None)
    if name != "mlp":
        model.learn_from(model_for("sgcn", graph))
        model.prepare(graph)
    batch = Batch(Training(graph), slice(20))
    terms = list(model.terms(batch))
    model.terms = lambda _: terms
    plain = model.decoder.loss(model.encode(graph), [model.label_term(batch), *terms])
    model.training_encoding = None  # It would encode every node.
    values = [model.loss(batch), plain]
    assert_close(*values)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    assert_close(*(torch.autograd.grad(value, weights) for value in values))


def test_logits_keep_an_order_that_probabilities_lose():
    graph = communities(48)
    taught = torch.tensor([[20.0, 25.0, 30.0]])
    for settings, sees_order in (({}, True), (ON_PROBABILITIES, False)):
        model = model_for("llp", graph, **settings)
        answers = taught if sees_order else taught.sigmoid()
        gap = model.matching(taught.flip(1), answers) - model.matching(taught, answers)
        assert (gap > 1) == sees_order


def test_the_papers_preset_holds_for_the_student_and_its_teacher():
    job = job_and_folder(["model=llp", "dataset=photo", "split=production", "preset=paper"])[0]
    released = {"alpha": 100, "beta": 1000, "match": "probabilities", "anchors": None}
    assert job.model.settings.items() >= released.items()
    teacher = with_model(job, "teacher").model.settings
    assert teacher.items() >= {"lr": 0.001, "batch_size": 65536, "schedule": "constant"}.items()


def test_every_node_anchors_once_an_epoch_and_losses_switch_off():
    graph = communities(48)
    model = model_for("llp", graph, without=["label", "rank"], anchors=None, **ON_PROBABILITIES)
    model.learn_from(model_for("ra", graph))
    model.prepare(graph)
    terms = [
        term
        for number in range(3)
        for term in model.terms(Batch(Training(graph), step=Step(number, 3)))
    ]
    assert sorted(torch.cat([term.anchors for term in terms]).tolist()) == list(range(48))
    taught = terms[0].targets
    assert 0 <= taught.min() < taught.max() <= 1
    assert math.isclose(model.matching(taught.logit(1e-7), taught), 0, abs_tol=1e-6)


def test_bipartite_contexts_lie_on_the_other_side():
    graph = random_graph(30, 200, features=3, left=12)
    contexts = model_for("llp", graph).contexts(graph, torch.arange(30), graph.present_nodes)
    assert (contexts[:12] >= 12).all() and (contexts[12:] < 12).all()


@pytest.mark.parametrize("name", ["mlp", "llp", "logit_kd", "repr_kd"])
def test_a_student_ignores_the_edges(name):
    graph = communities(48)
    model, pairs = model_for(name, graph), all_pairs(graph)
    assert torch.equal(model.score(graph, pairs), model.score(graph.keep_edges(slice(0)), pairs))


def test_teachers_by_name_from_the_cache_and_from_a_folder_agree(cli, files, monkeypatch):
    cli(*files, "model=teacher", "trainer.max_epochs=2", "hydra.run.dir=teacher")
    assert "teacher test" in cli(*files, *QUICK, "model=llp", "hydra.run.dir=fresh")
    monkeypatch.setattr("lp_bench.runs.training.companions.fit", None)
    cli(*files, *QUICK, "model=llp", "hydra.run.dir=cached")
    cli(*files, *QUICK, "model=llp", "teacher=./teacher", "hydra.run.dir=folder")
    results = [Result.read(name) for name in ("fresh", "cached", "folder")]
    assert results[0].summary == results[1].summary == results[2].summary
    assert results[0].beside["teacher"]["summary"] == Result.read("teacher").summary
    assert "another split" in cli(
        *files, *QUICK, "model=llp", "teacher=./teacher", "runs=2", fails=True
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["model=llp", "dataset.features=null"], "the graph has none"),
        (["model=llp", "teacher=no/such/run"], "no run folder"),
        (["model=llp", "teacher=."], "no result.json"),
        (["model=llp", "teacher=llp"], "teacher of its own"),
        (["model=repr_kd", "teacher=fusion"], "has none"),
        (["model=llp", "model.rate=9999"], "over the limit"),
    ],
)
def test_refusals_come_before_any_training(cli, files, monkeypatch, words, message):
    monkeypatch.setattr("lp_bench.runs.training.fitting._train", None)
    assert message in cli(*files, *words, fails=True)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_decoder_starts_out_rising_with_the_inner_product(depth):
    decoder = model_for("mlp", communities(48), decoder_layers=depth).decoder
    z = torch.randn(100, 256)
    pairs = Pairs(torch.combinations(torch.arange(100)).T, 100)
    assert torch.corrcoef(torch.stack([decoder(z, pairs), pairs.dot(z)]))[0, 1] > 0.5


@pytest.mark.parametrize("left", [None, 20])
def test_hard_negatives_estimate_the_mean_over_all_non_edges(left):
    graph = random_graph(50, 150, features=6, left=left)
    model = model_for("mlp", graph, hidden=8)
    encoded = Encoded(model.encode(graph).detach(), None)
    batch = Batch(Training(graph), negatives_per_positive=1000)
    pairs, weights = model.hard_negatives(batch, encoded)
    drawn = pairs[:, weights > 0]
    assert graph.space.allows(drawn).all() and not graph.has_edges(drawn).any()

    every = all_pairs(graph)
    every = every[:, graph.space.allows(every) & ~graph.has_edges(every)]
    products, of_all = (Pairs(index, 50).dot(encoded.z) for index in (pairs, every))
    estimate = (weights * products).sum() / weights.sum()
    assert_close(estimate, of_all.mean(), rtol=0.02, atol=0)
    assert (products[weights > 0] > of_all.quantile(0.9)).float().mean() > 0.3
