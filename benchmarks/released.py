"""Epochs and HeaRT's generator beside the authors' programs, in units that carry between machines.

The authors' figures were measured once, on a 2-core machine, and divided by its unit.
"""

import os
import subprocess
import sys
import tempfile
import time

from tables import table
from timing import epoch_seconds, unit_seconds

LLP_SPLIT = {"split.valid": 0.05, "split.test": 0.1, "split.valid_edges_at_test": False}


def heart_seconds() -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "lp_bench",
            "model=ra",
            "split=heart",
            f"hydra.run.dir={folder}",
        ]
        start = time.perf_counter()
        subprocess.run(
            command, env=os.environ | {"LP_BENCH_DATA": folder}, check=True, capture_output=True
        )
        return time.perf_counter() - start


def main() -> None:
    unit, cora = unit_seconds(), {"dataset": "cora"}
    print(f"One unit is {1000 * unit:.0f} ms here.\n")
    row = table(["Job", "Seconds", "Units", "Released units", "× faster"])
    jobs = {
        "`teacher` epoch, Cora": (
            4.0,
            lambda: epoch_seconds(30, model="teacher", **cora, **LLP_SPLIT),
        ),
        "`llp` epoch, Cora": (9.0, lambda: epoch_seconds(20, model="llp", **cora, **LLP_SPLIT)),
        "`sncnc` epoch, Cora, batches of 1,152": (
            14,
            lambda: epoch_seconds(15, model="sncnc", model__batch_size=1152, **cora),
        ),
        "HeaRT negatives, PubMed, whole process": (2100, heart_seconds),
    }
    for name, (released, measure) in jobs.items():
        seconds = measure()
        row(
            name,
            f"{seconds:.3f}",
            f"{seconds / unit:.2f}",
            released,
            f"{released * unit / seconds:.1f}",
        )


if __name__ == "__main__":
    main()
