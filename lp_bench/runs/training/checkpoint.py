"""All that training depends on, in a file from which an interrupted job goes on.

Lightning's own checkpoints are pickles, and loading one could run code.
"""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from pytorch_lightning import Trainer
from torch import Tensor

from lp_bench.errors import LPBenchError
from lp_bench.storage.formats import CHECKPOINT
from lp_bench.storage.tensors import Tensors, load_tensors, save_tensors

Weights = dict[str, list[Tensor]]


class Checkpoint(NamedTuple):
    """A file, and a `key` for the training that it belongs to. Another key's file is ignored."""

    path: Path
    key: str

    def save(self, trainer: Trainer, weights: Weights, progress: dict[str, Any]) -> None:
        """`weights` holds named copies of the model's tensors, and `progress` any JSON values."""
        tensors = {"random": torch.get_rng_state()}
        device = trainer.strategy.root_device
        if device.type == "cuda":
            tensors["cuda_random"] = torch.cuda.get_rng_state(device)
        for name, group in weights.items():
            tensors |= {f"{name}/{place}": tensor for place, tensor in enumerate(group)}
        optimizer = trainer.optimizers[0].state_dict()
        for place, state in optimizer["state"].items():
            tensors |= {f"optimizer/{place}/{name}": value for name, value in state.items()}
        header = {
            "key": self.key,
            "progress": progress,
            "param_groups": optimizer["param_groups"],
            "scheduler_steps": [c.scheduler.last_epoch for c in trainer.lr_scheduler_configs],
        }
        save_tensors(self.path, tensors, header, CHECKPOINT)

    def restore(self, trainer: Trainer, weights: Weights) -> dict[str, Any] | None:
        """Load the file into the trainer and the `weights`, and return the saved progress.

        Without a usable file it returns None. Training from the start gives the same result.
        Of several ranks, only rank 0 reads the file.
        """
        saved = trainer.strategy.broadcast(self._load() if trainer.is_global_zero else None)
        if saved is None:
            return None
        tensors, header = saved
        for name, group in weights.items():
            for place, tensor in enumerate(group):
                tensor.copy_(tensors[f"{name}/{place}"])
        optimizer = {"state": _optimizer_state(tensors), "param_groups": header["param_groups"]}
        trainer.optimizers[0].load_state_dict(optimizer)
        for config, step in zip(
            trainer.lr_scheduler_configs, header["scheduler_steps"], strict=True
        ):
            config.scheduler.last_epoch = step
        torch.set_rng_state(tensors["random"])
        device = trainer.strategy.root_device
        if device.type == "cuda" and "cuda_random" in tensors:
            torch.cuda.set_rng_state(tensors["cuda_random"], device)
        return header["progress"]

    def _load(self) -> tuple[Tensors, dict[str, Any]] | None:
        try:
            tensors, header = load_tensors(self.path, CHECKPOINT)
        except LPBenchError:
            return None
        if header.get("key") != self.key:
            return None
        return tensors, header


def _optimizer_state(tensors: Tensors) -> dict[int, Tensors]:
    state: dict[int, Tensors] = {}
    for key, tensor in tensors.items():
        if key.startswith("optimizer/"):
            _, place, name = key.split("/")
            state.setdefault(int(place), {})[name] = tensor
    return state
