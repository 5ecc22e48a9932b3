"""The command line."""

import gc
import os
import signal
import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from lp_bench.errors import LPBenchError
from lp_bench.runs.config import CONF, explained, make_job, quote_paths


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


def main() -> None:
    # Hydra would print its own tracebacks.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sweep = bool({"-m", "--multirun"} & set(sys.argv))
    sys.argv[1:] = [quote_paths(word, sweep) for word in sys.argv[1:]]
    try:
        with explained():
            train()
    except LPBenchError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its permissions and the free space.")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
