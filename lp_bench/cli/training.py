"""Training from the command line: Hydra turns the words into one job, or into a sweep of them."""

import os
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lp_bench.cli.launchers import array_limit, launcher_errors_explained
from lp_bench.cli.main import exit_with_message
from lp_bench.cli.process import tuned_imports, within_capacity
from lp_bench.cli.search import is_search, search_each_cell
from lp_bench.cli.sweep import run_in_sweep
from lp_bench.errors import LPBenchError
from lp_bench.runs.settings.composing import CONF
from lp_bench.runs.settings.config import make_job
from lp_bench.runs.settings.job import Job
from lp_bench.runs.settings.overrides import explained, implied, protect_text


def for_hydra(words: list[str]) -> list[str]:
    """The words as Hydra's parser wants them: all settings in a row, and then the flags."""
    is_sweep = bool({"-m", "--multirun"} & set(words))
    settings = [word for word in words if "=" in word and not word.startswith("-")]
    flags = [word for word in words if word not in settings]
    return [*implied(settings), *(protect_text(word, is_sweep) for word in settings), *flags]


def train(words: list[str]) -> None:
    """Run the job, the sweep or the searches that the words describe."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Or Hydra prints tracebacks of its own.
    if is_search(words):
        search_each_cell(words, _start_hydra)
    else:
        _start_hydra([*array_limit(words), *words])


def _start_hydra(words: list[str]) -> None:
    sys.argv[1:] = words
    with explained(), launcher_errors_explained():
        _task()


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def _task(config: DictConfig) -> float:
    """Hydra calls this for each job. A search maximises the validation score that it returns."""
    hydra_settings = HydraConfig.get()
    try:
        with explained():
            job = make_job(config, hydra_settings)
        if hydra_settings.mode == RunMode.MULTIRUN:
            return run_in_sweep(job, hydra_settings)
        return _run_alone(job, Path(hydra_settings.runtime.output_dir))
    except (LPBenchError, OSError) as error:  # Hydra would put a line of its own before these.
        exit_with_message(error)


def _run_alone(job: Job, folder: Path) -> float:
    with tuned_imports():
        from lp_bench.reports.run_page import write_page
        from lp_bench.runs.job import run_job
        from lp_bench.runs.output.screen import Screen
        from lp_bench.runs.training.hardware import Hardware

    screen = Screen()
    with within_capacity():
        hardware = Hardware.of(job.trainer)
        result = run_job(job, folder, hardware, screen)
        if not hardware.team.leads:
            return result.valid_score
        for sentence in write_page(result, str(hardware.device)):
            screen.line("Warning", sentence)
    screen.point_to_page(result)
    return result.valid_score
