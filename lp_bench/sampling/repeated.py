"""Epochs that pass over a small graph several times."""

import math
from collections.abc import Iterator
from typing import Any

from lp_bench.sampling.samplers import Sampler


class Repeated(Sampler):
    """As many whole passes of `sampler` as give an epoch at least `steps` steps.

    A model needs a certain number of steps to learn, however few edges there are.
    """

    def __init__(self, sampler: Sampler, steps: int) -> None:
        self.sampler = sampler
        self.passes = math.ceil(steps / len(sampler))

    def __len__(self) -> int:
        return self.passes * len(self.sampler)

    def __iter__(self) -> Iterator[Any]:
        for _ in range(self.passes):
            yield from self.sampler
