"""Epochs of a set length, whatever the length of a pass over the edges."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

from lp_bench.sampling.samplers import Sampler


class Repeated(Sampler):
    """Epochs of `steps` batches, from a part of a pass of `sampler` or from several passes."""

    def __init__(self, sampler: Sampler, steps: int) -> None:
        self.sampler = sampler
        self.steps = steps

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Any]:
        return islice(chain.from_iterable(repeat(self.sampler)), self.steps)
