"""Validation between epochs: early stopping, the best weights, the curve and the progress bar."""

import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from tqdm import tqdm

from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Stage
from lp_bench.metrics import Ranks
from lp_bench.storage.tensors import load_tensors, save_tensors

CHECKPOINT_SECONDS = 30


class Selection(Callback):
    """Leaves the model with the weights that scored best on `stage`.

    It validates directly, as Lightning's validation loop takes longer than a small graph's epoch.
    With a `checkpoint` path it saves all that training depends on by the clock, and starts from
    what it finds there.
    """

    def __init__(
        self, stage: Stage, monitor: str, seed: int, progress: str | None, checkpoint: Path | None
    ) -> None:
        self.stage, self.monitor, self.seed = stage, monitor, seed
        self.progress, self.checkpoint = progress, checkpoint
        self.best, self.best_epoch, self.epochs = float("-inf"), 0, 0
        self.earlier_seconds = 0.0
        self.losses: list[Any] = []
        self.rows: list[dict[str, float]] = []

    def on_train_start(self, trainer: Trainer, model: Any) -> None:
        self.live = list(model.state_dict().values())
        self.kept = [tensor.clone() for tensor in self.live]
        if self.checkpoint and self.checkpoint.exists():
            self.restore(trainer, self.checkpoint)
        if trainer.world_size > 1:  # Each process draws its own negatives.
            torch.manual_seed(hash((self.seed, self.epochs, trainer.global_rank)))
        self.started = time.perf_counter() - self.earlier_seconds
        self.due = time.perf_counter() + CHECKPOINT_SECONDS
        self.bar = tqdm(
            desc=self.progress,
            total=model.patience,
            disable=None if self.progress and trainer.is_global_zero else True,
            leave=False,
            miniters=0,
            bar_format="{desc}{postfix} |{bar:20}| {n}/{total} epochs without gain, {elapsed}",
        )

    def on_train_batch_end(self, trainer: Trainer, model: Any, outputs: Any, *_: Any) -> None:
        self.losses.append(outputs["loss"])

    def on_train_epoch_end(self, trainer: Trainer, model: Any) -> None:
        self.epochs += 1
        trainer.should_stop |= self.epochs == trainer.max_epochs
        if self.epochs % (trainer.check_val_every_n_epoch or 1) and not trainer.should_stop:
            return
        value = trainer.strategy.broadcast(self.validate(trainer, model))
        if value > self.best:
            self.best, self.best_epoch = value, self.epochs
            _copy(self.live, self.kept)
        waited, now = self.epochs - self.best_epoch, time.perf_counter()
        trainer.should_stop |= waited >= model.patience
        row = {
            "seed": self.seed,
            "epoch": self.epochs,
            "seconds": round(now - self.started, 5),
            "train/loss": sum(map(float, self.losses)) / len(self.losses),
            f"valid/{self.monitor}": value,
        }
        self.losses.clear()
        self.record(trainer, row)
        if (
            self.checkpoint
            and now > self.due
            and trainer.is_global_zero
            and not trainer.should_stop
        ):
            self.save(trainer, self.checkpoint)
            self.due = now + max(CHECKPOINT_SECONDS, 20 * (time.perf_counter() - now))
        if not self.bar.disable:
            text = f"epoch {self.epochs}, best {self.monitor} {100 * self.best:.2f}"
            self.bar.set_postfix_str(text, refresh=False)
            self.bar.n = min(waited, model.patience)
            self.bar.update(0)

    def validate(self, trainer: Trainer, model: Any) -> float:
        if not model.repeatable:
            model.eval()
        with trainer.precision_plugin.val_step_context():
            scores = model.score_stage(self.stage, mid_training=True)
        if not model.repeatable:
            model.train()
        return Ranks(*self.stage.separate(scores)).metric(self.monitor)

    def record(self, trainer: Trainer, row: dict[str, float]) -> None:
        self.rows.append(row)
        for logger in trainer.loggers if trainer.is_global_zero else ():
            logger.log_metrics(row)

    def save(self, trainer: Trainer, path: Path) -> None:
        tensors = {"random": torch.get_rng_state()}
        if (device := trainer.strategy.root_device).type == "cuda":
            tensors["cuda_random"] = torch.cuda.get_rng_state(device)
        for name, group in (("live", self.live), ("kept", self.kept)):
            tensors |= {f"{name}/{i}": tensor for i, tensor in enumerate(group)}
        for i, state in trainer.optimizers[0].state_dict()["state"].items():
            tensors |= {f"optimizer/{i}/{name}": value for name, value in state.items()}
        save_tensors(path, tensors, {"best": [self.best, self.best_epoch], "rows": self.rows})

    def restore(self, trainer: Trainer, path: Path) -> None:
        try:
            tensors, header = load_tensors(path)
        except LPBenchError:  # Training from the start gives the same result.
            return
        for name, group in (("live", self.live), ("kept", self.kept)):
            _copy([tensors[f"{name}/{i}"] for i in range(len(group))], group)
        state = trainer.optimizers[0].state_dict()
        for key in tensors:
            if key.startswith("optimizer/"):
                _, i, name = key.split("/")
                state["state"].setdefault(int(i), {})[name] = tensors[key]
        trainer.optimizers[0].load_state_dict(state)
        torch.set_rng_state(tensors["random"])
        if "cuda_random" in tensors and (device := trainer.strategy.root_device).type == "cuda":
            torch.cuda.set_rng_state(tensors["cuda_random"], device)
        for row in header["rows"]:
            self.record(trainer, row)
        self.best, self.best_epoch = header["best"]
        self.epochs, self.earlier_seconds = row["epoch"], row["seconds"]

    def on_train_end(self, trainer: Trainer, model: Any) -> None:
        self.bar.close()
        if self.best_epoch:
            _copy(self.kept, self.live)
        # These are all that Lightning brings back from the processes of a DDP run.
        for name in ("best_epoch", "epochs"):
            trainer.callback_metrics[name] = torch.tensor(getattr(self, name), dtype=torch.float64)

    def collect(self, trainer: Trainer) -> None:
        found = trainer.callback_metrics
        require(
            "epochs" in found, "The trainer settings leave no training step: remove the limit of 0."
        )
        self.epochs, self.best_epoch = int(found["epochs"]), int(found["best_epoch"])

    def on_exception(self, trainer: Trainer, model: Any, exception: BaseException) -> None:
        if hasattr(self, "bar"):
            self.bar.close()


def _copy(sources: list[torch.Tensor], targets: list[torch.Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)
