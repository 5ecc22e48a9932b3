"""Where a job computes, and the Lightning Trainer for that."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from lp_bench.checks import choice, count
from lp_bench.errors import LPBenchError, require
from lp_bench.host import own_random_state
from lp_bench.runs.training.ddp import ddp_arguments
from lp_bench.runs.training.fast_paths import NoProfiler
from lp_bench.runs.training.launch import Launch, find_launch, place_on_machine
from lp_bench.team import Team

# In true half precision, Lightning would round the graph's own numbers too, and
# float16 would need its gradients scaled before the MLP decoder computes them.
_PRECISIONS = ("32-true", "64-true", "bf16-mixed", "32", "64", "bf16")
_SIGNS_OF_AN_OCCUPIED_GPU = ("out of memory", "busy or unavailable")
_TRAINER_DEFAULTS: dict[str, Any] = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "limit_val_batches": 0,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,
    "inference_mode": False,  # Graphs cache what they derive, and training reuses it.
}


def cuda_fault(devices: Any) -> str | None:
    """Why a GPU that is present cannot compute, such as a driver older than torch's CUDA build.

    `is_available` alone cannot tell, as Lightning makes it ask the driver's management library.
    It tries one of the GPUs that `trainer.devices` names. One that other jobs occupy is not at fault.
    """
    if not torch.cuda.is_available():
        return None
    try:
        torch.cuda.init()
        gpus = _chosen_gpus(devices) if isinstance(devices, list) else _chosen_gpus("auto")
        own_gpu = gpus[place_on_machine() % len(gpus)]  # Ranks do not crowd the first GPU.
        torch.ones(1, device=f"cuda:{own_gpu}").add_(1).item()
    except (RuntimeError, AssertionError) as error:
        if any(sign in str(error) for sign in _SIGNS_OF_AN_OCCUPIED_GPU):
            return None
        return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
    return None


@contextmanager
def cuda_hidden() -> Iterator[None]:
    """Lightning and Adam touch every GPU that `is_available` reports, even to train on the CPU."""
    is_available = torch.cuda.is_available
    torch.cuda.is_available = lambda: False  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.cuda.is_available = is_available


@dataclass(frozen=True)
class Hardware:
    """The checked `trainer` settings. `gpus` is empty on the CPU.

    With several `processes`, the job is still to start its ranks. Each of those has one device.
    """

    gpus: tuple[int, ...]
    processes: int
    precision: str
    max_epochs: int | None
    #: Further arguments of the Trainer, which shape training only.
    further: dict[str, Any]
    note: str | None = None
    team: Team = field(default_factory=Team)
    #: How torchrun or srun started this rank, if one of them did.
    launch: Launch | None = None

    @classmethod
    def of(cls, trainer: dict[str, Any]) -> "Hardware":
        """Check the settings, and settle what `auto` means on this machine."""
        further = dict(trainer)
        accelerator = further.pop("accelerator")
        devices = further.pop("devices")
        precision = choice("trainer.precision", str(further.pop("precision")), _PRECISIONS)
        machines = count("trainer.num_nodes", further.pop("num_nodes", 1))
        max_epochs = further.pop("max_epochs")
        if max_epochs is not None:
            count("trainer.max_epochs", max_epochs)
        require(
            further.pop("strategy", "auto") in ("auto", "ddp", "ddp_spawn"),
            "trainer.strategy follows from trainer.devices, where more than one means DDP: "
            "leave it out.",
        )
        on_gpu, note = _uses_gpu(accelerator, devices)
        gpus = _chosen_gpus(devices) if on_gpu else ()
        processes = len(gpus) if on_gpu else _cpu_processes(devices)
        launch = find_launch(processes, machines)
        hardware = cls(gpus, processes, precision, max_epochs, further, note, launch=launch)
        if launch is None:
            return hardware
        return hardware.as_rank(launch.team, launch.local_rank)

    def on_gpus(self, gpus: list[int]) -> "Hardware":
        """The same settings on other GPUs."""
        return replace(self, gpus=tuple(gpus), processes=len(gpus))

    def as_rank(self, team: Team, local_rank: int) -> "Hardware":
        """The part of one rank, which is number `local_rank` on its machine."""
        own_gpu = self.gpus[local_rank : local_rank + 1]
        return replace(self, gpus=own_gpu, processes=1, team=team)

    def for_scoring(self) -> "Hardware":
        """This device, without DDP and without the settings that shape training."""
        return replace(self, gpus=self.gpus[:1], team=Team(), further={})

    @property
    def device(self) -> torch.device:
        """The first device."""
        return torch.device("cuda", self.gpus[0]) if self.gpus else torch.device("cpu")

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        """Seed the generators of these devices for one model, and then put them back."""
        return own_random_state(seed, self.gpus[:1])

    def trainer(self, epochs: int, **arguments: Any) -> Trainer:
        """A Trainer for at most `epochs`, unless `trainer.max_epochs` is set."""
        arguments |= {
            "accelerator": "cuda" if self.gpus else "cpu",
            "devices": list(self.gpus[:1]) or 1,
            "precision": self.precision,
            "max_epochs": self.max_epochs or epochs,
            # Under Slurm, Lightning would take each job of a sweep for one rank of a larger run.
            "plugins": [LightningEnvironment()],
            "profiler": NoProfiler(),
        }
        if self.team.size > 1:
            arguments |= ddp_arguments(self.team)
        try:
            return Trainer(**(_TRAINER_DEFAULTS | arguments | self.further))
        except (
            MisconfigurationException,
            TypeError,
            ValueError,
            RuntimeError,
            ImportError,
        ) as error:
            reason = " ".join(str(error).split())
            raise LPBenchError(f"The trainer settings cannot work: {reason}") from error


def _uses_gpu(accelerator: Any, devices: Any) -> tuple[bool, str | None]:
    """Whether to compute on CUDA, and a note if a GPU is there but has to be passed over."""
    require(
        accelerator in ("auto", "cpu", "cuda", "gpu"),
        f"The trainer settings cannot work: the sparse kernels do not run on '{accelerator}'. "
        "Set trainer.accelerator to auto, cpu or cuda.",
    )
    if accelerator == "cpu":
        return False, None
    fault = cuda_fault(devices)
    usable = torch.cuda.is_available() and fault is None
    require(
        usable or accelerator == "auto",
        f"trainer.accelerator={accelerator} has no GPU to use ({fault or 'none was found'}): "
        "set trainer.accelerator=cpu, or mend the driver.",
    )
    return usable, None if fault is None else f"The GPU cannot be used ({fault}), so the CPU is."


def _chosen_gpus(devices: Any) -> tuple[int, ...]:
    present = torch.cuda.device_count()
    if devices in ("auto", -1):
        return tuple(range(present))
    if isinstance(devices, list) and devices:
        return tuple(count("trainer.devices", gpu, least=0, most=present - 1) for gpu in devices)
    return tuple(range(count("trainer.devices", devices, most=present)))


def _cpu_processes(devices: Any) -> int:
    if devices in ("auto", -1):
        return 1
    return count("trainer.devices", devices, most=1024)
