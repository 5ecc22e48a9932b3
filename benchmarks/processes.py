"""Commands in processes of their own, as users run them: wall time and peak memory."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent.resolve()
LIMIT_SECONDS = 240
#: The allocator settings that the command line gives its own process. The baselines get them too.
ALLOCATOR = {
    "THP_MEM_ALLOC_ENABLE": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**26),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    status: int
    output: str

    def checked(self) -> "Cost":
        if self.status:
            sys.exit(self.output or f"A process ended with status {self.status}.")
        return self


def python(
    *words: object, folder: Path | str = ".", cache: Path | None = None, tuned: bool = False
) -> Cost:
    """Run Python, with the `ALLOCATOR` settings only if `tuned`."""
    env = {key: value for key, value in os.environ.items() if key not in ALLOCATOR}
    env |= ALLOCATOR if tuned else {}
    env["PYTHONPATH"] = os.pathsep.join([str(HERE), str(HERE.parent)])
    env |= {"LP_BENCH_DATA": str(cache)} if cache else {}
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, words)], cwd=folder, env=env, stdout=output, stderr=output
        )
        timer = threading.Timer(LIMIT_SECONDS, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        seconds = time.perf_counter() - start
        output.seek(0)
        return Cost(seconds, usage.ru_maxrss / 2**20, status, output.read().strip())


def lp_bench(command: str, folder: Path | str, cache: Path | None = None) -> Cost:
    """A command line. Those that train also know the generated graphs."""
    words = command.split()
    trains = "=" in words[0] or words[0] == "-m"
    flags = ["--config-dir", HERE / "conf"] if trains else []
    return python("-m", "lp_bench", *words, *flags, folder=folder, cache=cache)


def epoch_cost(settings: str, epochs: int) -> Cost:
    """The median epoch of a real job, validation and logging included, and the job's memory."""
    with tempfile.TemporaryDirectory() as out:
        length = f"patience={epochs} trainer.max_epochs={epochs}"
        cost = lp_bench(f"{settings} {length} hydra.run.dir=.", out).checked()
        with (Path(out) / "seed_0/curves.csv").open() as file:
            ends = [float(row["seconds"]) for row in csv.DictReader(file)]
    return cost._replace(seconds=statistics.median(b - a for a, b in pairwise(ends)))


def save_split(path: Path, settings: str) -> None:
    """Write a job's training graph and validation pairs, for `baselines.py`."""
    python(HERE / "splits.py", path, *settings.split()).checked()


def baseline(path: Path, *words: object) -> Cost:
    return python(HERE / "baselines.py", path, *words, tuned=True)


def baseline_epochs(dataset: str, *models: str) -> dict[str, list[float]]:
    """The seconds of a recipe epoch and of a tuned one, for each model."""
    with tempfile.TemporaryDirectory() as folder:
        save_split(path := Path(folder) / "split.npz", f"dataset={dataset}")
        return json.loads(baseline(path, "time", *models).checked().output)
