"""`search=`: a study of its own, with the same number of trials, for each cell of the report."""

import itertools
import re
from collections.abc import Callable
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser

from lp_bench.cli.arguments import split_config_dirs
from lp_bench.cli.launchers import jobs_at_once
from lp_bench.cli.sweep import begin_sweep, end_sweep
from lp_bench.errors import require
from lp_bench.runs.settings.composing import composed
from lp_bench.runs.settings.overrides import explained, key_of, quoted

BEST_FILE = "optimization_results.yaml"
# These say what is measured, and for whom. To search over them would pick the easiest task.
_CELL_KEYS = ("dataset", "split", "model", "teacher", "label", "seed")
_CELL_PREFIXES = ("dataset.", "split.")


def is_search(words: list[str]) -> bool:
    """Whether the command line asks for a search."""
    return any(key_of(word) == "search" and word != "search=null" for word in words)


def search_each_cell(words: list[str], start_hydra: Callable[[list[str]], None]) -> None:
    """Start Hydra's sweeper once for each combination of datasets, splits and models."""
    config_dirs, rest = split_config_dirs(words)
    settings = [word for word in rest if not word.startswith("-")]
    flags = [word for word in words if word not in settings]
    single = [word for word in settings if not _is_sweep(word)]
    with composed(single, config_dirs) as config:
        folder = Path(config.hydra.sweep.dir)
        launcher = config.hydra.launcher
        recipe = [f"{key}={value}" for key, value in (config.hydra.sweeper.params or {}).items()]
        shared = [f"hydra.sweep.dir={quoted(str(folder))}", "~hydra.callbacks.summary"]
        if "hydra.sweeper.n_jobs" not in map(key_of, settings):
            shared.append(f"hydra.sweeper.n_jobs={jobs_at_once(launcher)}")
    begin_sweep(folder, launcher)
    # The command line comes after the recipe, so it wins.
    by_key = {key_of(word): word for word in [*recipe, *settings]}
    axes = [word for key, word in by_key.items() if _makes_cells(key) and _is_sweep(word)]
    searched = [word for word in settings if word not in axes]
    for cell in itertools.product(*map(_alternatives, axes)):
        start_hydra([*cell, *searched, *shared, *flags])
        if cell:
            name = re.sub(r"[^\w.=-]+", "_", "-".join(cell))
            (folder / BEST_FILE).replace(folder / f"{name}-{BEST_FILE}")
    end_sweep(folder)


def _makes_cells(key: str) -> bool:
    return key in _CELL_KEYS or key.startswith(_CELL_PREFIXES)


def _is_sweep(word: str) -> bool:
    with explained():
        return OverridesParser.create().parse_overrides([word])[0].is_sweep_override()


def _alternatives(word: str) -> list[str]:
    """`model=a,b` -> `model=a` and `model=b`."""
    override = OverridesParser.create().parse_overrides([word])[0]
    require(
        override.is_discrete_sweep(),
        f"{word} changes the task, so it cannot be searched: list its values instead.",
    )
    return [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]
