"""Device slots for parallel jobs. A slot is a file lock, so it is freed when its process dies."""

import gc
import os
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from lp_bench.errors import require
from lp_bench.host import cores
from lp_bench.runs.building import forget_dataset
from lp_bench.runs.settings.job import Job
from lp_bench.runs.training.hardware import Hardware
from lp_bench.storage.cache import cache_folder

_POLL_SECONDS = 0.05


@contextmanager
def claim(
    folder: Path, devices: Sequence[str], per_device: int, wanted: int = 1
) -> Iterator[list[int]]:
    """Wait for a slot on each of `wanted` devices, and yield their places in `devices`."""
    folder.mkdir(parents=True, exist_ok=True)
    pauses = random.Random(os.getpid())  # Uneven, so that rivals fall out of step.
    while True:
        with ExitStack() as held:
            places = _take_free_slots(held, folder, devices, per_device, wanted)
            if len(places) == wanted:
                yield places
                return
        time.sleep(pauses.uniform(_POLL_SECONDS, 2 * _POLL_SECONDS))


def _take_free_slots(
    held: ExitStack, folder: Path, devices: Sequence[str], per_device: int, wanted: int
) -> list[int]:
    """Every device gets a first job before any gets a second."""
    places: list[int] = []
    for slot in range(per_device):
        for place, device in enumerate(devices):
            if len(places) < wanted and place not in places:
                with suppress(Timeout):
                    held.enter_context(FileLock(folder / f"{device}-{slot}.lock", timeout=0))
                    places.append(place)
    return places


def visible_gpus() -> list[str]:
    """Names that stay the same whatever CUDA_VISIBLE_DEVICES calls a GPU."""
    return [str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())]


@contextmanager
def gpu_slots(job: Job, hardware: Hardware) -> Iterator[Hardware]:
    """Wait for as many free GPUs as the job wants, and yield its hardware on those."""
    require(
        not isinstance(job.trainer["devices"], list),
        "In a sweep, choose GPUs with CUDA_VISIBLE_DEVICES.",
    )
    folder = cache_folder() / "slots"
    with claim(folder, visible_gpus(), job.jobs_per_gpu, len(hardware.gpus)) as gpus:
        try:
            yield hardware.on_gpus(gpus)
        finally:  # The slot's next job may be another process's.
            forget_dataset()
            gc.collect()
            torch.cuda.empty_cache()


@contextmanager
def share_of_cores(folder: Path, workers: int) -> Iterator[None]:
    """Wait to be one of `workers` jobs on the CPU, and use that share of the cores."""
    threads = torch.get_num_threads()
    with claim(folder, ["cpu"], workers):
        if workers > 1:
            torch.set_num_threads(max(cores() // workers, 1))
        try:
            yield
        finally:
            torch.set_num_threads(threads)
