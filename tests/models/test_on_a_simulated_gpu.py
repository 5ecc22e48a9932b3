"""Every model takes its CUDA branches, mixes no devices, and keeps a step's traffic small."""

import copy

import pytest
import torch
import torch_geometric.nn  # noqa: F401  It must not be imported while torch is patched.
from directed_graphs import groups_in_a_circle
from graphs import MODELS, communities, model_for, random_graph, settings_of
from pytorch_lightning.accelerators import CPUAccelerator
from pytorch_lightning.strategies import SingleDeviceStrategy
from simulated_gpu import GPU, DeviceError, simulated_gpu
from torch.testing import assert_close

from lp_bench import LPBenchError
from lp_bench.data import bundled
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit, TemporalSplit
from lp_bench.models.protocols import NeedsTeacher
from lp_bench.models.recommend import Recommender
from lp_bench.runs.training import fitting
from lp_bench.runs.training.hardware import Hardware
from lp_bench.sampling import Training

NEED_TIMES = ("recent", "last_contact")
ON_A_LOG = (*NEED_TIMES, "ranker", "gcn", "utgcn", "ra", "katz", "ppr", "rp3beta")
#: The settings that keep a model small, where it has them.
SMALL = {
    "hidden": 8,
    "examples": 50,
    "walks": 2,
    "pooled_nodes": 10,
    "permutations": 16,
    "dimensions": 6,
    "folds": 2,
    "layers": 2,
}
MOST_OPERATIONS = 700
MOST_SYNCS = 25


@pytest.fixture
def hardware(monkeypatch):
    """Lightning's Trainer runs as it does on the CPU, but moves everything to `GPU`."""
    on_gpu = property(lambda _: GPU, lambda *_: None)
    monkeypatch.setattr(SingleDeviceStrategy, "root_device", on_gpu)
    monkeypatch.setattr(CPUAccelerator, "setup_device", lambda *_: None)
    monkeypatch.setattr(Hardware, "device", on_gpu)
    return Hardware.of({"max_epochs": 2, "accelerator": "cpu", "devices": 1, "precision": "32"})


def counted_steps(model, counts):
    """A list that gets the counts of each training step, with the sampler's work before it."""
    steps = []

    def end_step(*_):
        steps.append(copy.copy(counts))
        counts.reset()

    model.on_train_epoch_start = counts.reset
    model.on_train_batch_end = end_step
    return steps


def check_model(name, split, hardware):
    train, test = split.stages.train, split.stages.test
    model = model_for(name, train, **{key: SMALL[key] for key in SMALL.keys() & settings_of(name)})
    if isinstance(model, NeedsTeacher):
        model.learn_from(model_for("sgcn", train))
    nodes = test.graph.present_nodes[:3]
    with simulated_gpu() as counts:
        steps = counted_steps(model, counts)
        fitting.fit(model, Training(train, split.arrivals), split, hardware)
        [scores] = fitting.predict(model, [test], hardware)
        best, _ = Recommender(model.to(GPU), test.graph).top_k(nodes, k=5)
        model.cpu()

    assert bool(steps) == model.trainable
    if steps:  # The first epoch also fills the graph's caches.
        assert 0 < steps[-1].operations <= MOST_OPERATIONS
        assert steps[-1].syncs <= MOST_SYNCS
    tolerance = {"atol": 2e-3, "rtol": 2e-3}
    assert_close(scores, model.score(test.graph, test.pairs), **tolerance)
    assert_close(best, Recommender(model, test.graph).top_k(nodes, k=5)[0], **tolerance)


@pytest.mark.parametrize("name", [name for name in MODELS if name not in NEED_TIMES])
def test_a_model_trains_there_and_scores_as_on_the_host(name, hardware):
    check_model(name, RandomSplit(Dataset(communities(48))), hardware)


@pytest.mark.parametrize("name", ON_A_LOG)
def test_the_same_with_direction_and_time(name, hardware):
    check_model(name, TemporalSplit(groups_in_a_circle(rows=400)), hardware)


def test_features_that_stay_on_the_host_are_refused_without_a_fanout(hardware, monkeypatch):
    monkeypatch.setattr("lp_bench.graph.large_features._CHUNKS_FOR_FEATURES", 0)
    split = RandomSplit(Dataset(random_graph(features=5)))
    with pytest.raises(LPBenchError, match=r"sampling\.fanout"):
        check_model("mlp", split, hardware)
    check_model("ra", split, hardware)


def second_step(name, graph, **settings):
    """The counts of a step at the model's own width, once the first has filled the caches."""
    model = model_for(name, graph, **settings).train()
    with simulated_gpu() as counts:
        optimizer = model.to(GPU).configure_optimizers()
        sampler = model.sampler(Training(graph).to(GPU))
        for _ in range(2):
            batch = next(iter(sampler))
            counts.reset()
            optimizer.zero_grad()
            model.loss(batch.to(GPU)).backward()
            model.on_before_optimizer_step(optimizer)
            optimizer.step()
    return counts


def test_completion_on_a_dense_graph_seldom_makes_the_host_wait():
    graph = random_graph(400, 15_500, features=16)
    assert graph.degrees.float().mean() > 70
    assert second_step("ncnc", graph).syncs < 50


def test_the_teacher_decodes_all_of_pubmeds_pairs_in_few_operations():
    graph = RandomSplit(bundled.load("pubmed")).stages.train
    one_batch = {"batch_size": graph.num_edges, "step_factor": None, "schedule": "constant"}
    counts = second_step("teacher", graph, **one_batch)
    assert counts.operations < 200


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(3),
        lambda x: x.index_select(0, torch.arange(2)),
        lambda x: torch.ones(3)[x.long()],
        lambda x: torch.zeros(()).add_(x.sum()),
        lambda x: (2 * x)[1:].numpy(),
        lambda x: torch.rand(3, device=x.device, generator=torch.Generator()),
    ],
)
def test_the_simulation_refuses_what_cuda_does(mistake):
    with simulated_gpu(), pytest.raises(DeviceError):
        mistake(torch.ones(3, device=GPU))


def test_the_simulation_counts_operations_and_syncs():
    with simulated_gpu() as counts:
        x = torch.arange(4, device=GPU)
        assert int(x[x > 1].sum()) == 5
    assert (counts.operations, counts.syncs) == (4, 2)
