"""Device slots for parallel jobs. A slot is a file lock, so it is freed when its process dies."""

import gc
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from lp_bench.checks import count
from lp_bench.errors import require
from lp_bench.runs.building import forget_dataset
from lp_bench.runs.training.fitting import accelerator_of
from lp_bench.startup import cores
from lp_bench.storage.cache import cache_folder

_POLL_SECONDS = 0.05


@contextmanager
def claim(
    folder: Path, devices: Sequence[str], per_device: int, wanted: int = 1
) -> Iterator[list[int]]:
    """Wait for a slot on each of `wanted` devices, and yield their places in `devices`.

    Every device gets a first job before any gets a second.
    """
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        with ExitStack() as held:
            found: list[int] = []
            for slot in range(per_device):
                for place, device in enumerate(devices):
                    if len(found) < wanted and place not in found:
                        with suppress(Timeout):
                            held.enter_context(
                                FileLock(folder / f"{device}-{slot}.lock", timeout=0)
                            )
                            found.append(place)
            if len(found) == wanted:
                yield found
                return
        time.sleep(
            _POLL_SECONDS * (1 + os.getpid() % 7 / 7)
        )  # Uneven, so that rivals fall out of step.


def visible_gpus() -> list[str]:
    """Names that stay the same whatever CUDA_VISIBLE_DEVICES calls a GPU."""
    return [str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())]


@contextmanager
def placed(config: dict[str, Any], sweep: Path, workers: int) -> Iterator[dict[str, Any]]:
    """Yield the trainer settings for a free GPU slot, or for one of `workers` shares of the cores."""
    trainer = config["trainer"]
    if accelerator_of(trainer) == "cuda" and (gpus := visible_gpus()):
        devices, per_gpu = (
            trainer["devices"],
            count("jobs_per_gpu", config["jobs_per_gpu"], most=256),
        )
        require(not isinstance(devices, list), "In a sweep, choose GPUs with CUDA_VISIBLE_DEVICES.")
        wanted = (
            len(gpus)
            if devices in ("auto", -1)
            else count("trainer.devices", devices, 1, len(gpus))
        )
        with claim(cache_folder() / "slots", gpus, per_gpu, wanted) as places:
            try:
                yield trainer | {"devices": places}
            finally:  # The slot's next job may be another process's.
                forget_dataset()
                gc.collect()
                torch.cuda.empty_cache()
    elif workers == 1:
        yield trainer
    else:
        with claim(sweep / ".locks", ["cpu"], workers):
            torch.set_num_threads(max(cores() // workers, 1))
            yield trainer
