"""The training loop."""

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
from graphs import as_pyg, communities, model_for

import lp_bench
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit
from lp_bench.models import Fusion
from lp_bench.runs import memory
from lp_bench.sampling import CorruptedTargets


def test_a_job_too_large_for_memory_is_refused(cli, files, monkeypatch):
    monkeypatch.setattr(memory, "capacity", lambda: 2**32)
    words = [*files, "model=sgcn", "hidden=16384", "dataset.features=wide.npy"]
    np.save("wide.npy", np.ones((communities().num_nodes, 20_000), np.float32))
    assert "needs at least 6 GB" in cli(*words, fails=True)


def test_training_stops_early_and_tests_the_best_weights():
    before = torch.get_rng_state()
    result = lp_bench.train("sgcn", as_pyg(communities()), patience=7, lr=0.1)
    [run], curve = result.runs, pd.read_csv(result.folder / "seed_0/curves.csv")["valid/auc"]
    assert run["epochs"] == len(curve) == curve.idxmax() + 1 + 7
    assert run["valid"]["auc"] == pytest.approx(curve.max())
    assert torch.equal(before, torch.get_rng_state())


def test_reusing_the_validation_pass_changes_nothing(monkeypatch):
    def train():
        return lp_bench.train(
            "gcn", as_pyg(communities()), trainer={"max_epochs": 9}, model__batch_size=99
        ).summary

    reused = train()
    monkeypatch.setattr("lp_bench.models.gnn.LAYERS", ())
    assert train() == reused


def test_models_and_splits_work_with_a_plain_trainer():
    data = RandomSplit(Dataset(communities()))
    model = model_for("sgcn", data.stages.train).train()
    trainer = pl.Trainer(max_epochs=20, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(model, datamodule=data)
    assert trainer.test(model, datamodule=data)[0]["test/auc"] > 0.8


def test_a_plain_trainer_prepares_the_model():
    data = RandomSplit(Dataset(communities()))
    model = model_for("node2vec", data.stages.train, walks=2).train()
    start = model.vectors.clone()
    pl.Trainer(max_epochs=1, logger=False, enable_checkpointing=False).fit(model, datamodule=data)
    assert not torch.equal(model.vectors, start)


def test_a_refitted_model_expects_the_new_nodes_that_the_tested_one_did(monkeypatch):
    seen = []
    sampler = Fusion.sampler
    monkeypatch.setattr(Fusion, "sampler", lambda m, t: seen.append(t) or sampler(m, t))
    graph = communities()
    settings = {"split": "cold_start", "refit": True, "beside": [], "metrics": ["auc"]}
    lp_bench.train("fusion", as_pyg(graph), trainer={"max_epochs": 1}, **settings)
    tested, refitted = seen
    assert refitted.arrivals == tested.arrivals is not None
    assert refitted.graph.num_edges == graph.num_edges


@pytest.mark.parametrize("name", ["fusion", "node2vec"])
def test_every_model_that_learns_follows_the_trainers_settings(name):
    result = lp_bench.train(name, as_pyg(communities()), beside=[], trainer={"max_epochs": 2})
    assert result.runs[0]["epochs"] == len(pd.read_csv(result.folder / "seed_0/curves.csv")) == 2


def test_the_chosen_negative_sampler_feeds_training(monkeypatch):
    calls = []
    sample = CorruptedTargets.sample
    monkeypatch.setattr(CorruptedTargets, "sample", lambda *a: calls.append(1) or sample(*a))
    lp_bench.train("sgcn", "cora", negatives="corrupted", trainer={"max_epochs": 3})
    assert len(calls) == 3
