"""A GPU that cannot be used, and memory that runs out."""

import pytest
import torch
from graphs import as_pyg, communities

import lp_bench
from lp_bench import LPBenchError
from lp_bench.runs.output.result import Result
from lp_bench.runs.training.hardware import Hardware

NO_MEMORY = "DefaultCPUAllocator: can't allocate memory: you tried to allocate 99 bytes."


@pytest.fixture
def old_driver(monkeypatch):
    """The driver's management library reports a GPU, and every use of it fails."""

    def too_old(*_):
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040).")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", too_old)
    monkeypatch.setattr(torch.cuda.random, "_lazy_init", too_old)


@pytest.mark.parametrize("accelerator", ["cpu", "auto"])
def test_a_driver_that_is_too_old_leaves_the_cpu(cli, files, old_driver, accelerator):
    words = [*files, "model=sgcn", "trainer.max_epochs=2", f"trainer.accelerator={accelerator}"]
    shown = cli(*words, "hydra.run.dir=run")
    assert shown.count("driver on your system is too old") == (accelerator == "auto")
    assert Result.read("run").environment["gpu"] is None
    assert "rank" in cli("predict", "run=run", "nodes=[0]")


def test_asking_for_a_gpu_that_cannot_work_names_the_cause(cli, files, old_driver):
    assert "too old" in cli(*files, "model=sgcn", "trainer.accelerator=cuda", fails=True)


@pytest.mark.parametrize(
    ("devices", "gpus", "tried"), [(1, (0,), 0), (2, (0, 1), 0), ([1], (1,), 1)]
)
@pytest.mark.parametrize(
    "cause", ["out of memory", "CUDA-capable device(s) is/are busy or unavailable"]
)
def test_a_gpu_that_other_jobs_fill_does_not_send_a_job_to_the_cpu(
    monkeypatch, cause, devices, gpus, tried
):
    def occupied(*_, device):
        assert device == f"cuda:{tried}"
        raise RuntimeError(f"CUDA error: {cause}")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch, "ones", occupied)
    trainer = {"accelerator": "auto", "devices": devices, "precision": 32, "max_epochs": None}
    hardware = Hardware.of(trainer)
    assert (hardware.gpus, hardware.note) == (gpus, None)


def test_predict_out_of_memory_never_advises_a_k_below_one(monkeypatch):
    def against_all(*_):
        raise RuntimeError(NO_MEMORY)

    predictor = lp_bench.load(lp_bench.train("utgcn", as_pyg(communities())))
    monkeypatch.setattr(type(predictor.model), "against_all", against_all)
    with pytest.raises(LPBenchError, match="lower hidden") as refusal:
        predictor.top_k(["0"], k=1)
    assert "lower k" not in str(refusal.value)


@pytest.mark.parametrize("name", ["ncnc", "llp"])
def test_training_and_testing_leave_out_most_nodes_without_edges(monkeypatch, name):
    graph = as_pyg(communities())
    graph.x = torch.cat([graph.x[:, :4], torch.rand(50_000, 4)])
    graph.num_nodes = len(graph.x)
    sizes = []
    inputs = lp_bench.models.LinkPredictor.inputs
    monkeypatch.setattr(
        lp_bench.models.LinkPredictor,
        "inputs",
        lambda model, graph: sizes.append(graph.num_nodes) or inputs(model, graph),
    )
    settings = {"hidden": 8, "teacher": "sgcn", "beside": [], "metrics": ["auc"], "refit": True}
    lp_bench.train(name, graph, trainer={"max_epochs": 1}, **settings)
    assert 4096 <= max(sizes) < 5000
