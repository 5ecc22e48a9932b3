"""A job through the command line and through `lp_bench.train`."""

import json
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import hydra
import numpy as np
import pandas as pd
import psutil
import pytest
import pytorch_lightning as pl
import torch
from graphs import MODELS, as_pyg, communities, model_for

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit
from lp_bench.runs import memory, seeds
from lp_bench.runs.output.result import Result
from lp_bench.runs.settings.config import job_and_folder
from lp_bench.runs.training import selection
from lp_bench.storage.tensors import load_tensors, save_tensors


def test_the_first_minute(cli):
    shown = cli(
        "model=sgcn",
        "dataset=cora",
        "runs=2",
        "seed=3",
        "trainer.max_epochs=20",
        "hydra.run.dir=a (1)",
    )
    assert (
        "2,708 nodes" in shown
        and "1,055 target edges" in shown
        and "±" in shown
        and "a (1)" in shown
    )
    result = json.loads(Path("a (1)/result.json").read_text())
    assert (result["format"], result["dataset"], result["split"], result["model"]) == (
        1,
        "cora",
        "random",
        "sgcn",
    )
    assert [(run["seed"], run["epochs"]) for run in result["runs"]] == [(3, 20), (4, 20)]
    aucs = [run["test"]["auc"] for run in result["runs"]]
    assert result["summary"]["test"]["auc"] == {
        "mean": statistics.fmean(aucs),
        "std": statistics.stdev(aucs),
    }
    assert result["runs"][0]["split_hash"] != result["runs"][1]["split_hash"]
    assert sorted(os.listdir("a (1)")) == ["graph.safetensors", "result.json", "seed_3", "seed_4"]


def test_help_and_a_typo_do_not_import_torch():
    code = "import sys; sys.modules['torch'] = None; from lp_bench.cli.main import main; main()"
    shown, typo = (
        subprocess.run([sys.executable, "-c", code, word], capture_output=True, text=True)
        for word in ("--help", "model=sgcnn")
    )
    assert all(name in shown.stdout for name in [*MODELS, "pubmed", "cold_start", "predict"])
    assert typo.returncode == 1 and typo.stderr.startswith(
        "Error: Unknown model 'sgcnn'. Did you mean sgcn?"
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dataset=nowhere", "Unknown dataset"),
        ("lrr=1", "Unknown setting 'lrr'"),
        ("+model.depth=3", "no setting model.depth"),
        ("lr=0", "lr=0 is not possible"),
        ("lr=fast", "lr=fast is not possible"),
        ("lr=0.1,0.2", "add -m"),
        ("layers=1.5", "whole number"),
        ("hidden=-3", "whole number from 1"),
        ("runs=0", "runs=0"),
        ("normalize=l3", "Unknown normalize"),
        ("metrics=[hits@0]", "Unknown metric"),
        ("split.valid=0.6 split.test=0.5", "no training edges"),
        ("split.valid=0.0001", "too small to split"),
        ("split=ogb", "official split"),
        ("split=temporal", "dataset.time"),
        ("split=heart folds=3", "needs split=random"),
        ("split=production model=mf", "cannot score the new nodes"),
        ("split=cold_start model=node2vec", "cannot score the new nodes"),
        ("split=cold_start dataset.features=null", "has no features"),
        ("trainer.max_epochs=0", "max_epochs"),
        ("trainer.accelerator=abacus", "trainer settings"),
        ("trainer.precision=bf16-true", "Unknown trainer.precision"),
        ("model=gcn model.layer=NoConv", "Unknown model.layer"),
        ("model=gin layers=4 lr=1e20", "diverged"),
        ("model=ncn model.dropout=0.3", "several rates"),
        ("+trainer.limit_train_batches=0", "no training step"),
        ("sgcn", "KEY=VALUE"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(cli, files, words, message):
    error = cli(*files, "model=sgcn", *words.split(), "hydra.run.dir=run", fails=True)
    assert message in error and "\n" not in error
    assert not list(Path("run").rglob("*.*"))


def test_a_job_too_large_for_memory_is_refused(cli, files, monkeypatch):
    monkeypatch.setattr(memory, "capacity", lambda: 2**32)
    words = [*files, "model=sgcn", "hidden=16384", "dataset.features=wide.npy"]
    np.save("wide.npy", np.ones((communities().num_nodes, 20_000), np.float32))
    assert "needs at least 6 GB" in cli(*words, fails=True)


@pytest.mark.skipif(sys.platform != "linux" or torch.cuda.is_available(), reason="Linux's limit")
def test_an_allocation_beyond_the_capacity_fails_with_a_remedy(monkeypatch):
    monkeypatch.setattr(memory, "capacity", lambda: psutil.Process().memory_info().rss + 2**28)
    with (
        pytest.raises(LPBenchError, match="lower hidden"),
        memory.explained_exhaustion(),
        memory.within_capacity(),
    ):
        torch.empty(2**29)
    assert len(torch.empty(2**29)) == 2**29


def test_settings_files_apply_unless_overridden():
    def model(*words):
        return job_and_folder(["model=llp", "dataset=cora", *words])[0].config["model"]

    assert (
        model()["rate"],
        model("split=production")["rate"],
        model("split=cold_start")["rate"],
    ) == (1, 3, 3)
    assert model("split=production", "model.rate=7")["rate"] == 7
    assert (model("model.rate=7")["rate"], model("lr=0.5")["lr"]) == (7, 0.5)
    assert model("tuned=none") == job_and_folder(["model=llp", "dataset=power"])[0].config["model"]
    assert job_and_folder(["model=sgcn", "dataset=dblp", "preset=paper"])[0].config["lr"] == 0.2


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


def test_train_works_inside_another_hydra_program():
    with hydra.initialize(None, version_base="1.3"):
        assert lp_bench.train("cn", "cora").model == "cn"
        assert hydra.compose(overrides=["+a=1"]) == {"a": 1}


def test_an_interrupted_job_resumes_to_the_same_result(cli, files, monkeypatch):
    words = [
        *files,
        "model=teacher",
        "hidden=8",
        "runs=2",
        "trainer.max_epochs=12",
        "model.batch_size=99",
    ]
    cli(*words, "hydra.run.dir=whole")
    cli(*files, "model=cn", "hydra.run.dir=run")
    monkeypatch.setattr(selection, "CHECKPOINT_SECONDS", -1)
    validate, calls = selection.Selection.validate, []

    def interrupted(self, *args):
        calls.append((self.seed, self.epochs))
        self.due = 0
        if len(calls) == 12 + 6:
            raise KeyboardInterrupt
        return validate(self, *args)

    monkeypatch.setattr(selection.Selection, "validate", interrupted)
    assert cli(*words, "hydra.run.dir=run", fails=True) == "130"
    assert Result.read("run").model == "cn"
    cli(*words, "hydra.run.dir=run")
    assert calls[18:] == [(1, epoch) for epoch in range(6, 13)]
    assert Result.read("run").summary == Result.read("whole").summary
    assert len(pd.read_csv("run/seed_1/curves.csv")) == 12
    assert sorted(os.listdir("run")) == sorted(os.listdir("whole"))


def test_a_signal_ends_a_job_quietly(files):
    words = [*files, "model=sgcn", "patience=99999", "model.epochs=999999", "hydra.run.dir=run"]
    words[-2] = "+" + words[-2]
    job = subprocess.Popen(
        [sys.executable, "-um", "lp_bench", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    next(line for line in job.stdout if line.startswith(b"Model"))
    time.sleep(0.5)
    job.send_signal(signal.SIGTERM)
    assert (job.communicate(timeout=60)[1], job.returncode) == (b"Interrupted.\n", 130)
    assert not list(Path("run").rglob("*.*"))


def test_a_full_disk_keeps_the_finished_seeds(cli, files, monkeypatch):
    save, calls = seeds.save_model, []

    def limited(path, *args):
        calls.append(path.parent.name)
        if len(calls) == 2:
            raise OSError(28, "No space left on device")
        save(path, *args)

    monkeypatch.setattr(seeds, "save_model", limited)
    words = [*files, "model=utgcn", "runs=2", "hydra.run.dir=run"]
    assert "No space left" in cli(*words, fails=True)
    cli(*words)
    assert calls == ["seed_0", "seed_1", "seed_1"]


def test_a_model_file_cannot_make_code_run():
    path = lp_bench.train("cn", "cora").model_path
    Path("payload.py").write_text("open('ran', 'w')")
    tensors, header = load_tensors(path)
    save_tensors(path, tensors, header | {"class": "payload.Model"})
    with pytest.raises(LPBenchError, match="import its module first"):
        lp_bench.load_model(path)
    assert not Path("ran").exists()
    save_tensors(path, tensors, header | {"format": 99})
    with pytest.raises(LPBenchError, match="upgrade lp_bench"):
        lp_bench.load_model(path)


def test_a_changed_byte_is_noticed_in_a_model_and_mended_in_the_cache(tmp_path):
    def damage(path):
        content = bytearray(path.read_bytes())
        content[-5] ^= 1
        path.write_bytes(content)

    first = lp_bench.train("ra", as_pyg(communities()), split="heart")
    [entry] = (tmp_path / "cache/heart").iterdir()
    whole = load_tensors(entry)[0]
    damage(entry)
    assert lp_bench.train("ra", as_pyg(communities()), split="heart").summary == first.summary
    assert all(torch.equal(whole[name], part) for name, part in load_tensors(entry)[0].items())
    damage(first.graph_path)
    with pytest.raises(LPBenchError, match="damaged"):
        lp_bench.load(first)


def test_pairs_outside_the_graph_are_refused():
    graph = communities()
    model = lp_bench.load_model(lp_bench.train("utgcn", as_pyg(graph)).model_path)
    for node in (-1, graph.num_nodes):
        with pytest.raises(LPBenchError, match="node numbers"):
            model.score(graph, torch.tensor([[0], [node]]))


def test_a_run_replaces_its_own_files_only(cli, files):
    mine = [Path("run/seed_0/notes.txt"), Path("run/seed_2024_nodes.csv")]
    mine[0].parent.mkdir(parents=True)
    for path in mine:
        path.write_text("mine")
    cli(*files, "model=cn", "runs=2", "save=[split]", "hydra.run.dir=run")
    cli(*files, "model=cn", "hydra.run.dir=run")
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert sorted(os.listdir("run/seed_0")) == ["model.safetensors", "notes.txt"]
    assert not Path("run/seed_1").exists()


def test_a_read_only_folder_keeps_its_result(cli, files, monkeypatch):
    cli(*files, "model=cn", "runs=2", "hydra.run.dir=run")
    monkeypatch.setattr(os, "access", lambda path, *_, **__: Path(path).name != "seed_1")
    assert "seed_1" in cli(*files, "model=ra", "hydra.run.dir=run", fails=True)
    assert lp_bench.load("run").model.weighting == "cn"


def test_a_cache_that_cannot_be_written_names_its_setting(cli, files, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("LP_BENCH_DATA", "file/cache")
    assert "LP_BENCH_DATA" in cli(*files, "model=ra", "split=heart", fails=True)


def test_the_command_line_beats_a_preset():
    words = ["model=gcn", "dataset=cora", "preset=paper"]
    rates = [job_and_folder([*words, *w])[0].config["lr"] for w in ([], ["lr=2"], ["model.lr=3"])]
    assert rates == [0.001, 2, 3]


def test_a_plain_trainer_prepares_the_model():
    data = RandomSplit(Dataset(communities()))
    model = model_for("node2vec", data.stages.train, walks=2).train()
    start = model.vectors.clone()
    pl.Trainer(max_epochs=1, logger=False, enable_checkpointing=False).fit(model, datamodule=data)
    assert not torch.equal(model.vectors, start)


def test_features_that_are_all_zero_can_be_saved():
    data = as_pyg(communities())
    data.x = torch.zeros_like(data.x)
    assert lp_bench.load(lp_bench.train("ra", data)).graph.features.nnz == 0


def test_fast_imports_leave_scipy_and_the_collector_whole():
    code = """
import gc
from lp_bench.startup import fast_imports
with fast_imports():
    import scipy.signal
    assert scipy.signal.hamming is None
    from scipy.signal import convolve
assert convolve([1, 2], [1, 1]).tolist() == [1, 3, 2]
assert scipy.signal.convolve is convolve and gc.isenabled()
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
