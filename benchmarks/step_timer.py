"""With `plugin=step_timer`, a sampled job prints the median CPU time of its training steps."""

import statistics
import time
from itertools import pairwise

from lp_bench.models.sampled import SampledModel

_ends: list[float] = []


def _note_end(*_: object) -> None:
    _ends.append(time.process_time())


def _print_median(*_: object) -> None:
    steps = [later - earlier for earlier, later in pairwise(_ends)]
    print(f"Step    {1000 * statistics.median(steps):.1f} ms of CPU", flush=True)


SampledModel.on_train_batch_end = _note_end
SampledModel.on_train_end = _print_median
