"""Many jobs from one command."""

import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import pytest
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper

from lp_bench.runs.output.result import Result

COMMAND = [sys.executable, "-um", "lp_bench"]


def results(folder):
    return {
        path.parent.name: Result.read(path.parent) for path in Path(folder).glob("*/result.json")
    }


def summaries(folder):
    return {name: result.summary for name, result in results(folder).items()}


def test_equivalent_jobs_run_once_and_a_failure_stops_no_other(cli, files):
    words = [
        "-m",
        *files,
        "lr=-1,0.01",
        "model=sgcn,cn",
        "trainer.max_epochs=2",
        "hydra.sweep.dir=sweep",
    ]
    assert "1 of the jobs failed" in cli(*words, fails=True)
    assert sorted(result.model for result in results("sweep").values()) == ["cn", "sgcn"]
    assert "lr=-1 is not possible" in next(Path("sweep").glob("*/error.txt")).read_text()


def test_only_whole_results_of_the_same_inputs_are_reused(cli, files):
    words = ["-m", *files, "model=cn,ra", "hydra.sweep.dir=sweep"]
    assert [cli(*words).count("already done") for _ in range(2)] == [0, 2]
    next(Path("sweep").glob("*/result.json")).write_text('{"format": 1')
    assert cli(*words).count("already done") == 1
    assert cli(*words, "split.test=0.3").count("already done") == 0
    before = summaries("sweep")
    with Path("edges.csv").open("a") as file:
        file.write("0,1\n")
    assert cli(*words).count("already done") == 0
    assert summaries("sweep") != before


def test_a_killed_sweep_resumes_to_the_same_results(cli, files):
    words = [
        "-m",
        *files,
        "model=sgcn,gcn",
        "layers=1,2",
        "trainer.max_epochs=60",
        "runs=2",
        "beside=[]",
    ]
    sweep = subprocess.Popen([*COMMAND, *words, "hydra.sweep.dir=broken"], stdout=subprocess.PIPE)
    next(line for line in sweep.stdout if line.startswith(b"[2]"))
    time.sleep(0.2)
    sweep.send_signal(signal.SIGKILL)
    sweep.communicate()
    done = {path: path.stat().st_mtime_ns for path in Path("broken").glob("*/result.json")}
    assert cli(*words, "hydra.sweep.dir=broken").count("already done") == len(done) >= 2
    assert done == {path: path.stat().st_mtime_ns for path in done}
    cli(*words, "hydra.sweep.dir=whole")
    assert summaries("broken") == summaries("whole")


@pytest.mark.parametrize("launcher", ["joblib hydra.launcher.n_jobs=2", "submitit_local"])
def test_parallel_launchers_give_the_serial_results(cli, files, launcher):
    words = ["-m", *files, "model=sgcn,cn", "trainer.max_epochs=3", "beside=[]"]
    subprocess.run(
        [*COMMAND, *words, *f"hydra/launcher={launcher}".split(), "hydra.sweep.dir=parallel"],
        check=True,
    )
    cli(*words, "hydra.sweep.dir=serial")
    assert summaries("parallel") == summaries("serial") != {}


def test_a_large_sweep_on_slurm_is_several_arrays_whose_jobs_may_resume(cli, monkeypatch):
    launchers = []
    arrays = []

    def launch(launcher, jobs, initial_job_idx):
        launchers.append(launcher.params)
        arrays.append(len(jobs))
        return []

    Plugins.instance()  # Hydra imports its plugins anew when it first looks for them.
    plugin = import_module("hydra_plugins.hydra_submitit_launcher.submitit_launcher")
    monkeypatch.setattr(plugin.SlurmLauncher, "launch", launch)
    monkeypatch.setattr(Sweeper, "validate_batch_is_legal", lambda *_: None)
    cli("-m", "seed=range(2100)", "hydra/launcher=slurm")
    assert arrays == [1000, 1000, 100]
    assert launchers[0]["gpus_per_node"] == 1 and launchers[0]["max_num_timeout"] > 0


def test_a_changed_teacher_or_a_damaged_model_is_computed_again(cli, files):
    Path("conf/model").mkdir(parents=True)
    words = ["-m", *files, "model=logit_kd", "teacher=mine", "trainer.max_epochs=1", "hidden=8"]

    def reused(layers):
        Path("conf/model/mine.yaml").write_text(f"defaults: [utgcn, _self_]\nlayers: {layers}\n")
        return "already done" in cli(*words, "hydra.sweep.dir=sweep", "--config-dir", "conf")

    assert [reused(1), reused(1), reused(2)] == [False, True, False]
    [model] = Path("sweep").rglob("model.safetensors")
    model.write_bytes(model.read_bytes()[:-4] + b"oops")
    assert [reused(2), reused(2)] == [False, True]
