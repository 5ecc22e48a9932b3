"""Whether torchrun or Slurm's srun has started this process as one rank of a job."""

import os
from typing import NamedTuple

from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from lp_bench.errors import LPBenchError, require
from lp_bench.team import Team


class Launch(NamedTuple):
    """This process's place in the job and on its machine, and the `address` where the ranks meet."""

    team: Team
    local_rank: int
    address: str


def place_on_machine() -> int:
    """This process's number among those that a launcher has started on this machine, or 0."""
    return int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)


def find_launch(devices: int, machines: int) -> Launch | None:
    """None for a process that was started on its own. `devices` counts those of one machine."""
    if TorchElasticEnvironment.detect() and TorchElasticEnvironment().world_size() > 1:
        return _checked_launch(TorchElasticEnvironment(), devices, machines)
    # Slurm's other variables are also set in a batch script, whose command is a single process.
    # Several tasks whose settings ask for one device each are separate jobs.
    slurm_tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", "1"))
    if slurm_tasks > 1 and devices * machines > 1:
        return _checked_launch(_slurm(), devices, machines)
    require(
        machines == 1,
        f"trainer.num_nodes={machines} needs a process for each device of each machine: "
        "start the command with torchrun or srun, or leave the setting out.",
    )
    return None


def _slurm() -> SLURMEnvironment:
    try:
        return SLURMEnvironment(auto_requeue=False)
    except RuntimeError as error:
        raise LPBenchError(
            "srun must start as many tasks on every machine: give it --nodes and --ntasks-per-node."
        ) from error


def _checked_launch(environment: ClusterEnvironment, devices: int, machines: int) -> Launch:
    size = environment.world_size()
    local_rank = environment.local_rank()
    require(
        size == devices * machines and local_rank < devices,
        f"{size} processes were started, which does not fit trainer.num_nodes={machines} and "
        f"trainer.devices={devices}: set those to the number of machines and of processes on each.",
    )
    host = environment.main_address
    if ":" in host:  # An IPv6 address.
        host = f"[{host}]"
    address = f"tcp://{host}:{environment.main_port}"
    return Launch(Team(environment.global_rank(), size), local_rank, address)
