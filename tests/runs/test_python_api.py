"""`lp_bench.train` takes what users pass, and leaves their process alone."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import hydra
import numpy as np
import pandas as pd
import pytest
import torch
from graphs import as_pyg, communities

import lp_bench
from lp_bench import LPBenchError

FEW_EPOCHS = {"trainer": {"max_epochs": 5}}


def test_train_works_inside_another_hydra_program():
    with hydra.initialize(None, version_base="1.3"):
        assert lp_bench.train("cn", "cora").model == "cn"
        assert hydra.compose(overrides=["+a=1"]) == {"a": 1}


def test_pairs_outside_the_graph_are_refused():
    graph = communities()
    model = lp_bench.load_model(lp_bench.train("utgcn", as_pyg(graph)).model_path)
    for node in (-1, graph.num_nodes):
        with pytest.raises(LPBenchError, match="node numbers"):
            model.score(graph, torch.tensor([[0], [node]]))


def test_a_graph_may_come_first_and_a_path_may_be_text(files):
    frame = pd.read_csv("edges.csv")
    by_path = lp_bench.train("ra", "edges.csv")
    assert by_path.summary == lp_bench.train("ra", frame).summary
    assert by_path.summary == lp_bench.train("ra", dataset__edges="edges.csv").summary
    for graph in (frame, "edges.csv", frame.to_numpy().tolist()):
        assert lp_bench.train(graph, trainer={"max_epochs": 1}).graph == by_path.graph


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ((["ra", "aa"], "cora"), {}, "beside="),
        (("ra", "coraa"), {}, "Did you mean cora"),
        (("ra", "missing.csv"), {}, "no file missing.csv"),
        (("ra", "cora"), {"features": np.ones((3, 3))}, "graph of your own"),
        (("ra", "cora"), {"runs": {1, 2}}, "cannot be a set"),
    ],
)
def test_a_wrong_call_gets_a_short_message(arguments, settings, message):
    with pytest.raises(LPBenchError, match=message):
        lp_bench.train(*arguments, **settings)


def test_threads_give_the_serial_results_and_leave_the_hosts_hydra_working():
    graph = as_pyg(communities())

    def job(seed):
        result = lp_bench.train("teacher", graph, seed=seed, hidden=8, beside=[], **FEW_EPOCHS)
        return result.summary, lp_bench.load(result).score([("0", "1")]).tolist()

    serial = [job(seed) for seed in range(4)]
    with hydra.initialize(None, version_base="1.3"), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(job, range(4))) == serial
        assert hydra.compose(overrides=["+a=1"]) == {"a": 1}


HOST = """
import gc, logging, os, random, resource, signal, sys, warnings
import hydra, numpy, torch
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

def state():
    return {
        "environment": dict(os.environ),
        "collector": (gc.isenabled(), gc.get_freeze_count(), gc.get_threshold()),
        "limits": resource.getrlimit(resource.RLIMIT_DATA),
        "warnings": (list(warnings.filters), warnings.showwarning),
        "threads": torch.get_num_threads(),
        "torch's generator": torch.get_rng_state().tolist(),
        "Python's generator": random.getstate(),
        "NumPy's generator": numpy.random.get_state()[1].tolist(),
        "hydra": (GlobalHydra.instance().is_initialized(), hydra.version.getbase()),
        "resolvers": OmegaConf.has_resolver("now"),
        "signals": (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "cuda": torch.cuda.is_available,
        "folder": os.getcwd(),
    }

before = state()
import lp_bench
result = lp_bench.train("gcn", "edges.csv", features="x.npy", trainer={"max_epochs": 2})
lp_bench.load(result).top_k(["0"])
after = state()
assert before == after, [key for key in before if before[key] != after[key]]
assert "scipy.signal" not in sys.modules or sys.modules["scipy.signal"].__file__
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no resource limits")
def test_training_leaves_a_fresh_process_as_it_was(files):
    imported_here = ("PYTORCH_", "KMP_", "THP_", "CRC32C")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(imported_here)}
    ran = subprocess.run(
        [sys.executable, "-c", HOST], capture_output=True, text=True, env=environment
    )
    assert ran.returncode == 0, ran.stderr
