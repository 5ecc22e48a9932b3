"""Search the first paper's grid on validation: search_grid.py DIR DATASET MODEL [MODEL ...]

Every setting gets two short runs, in DIR-screening. The three best get ten full runs in DIR,
where `report` chooses among them and any other results. No test score is read. It is resumable.
"""

import subprocess
import sys
from pathlib import Path

from omegaconf import OmegaConf

from lp_bench.runs.output.result import RESULT_FILE, Result
from lp_bench.runs.settings.composing import CONF

SETTINGS = ("layers", "lr", "hidden")
FINALISTS = 3


def sweep(folder: Path, *words: str) -> None:
    """A setting that diverges fails its job, and drops out."""
    command = [sys.executable, "-m", "lp_bench", "-m", f"hydra.sweep.dir={folder}", "tuned=none"]
    subprocess.run([*command, *words], check=False)


def search(folder: Path, dataset: str, model: str) -> None:
    grid = OmegaConf.load(CONF / "experiment/grid.yaml").hydra.sweeper.params
    cell, screening = [f"dataset={dataset}", f"model={model}"], Path(f"{folder}-screening")
    values = [f"{key}={grid[key]}" for key in SETTINGS]
    sweep(screening, *cell, *values, "runs=2", "patience=100", "trainer.max_epochs=500")
    found = screening.glob(f"{dataset}-random-{model}-*/{RESULT_FILE}")
    results = sorted((Result.read(path.parent) for path in found), key=lambda r: -r.valid_score)
    for result in results[:FINALISTS]:
        chosen = [f"{k}={result.config[k]}" for k in SETTINGS if result.config[k] is not None]
        sweep(folder, *cell, *chosen, "runs=10", "patience=250")


if __name__ == "__main__":
    for name in sys.argv[3:]:
        search(Path(sys.argv[1]), sys.argv[2], name)
