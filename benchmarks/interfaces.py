"""Whole commands as users type them: wall time and peak memory. interfaces.py [commands] [main]"""

import json
import sys
import tempfile
from pathlib import Path

from processes import baseline, lp_bench, save_split
from tables import table

SWEEP = "-m dataset=cora,citeseer model=sgcn,gcn lr=0.01,0.003 layers=1,2,3 runs=2"
SMALL_SWEEP = "-m dataset=celegans,usair model=sgcn,gcn lr=0.01,0.003 layers=1,2,3 runs=3"
WORKERS = "hydra/launcher=joblib hydra.launcher.n_jobs=2"
COMMANDS = [
    "--help",
    "model=sgnc",
    "model=sgcn dataset=pubmed hydra.run.dir=main",
    "predict run=main k=10 out=top.csv",
    "-m dataset=cora model=cn seed=0 hydra.sweep.dir=one",
    "-m dataset=cora model=cn seed=range(41) hydra.sweep.dir=many",
    f"{SWEEP} hydra.sweep.dir=serial",
    f"{SWEEP} hydra.sweep.dir=parallel {WORKERS}",
    f"{SMALL_SWEEP} hydra.sweep.dir=small_serial",
    f"{SMALL_SWEEP} hydra.sweep.dir=small_parallel {WORKERS}",
    "report runs=serial out=report",
]


def commands(folder: Path) -> None:
    row = table(["Command", "Seconds", "Peak GB"])
    for command in COMMANDS:
        cost = lp_bench(command, folder)
        if command != "model=sgnc":
            cost.checked()
        row(f"`{command}`", f"{cost.seconds:.2f}", f"{cost.gigabytes:.2f}")


def main_job(folder: Path) -> None:
    """`sgcn` on PubMed beside the recipe, on the same splits and to the same stopping rule."""
    row = table(["Seed", "lp_bench s", "Epochs", "Recipe s", "Epochs", "× recipe"])
    for seed in range(3):
        ours = lp_bench(f"seed={seed} hydra.run.dir=.", folder).checked().seconds
        epochs = json.loads((folder / "result.json").read_text())["runs"][0]["epochs"]
        save_split(folder / "split.npz", f"seed={seed}")
        theirs = baseline(folder / "split.npz", "train", "sgcn", "recipe", 10_000, 100).checked()
        ratio = theirs.seconds / ours
        row(seed, f"{ours:.2f}", epochs, f"{theirs.seconds:.1f}", theirs.output, f"{ratio:.1f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["commands", "main"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"commands": commands, "main": main_job}[name](Path(scratch))
        print()
