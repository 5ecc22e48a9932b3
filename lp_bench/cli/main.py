"""The command line."""

import os
import signal
import sys
from concurrent.futures import BrokenExecutor
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lp_bench.cli.commands import COMMANDS, dispatch
from lp_bench.cli.usage import usage
from lp_bench.errors import LPBenchError, explanation
from lp_bench.runs.settings.config import CONF, make_job
from lp_bench.runs.settings.overrides import explained, implied, quote_paths
from lp_bench.runs.sweeps.sweep import run_in_sweep
from lp_bench.startup import fast_imports


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def train(config: DictConfig) -> float:
    settings = HydraConfig.get()
    try:
        with explained():
            job = make_job(config, settings)
        if settings.mode == RunMode.MULTIRUN:
            return run_in_sweep(job, settings)
        with fast_imports():
            from lp_bench.runs.job import run_job
            from lp_bench.runs.output.screen import Screen

        return run_job(job, Path(settings.runtime.output_dir), Screen()).valid_score
    except (LPBenchError, OSError) as error:  # Hydra would put a line of its own before these.
        sys.exit(message(error))


def message(error: LPBenchError | OSError) -> str:
    if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has seen enough.
        os._exit(141)
    return f"Error: {explanation(error)}"


def for_hydra(words: list[str]) -> list[str]:
    """Flags last, as Hydra's parser takes the settings in one run only."""
    sweep = bool({"-m", "--multirun"} & set(words))
    settings = [word for word in words if "=" in word and not word.startswith("-")]
    flags = [word for word in words if word not in settings]
    return [*implied(settings), *(quote_paths(word, sweep) for word in settings), *flags]


def main() -> None:
    # Hydra would print its own tracebacks.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if sys.argv[1:2] and sys.argv[1] in COMMANDS:
            dispatch(sys.argv[1], sys.argv[2:])
        elif {"-h", "--help"} & set(sys.argv):
            print(usage(for_hydra(sys.argv[1:])))
        else:
            sys.argv[1:] = for_hydra(sys.argv[1:])
            with explained():
                train()
    except (LPBenchError, OSError) as error:
        sys.exit(message(error))
    except BrokenExecutor:
        sys.exit(
            "Error: a worker was killed, perhaps for lack of memory. Lower hydra.launcher.n_jobs and resume."
        )
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
