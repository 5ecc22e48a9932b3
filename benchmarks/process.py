"""What each way of tuning the command line's process saves: process.py [TUNING ...]

Each job runs with every tuning and without the one named, by turns. The figures are the least
wall seconds of each.
"""

import sys
import tempfile

from processes import HERE, python
from tables import table

REPEATS = 3
SHORT = "model=cn dataset=cora"
MAIN = "model=sgcn dataset=pubmed"
LARGE = "model=gcn dataset=collab_size trainer.max_epochs=10"

#: Each function of `lp_bench.cli.process`, and the job in which it matters most.
TUNINGS = {
    "use_huge_pages": LARGE,
    "keep_freed_memory": MAIN,
    "collector_paused": SHORT,
    "optional_imports_skipped": SHORT,
}
COMMAND_LINE = """
import contextlib, runpy, sys
from lp_bench.cli import process
if left_out := sys.argv.pop(1):
    setattr(process, left_out, contextlib.nullcontext)
runpy.run_module("lp_bench", run_name="__main__")
"""


def seconds(job: str, left_out: str = "") -> float:
    with tempfile.TemporaryDirectory() as folder:
        words = [*job.split(), "--config-dir", HERE / "conf"]
        return python("-c", COMMAND_LINE, left_out, *words, folder=folder).checked().seconds


def main(names: list[str]) -> None:
    row = table(["Tuning", "Job", "With, s", "Without, s", "Extra time without"])
    for name in names or TUNINGS:
        job = TUNINGS[name]
        turns = [(seconds(job), seconds(job, name)) for _ in range(REPEATS)]
        tuned = min(turn[0] for turn in turns)
        plain = min(turn[1] for turn in turns)
        row(name, f"`{job}`", f"{tuned:.2f}", f"{plain:.2f}", f"{plain / tuned - 1:+.0%}")


if __name__ == "__main__":
    main(sys.argv[1:])
