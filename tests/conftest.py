import os
import socket
import sys

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings

sys.modules["outdated"] = None  # Or importing ogb asks the internet for its newest version.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "WANDB_MODE": "offline", "OMP_NUM_THREADS": "1"}
os.environ |= {
    "WANDB_ERROR_REPORTING": "false",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}
torch.set_num_threads(1)
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and cache, and can reach only this machine."""
    monkeypatch.chdir(tmp_path)
    for name in ("LP_BENCH_DATA", "WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "cache"))
    monkeypatch.setenv("LP_BENCH_MIRROR", str(tmp_path / "mirror"))
    resolve = socket.getaddrinfo

    def local_only(host, *args, **kwargs):
        assert host in ("127.0.0.1", "localhost", None), f"a test tried to reach {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", local_only)
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def without_run_pages(monkeypatch):
    """Pages would slow hundreds of jobs down. Their own tests replace this fixture."""
    for module in ("lp_bench.api", "lp_bench.reports.run_page"):
        monkeypatch.setattr(f"{module}.write_page", lambda *_: [])


@pytest.fixture(autouse=True)
def with_few_steps(monkeypatch):
    """Under `step_factor`, a tiny graph would get the steps of 10,000 edges. One test holds that."""
    monkeypatch.setattr("lp_bench.models.base._FEWEST_COUNTED_EDGES", 1)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process. Returns its output, or with `fails` its error."""
    from lp_bench.cli.main import main

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["lp-bench", *map(str, words)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        try:
            main()
            code = None
        except SystemExit as stop:
            code = stop.code
        out = capsys.readouterr()
        assert bool(code) == fails, (code, out)
        assert "Error executing job" not in out.err
        return str(code) if fails else out.out + out.err

    return run


@pytest.fixture
def files(tmp_path):
    """A small graph with communities, as the words that name its edge list and features.

    They ask for metrics of pairs and one baseline only, which keeps a job quick.
    """
    from graphs import communities

    graph = communities()
    np.savetxt("edges.csv", graph.edges.T, "%d", ",", header="source,target", comments="")
    np.save("x.npy", graph.features.to_dense())
    inputs = [f"dataset.edges={tmp_path}/edges.csv", f"dataset.features={tmp_path}/x.npy"]
    return [*inputs, "metrics=[auc,mrr,hits@10,hits@20]", "beside=[ra]"]
