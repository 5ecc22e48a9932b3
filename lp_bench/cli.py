"""The command line."""

import gc
import os
import signal
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from lp_bench.commands import COMMANDS, dispatch
from lp_bench.errors import LPBenchError
from lp_bench.runs.config import CONF, explained, implied, make_job, quote_paths


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def train(config: DictConfig) -> None:
    runtime = HydraConfig.get().runtime
    job = make_job(config, runtime)

    gc.disable()  # Collections add a fifth to the time that these imports take.
    from lp_bench.runs.job import run_job
    from lp_bench.runs.screen import Screen

    gc.freeze()
    gc.enable()
    run_job(job, Path(runtime.output_dir), Screen())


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
        else:
            sys.argv[1:] = for_hydra(sys.argv[1:])
            with explained():
                train()
    except LPBenchError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its permissions and the free space.")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
