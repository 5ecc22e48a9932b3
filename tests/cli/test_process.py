"""The command line's own process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch

from lp_bench import LPBenchError
from lp_bench.cli.process import within_capacity
from lp_bench.runs import memory


@pytest.mark.skipif(sys.platform != "linux" or torch.cuda.is_available(), reason="Linux's limit")
def test_an_allocation_beyond_the_capacity_fails_with_a_remedy(monkeypatch):
    monkeypatch.setattr(memory, "capacity", lambda: psutil.Process().memory_info().rss + 2**28)
    with (
        pytest.raises(LPBenchError, match="lower hidden"),
        memory.explained_exhaustion(),
        within_capacity(),
    ):
        torch.empty(2**29)
    assert len(torch.empty(2**29)) == 2**29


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


def test_tuned_imports_skip_optional_libraries_and_leave_them_usable():
    code = """
import gc, sys
from lp_bench.cli.process import tuned_imports
with tuned_imports():
    import torchmetrics
assert not {"matplotlib", "scipy.signal"} & set(sys.modules)
from lightning_utilities.core.imports import RequirementCache, package_available
assert RequirementCache("matplotlib") and package_available("scipy") and gc.isenabled()
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


ENDLESS = ["model=sgcn", "patience=999999", "+model.epochs=999999", "beside=[]"]


@pytest.mark.parametrize(
    ("words", "ending"),
    [
        (["trainer.devices=2", "trainer.accelerator=cpu"], signal.SIGTERM),
        (["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"], signal.SIGKILL),
    ],
)
def test_no_worker_outlives_the_command(files, words, ending):
    folders = ["hydra.run.dir=run", "hydra.sweep.dir=run"]
    command = psutil.Popen([sys.executable, "-m", "lp_bench", *files, *ENDLESS, *folders, *words])

    def torch_workers():
        children = command.children(recursive=True)
        return [c for c in children if any("libtorch" in m.path for m in c.memory_maps())]

    def is_at_work():
        return len(torch_workers()) == 2 or list(Path("run").glob("*/.partial-*"))

    deadline = time.monotonic() + 120
    while not is_at_work() and time.monotonic() < deadline:
        time.sleep(0.2)
    everyone = [command, *command.children(recursive=True)]
    command.send_signal(ending)
    deadline = time.monotonic() + 60
    alive = everyone
    while alive and time.monotonic() < deadline:
        _, alive = psutil.wait_procs(alive, timeout=0.2)
        alive = [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    for process in alive:
        process.kill()
    assert len(everyone) >= 3 and not alive


def test_ctrl_c_during_the_first_imports_gives_no_traceback():
    code = """
import sys
class Interrupting:
    def find_spec(self, name, *_):
        if name == "hydra":
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupting())
import runpy
runpy.run_module("lp_bench", run_name="__main__")
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ran.stderr, ran.returncode) == ("Interrupted.\n", 130)


@pytest.mark.skipif(sys.platform == "win32", reason="the mock commands are shell scripts")
def test_a_refused_sbatch_gives_a_short_message(cli, files, monkeypatch):
    Path("bin").mkdir()
    for name in ("sbatch", "srun"):
        Path("bin", name).write_text("#!/bin/sh\necho 'invalid partition: none' >&2\nexit 1\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    error = cli("-m", *files, "model=cn,ra", "hydra/launcher=slurm", fails=True)
    assert "invalid partition" in error and "hydra.launcher.partition" in error
