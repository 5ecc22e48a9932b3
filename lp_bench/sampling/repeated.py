"""Epochs that pass over a small graph several times."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

from lp_bench.sampling.samplers import Sampler


class Repeated(Sampler):
    """Epochs of `steps` batches, from as many passes of `sampler` as that takes.

    A model needs a certain number of steps to learn, however few edges there are.
    """

    def __init__(self, sampler: Sampler, steps: int) -> None:
        self.sampler = sampler
        self.steps = steps

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Any]:
        return islice(chain.from_iterable(repeat(self.sampler)), self.steps)
