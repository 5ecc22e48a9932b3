"""What direction costs: each model on a graph with its directions, and on the same graph without.

    python benchmarks/direction.py EDGES.txt [MODEL ...]     or     ... cora_ml [MODEL ...]

It prints the CPU seconds to fit for a fixed number of epochs and to test, and the memory that
this adds to the process. Each job runs in a fork of its own, so it needs Linux.
"""

import ctypes
import multiprocessing
import sys
import time
from dataclasses import replace
from pathlib import Path

import torch

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit
from lp_bench.graph import Graph
from lp_bench.metrics import Ranks, direction_share
from lp_bench.runs.building import build, load_dataset
from lp_bench.runs.settings.config import job_and_folder
from lp_bench.runs.training import fitting
from lp_bench.runs.training.hardware import Hardware
from lp_bench.sampling import Training

MODELS = ["gcn", "sgcn", "utgcn", "mf", "ra", "katz", "ppr", "shortest_path"]
TRAINER = {"max_epochs": 30, "accelerator": "cpu", "devices": 1, "precision": "32-true"}


def peak_megabytes() -> float:
    """The most memory that this fork has held."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure(name: str, graph: Graph) -> tuple[float, float, str]:
    """The seconds, the megabytes, and the test scores as text."""
    job, _ = job_and_folder([f"model={name}", "tuned=none"])
    split = RandomSplit(Dataset(graph))
    valid, test, _ = split.stages
    hardware = Hardware.of(TRAINER)
    ctypes.CDLL(None).malloc_trim(
        0
    )  # Freed memory would otherwise be reused without being counted.
    Path("/proc/self/clear_refs").write_text("5")  # This resets the process's own peak.
    memory_before = peak_megabytes()
    started = time.process_time()
    with hardware.seeded(0):
        model = build("model", job.config["model"], graph.shape)
        fitting.fit(model, Training(valid.graph), split, hardware)
    scores = model.score_stage(test)
    seconds = time.process_time() - started
    megabytes = peak_megabytes() - memory_before

    quality = f"auc {100 * Ranks(*test.separate(scores)).metric('auc'):.1f}"
    if test.both_ways is not None:
        share = direction_share(*test.both_ways.separate(model.score_stage(test.both_ways)))
        quality += f", direction {100 * share:.1f}"
    return seconds, megabytes, quality


def measure_in_fork(name: str, graph: Graph) -> tuple[float, float, str]:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork").Process(
        target=lambda: sender.send(measure(name, graph))
    )
    fork.start()
    sender.close()
    return receiver.recv()


def main(source: str, *models: str) -> None:
    torch.set_num_threads(1)
    key = "dataset.edges" if Path(source).exists() else "dataset"
    job, _ = job_and_folder([f"{key}={source}", "dataset.directed=true"])
    directed = load_dataset(job).graph
    measure("mf", directed.subgraph(directed.degrees > directed.degrees.median()))  # Lazy imports.
    for name in models or MODELS:
        for kind, graph in (("undirected", directed.undirected), ("directed", directed)):
            seconds, megabytes, quality = measure_in_fork(name, replace(graph))
            print(f"{name:14}{kind:11}{seconds:7.2f} s{megabytes:7.0f} MB   {quality}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
