"""Medians of repeated timings, and the unit that carries a time to another machine."""

import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import pandas as pd
import torch
from baselines import pyg_epoch

import lp_bench
from lp_bench.data.splits import Split
from lp_bench.runs.building import build_dataset, build_split
from lp_bench.runs.config import job_and_folder

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")


def median_seconds(call: Callable[[], Any], seconds: float = 1.0, least: int = 3) -> float:
    call()
    times: list[float] = []
    while len(times) < least or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def split_of(*overrides: str) -> Split:
    job, _ = job_and_folder(overrides)
    return build_split(job, build_dataset(job), 0)


def epoch_seconds(epochs: int, **settings: Any) -> float:
    """The median epoch of a real job: Trainer, validation and default logging included."""
    with tempfile.TemporaryDirectory() as out:
        lp_bench.train(out=out, patience=epochs, trainer={"max_epochs": epochs}, **settings)
        return float(pd.read_csv(f"{out}/seed_0/curves.csv")["seconds"].diff().median())


def unit_seconds() -> float:
    """One unit is an epoch of the PyG recipe for `gcn` on CiteSeer."""
    return median_seconds(
        pyg_epoch("gcn", split_of("dataset=citeseer").stages.valid, False, DEVICE)
    )
