"""One job on several processes: spawned by the job itself, or started by torchrun or srun."""

import multiprocessing
import os
import socket
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import lp_bench
from lp_bench.models.lists import evaluate_lists
from lp_bench.runs.building import build_split, load_dataset
from lp_bench.runs.output.result import Result
from lp_bench.runs.settings.config import job_and_folder
from lp_bench.runs.training.evaluation import evaluate

PAIR_METRICS = ["auc", "mrr", "hits@20"]
LIST_METRICS = ["recall@5", "ndcg@10", "top@30"]
SHORT = [
    "trainer.max_epochs=4",
    "trainer.accelerator=cpu",
    "model.batch_size=99",
    "hidden=16",
    f"metrics=[{','.join(PAIR_METRICS + LIST_METRICS)}]",
]


def assert_equals_a_single_evaluation(result, words):
    job, _ = job_and_folder(words)
    for run in result.runs:
        split = build_split(job, load_dataset(job), run["seed"])
        model = lp_bench.load_model(result.seed_model_path(run["seed"]))
        stages = zip(("valid", "test"), split.stages.scored, split.earlier_links(), strict=True)
        for name, stage, known in stages:
            alone = evaluate(stage, model.score_stage(stage), [*PAIR_METRICS, result["monitor"]])
            alone |= evaluate_lists(model, stage, known, LIST_METRICS).values
            assert run[name] == pytest.approx(alone, abs=1e-9)
        curve = pd.read_csv(result.folder / f"seed_{run['seed']}/curves.csv")
        assert len(curve) == run["epochs"] == 4
        assert run["valid"][result.monitor] == pytest.approx(curve.iloc[:, -1].max())


@pytest.fixture
def as_in_a_joblib_worker():
    default = multiprocessing.get_start_method(allow_none=True)
    import_module("joblib.externals.loky")
    multiprocessing.set_start_method("loky", force=True)
    yield
    assert multiprocessing.get_start_method() == "loky"
    multiprocessing.set_start_method(default, force=True)


def test_two_spawned_ranks_in_a_sweep_equal_a_single_evaluation(cli, files, as_in_a_joblib_worker):
    words = [*files, *SHORT, "model=teacher"]
    shown = cli("-m", *words, "trainer.devices=2", "hydra.sweep.dir=sweep")
    [folder] = Path("sweep").glob("file-*")
    assert_equals_a_single_evaluation(Result.read(folder), words)
    assert len(shown.splitlines()) == 3


@pytest.fixture
def port():
    """A free port. While this socket holds it, the system gives it only to one who names it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_two_torchrun_nodes_train_one_model_that_equals_a_single_evaluation(files, port):
    words = [*files, *SHORT, "model=llp", "runs=2", "refit=true", "page=false"]
    meeting = ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", *meeting]
    job = ["-m", "lp_bench", *words, "trainer.num_nodes=2", "hydra.run.dir=run"]
    nodes = []
    for node in range(2):
        machine = Path(f"machine_{node}").absolute()  # They share no run folder and no cache.
        machine.mkdir()
        nodes.append(
            subprocess.Popen(
                [*torchrun, f"--node-rank={node}", *job],
                cwd=machine,
                env=os.environ | {"LP_BENCH_DATA": str(machine / "cache")},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        )
    try:
        screens = [node.communicate(timeout=300)[0] for node in nodes]
    finally:
        for node in nodes:
            node.terminate()
    assert [node.returncode for node in nodes] == [0, 0], screens
    assert "Saved" in screens[0] and "unused_parameters" not in screens[0]
    assert "Seed" not in screens[1] and "Saved" not in screens[1]
    assert not [path for path in Path("machine_1").rglob("*") if path.is_file()]
    result = Result.read("machine_0/run")
    assert set(result.beside) == {"teacher", "ra"} and len(result.runs) == 2
    assert_equals_a_single_evaluation(result, words)


DYING_MODEL = """
import os, signal
import torch
from lp_bench.models import GNN

class Dying(GNN):
    def loss(self, batch):
        if torch.distributed.get_rank() == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().loss(batch)
"""


def test_a_killed_rank_ends_the_job_with_the_cause(cli, files, monkeypatch, tmp_path):
    Path("dying.py").write_text(DYING_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    words = [*files, *SHORT, "model=gcn", "model._target_=dying.Dying", "trainer.devices=2"]
    error = cli(*words, fails=True)
    assert "Rank 1 was killed" in error and "lower trainer.devices" in error
    assert not multiprocessing.active_children()
