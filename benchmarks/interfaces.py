"""Whole commands as users type them: wall time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tables import table

RECIPE = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})
import torch
from baselines import pyg_epoch
from lp_bench.data.bundled import load
from lp_bench.graph import Stage
graph = load("pubmed").graph
role = torch.rand(graph.num_edges)
valid = graph.edges[:, role > 0.9]
stage = Stage(graph.keep_edges(role < 0.7), valid, graph.non_edges.sample(valid.shape[1]))
epoch, best, waited = pyg_epoch("sgcn", stage, False, torch.device("cpu")), 0, 0
while waited < 100:
    auc = epoch()
    best, waited = (auc, 0) if auc > best else (best, waited + 1)
"""
SWEEP = "-m dataset=cora,citeseer model=sgcn,gcn lr=0.01,0.003 layers=1,2,3 runs=2"


def run(words: list[str], folder: str) -> tuple[float, float]:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *words], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert not status or "model=sgnc" in words, words
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def main() -> None:
    row = table(["Command", "Seconds", "Peak GB"])
    commands = [
        "--help",
        "model=sgnc",
        "model=sgcn dataset=pubmed hydra.run.dir=main",
        "predict run=main k=10 out=top.csv",
        "-m dataset=cora model=cn seed=0 hydra.sweep.dir=one",
        "-m dataset=cora model=cn seed=range(41) hydra.sweep.dir=many",
        f"{SWEEP} hydra.sweep.dir=serial",
        f"{SWEEP} hydra.sweep.dir=parallel hydra/launcher=joblib hydra.launcher.n_jobs=2",
        "report runs=serial out=report",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for command in commands:
            seconds, memory = run(["-m", "lp_bench", *command.split()], folder)
            row(f"`{command}`", f"{seconds:.2f}", f"{memory:.2f}")
        seconds, memory = run(["-c", RECIPE], folder)
        row(
            "The PyG recipe for `sgcn` on PubMed, to the same stopping rule",
            f"{seconds:.2f}",
            f"{memory:.2f}",
        )


if __name__ == "__main__":
    main()
