"""The processes, or ranks, that run one job together, and what they tell each other."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from lp_bench.errors import require

Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    """This process's `rank` among `size` processes. The default is a process on its own.

    Every rank must call the methods that exchange values, and in the same order.
    """

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is rank 0, which alone writes the run folder and the screen."""
        return self.rank == 0

    def broadcast(self, value: object = None) -> Any:
        """Rank 0's value. The other ranks need not give one."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def from_leader(self, make: Callable[[], Value]) -> Value:
        """What `make` returns on rank 0. No other rank calls it."""
        return self.broadcast(make() if self.leads else None)

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite the tensors with those of rank 0."""
        if self.size == 1:
            return
        for tensor in tensors:
            received = tensor.detach().contiguous()
            distributed.broadcast(received, src=0)
            tensor.detach().copy_(received)

    def from_each(self, value: Value) -> list[Value]:
        """Every rank's value, in the order of the ranks."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def share(self, whole: Tensor, dim: int = 0) -> Tensor:
        """This rank's part of a tensor that all ranks have. It may be empty."""
        return whole.tensor_split(self.size, dim)[self.rank]

    def joined(self, part: Tensor) -> Tensor:
        """The rows of every rank's `part`, one after another, so that it undoes `share`."""
        if self.size == 1:
            return part
        # A pickled view would carry all of the tensor that it is a view of.
        parts = self.from_each(part.cpu().clone())
        return torch.cat(parts).to(part.device)

    def draw_apart(self) -> None:
        """Give each rank random numbers of its own, for its negatives and its dropout."""
        if self.size > 1:
            seed = int(torch.randint(2**62, ()))
            torch.manual_seed(seed + self.rank)

    def require_same(self, value: object, what: str) -> None:
        """Refuse to go on unless all ranks have this value. `what` names it for the message."""
        values = self.from_each(value)
        for rank, other in enumerate(values):
            require(
                other == values[0],
                f"Rank {rank} and rank 0 differ in {what}: give all machines the same command, "
                "files, kind of device and versions of the libraries.",
            )
