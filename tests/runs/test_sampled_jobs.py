"""`sampling.fanout` as a setting of a job."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from graphs import model_for

import lp_bench
from lp_bench.errors import LPBenchError
from lp_bench.runs.settings.config import job_and_folder


def test_a_sampled_job_learns_and_serves_the_exact_vectors(cli, files):
    cli(*files, "model=sage", "sampling.fanout=[5,3]", "trainer.max_epochs=3", "hydra.run.dir=run")
    result = json.loads(Path("run/result.json").read_text())
    assert result["summary"]["test"]["auc"]["mean"] > 0.8
    assert "ra" in result["beside"]
    predictor = lp_bench.load("run")
    plain = model_for("sage", predictor.graph, layers=2)
    plain.load_state_dict(predictor.model.state_dict())
    z = plain.encode(predictor.graph).detach()
    cli("export", "run=run", "out=export")
    torch.testing.assert_close(torch.from_numpy(np.load("export/embeddings.npy")), z)
    best = predictor.top_k(["3"], k=1).iloc[0]
    assert best["score"] == pytest.approx(float(z[3] @ z[int(best["target"])]), rel=1e-4)


@pytest.mark.parametrize(
    ("words", "layers", "patience"),
    [([], 2, 20), (["layers=2", "patience=9"], 2, 9), (["model.patience=7"], 2, 7)],
)
def test_a_fanout_sets_what_the_user_has_not(words, layers, patience):
    job, _ = job_and_folder(["model=sage", "dataset=cora", "sampling.fanout=[15,10]", *words])
    assert job.model.settings["layers"] == layers
    assert job.model.settings["patience"] == patience


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sampling.fanout=[15,10] layers=3", "does not fit layers=3.*set layers=2"),
        ("sampling.fanout=[15,10] model.layers=1", "does not fit layers=1"),
        ("sampling.fanout=15", r"as in sampling.fanout=\[15,10\]"),
        ("sampling.fanout=[]", "is not possible"),
        ("sampling.fanout=[5,0]", "is not possible"),
        ("sampling.fanout=[2.5]", "is not possible"),
        ("sampling.fanout=[true]", "is not possible"),
        ("sampling.steps=0", "sampling.steps=0 is not possible"),
        ("+sampling.fanuot=[5]", "Did you mean sampling.fanout"),
        ("sampling=3", "sampling.KEY="),
    ],
)
def test_impossible_sampling_is_refused(words, message):
    with pytest.raises(LPBenchError, match=message):
        job_and_folder(["model=sage", *words.split()])


@pytest.mark.parametrize("model", ["ra", "ncn", "llp", "utgcn"])
def test_a_model_that_cannot_sample_says_so_before_reading_the_graph(cli, model):
    error = cli(f"model={model}", "dataset.edges=missing.csv", "sampling.fanout=[5]", fails=True)
    assert f"{model} cannot use sampling.fanout" in error


def test_a_job_that_will_not_fit_names_the_fanout_and_fits_with_it(files, monkeypatch):
    monkeypatch.setattr("lp_bench.runs.memory.capacity", lambda: 200_000)
    job = partial(lp_bench.train, "sgcn", "edges.csv", features="x.npy", beside=[], metrics=["auc"])
    with pytest.raises(LPBenchError, match=r"needs at least .* train it .* sampling\.fanout="):
        job()
    assert job(sampling__fanout=[5], trainer__max_epochs=1).valid_score > 0.8
