"""Lightning's DDP, for ranks that already run and have met."""

from datetime import timedelta
from typing import Any

import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from torch import Tensor, distributed

from lp_bench.team import Team

# A rank may wait long for another, as while that prepares data. A dead one is noticed otherwise.
_LONGEST_WAIT = timedelta(days=7)


def connect(team: Team, store: distributed.Store, device: torch.device) -> None:
    """Make torch's default process group. Python objects travel by the CPU, also between GPUs."""
    backend = "gloo"
    if device.type == "cuda":
        torch.cuda.set_device(device)
        backend = "cpu:gloo,cuda:nccl"
    distributed.init_process_group(
        backend, store=store, rank=team.rank, world_size=team.size, timeout=_LONGEST_WAIT
    )


def ddp_arguments(team: Team) -> dict[str, Any]:
    """The Trainer's arguments. Lightning sees each rank as a machine with one device."""
    return {"strategy": _EveryWeightDDP(), "plugins": [_Started(team)], "num_nodes": team.size}


class _Started(LightningEnvironment):
    def __init__(self, team: Team) -> None:
        super().__init__()
        self.team = team

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return self.team.rank

    def local_rank(self) -> int:
        return 0

    def teardown(self) -> None:
        """Lightning would delete the launcher's WORLD_SIZE, which a later job reads."""


class _EveryWeightDDP(DDPStrategy):
    """DDP waits for a gradient of every weight, so those that a step does not use get zeros.

    DDP's own `find_unused_parameters` costs a further exchange, and warns if it finds none.
    """

    def backward(self, closure_loss: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        assert self.lightning_module is not None
        for weight in self.lightning_module.parameters():
            no_entries = weight.flatten()[:0]
            closure_loss = closure_loss + no_entries.sum()
        return super().backward(closure_loss, *args, **kwargs)
