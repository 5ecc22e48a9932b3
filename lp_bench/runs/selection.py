"""Validation between epochs: early stopping, the best weights, the curve and the progress bar."""

import time
from typing import Any

from pytorch_lightning import Callback, Trainer
from tqdm import tqdm

from lp_bench.graph import Stage
from lp_bench.metrics import Ranks


class Selection(Callback):
    """Leaves the model with the weights that scored best on `stage`.

    It validates directly, as Lightning's validation loop takes longer than a small graph's epoch.
    """

    def __init__(self, stage: Stage, monitor: str, seed: int, progress: str | None) -> None:
        self.stage, self.monitor, self.seed, self.progress = stage, monitor, seed, progress
        self.best, self.best_epoch, self.epochs = float("-inf"), 0, 0
        self.losses: list[Any] = []

    def on_train_start(self, trainer: Trainer, model: Any) -> None:
        self.live = list(model.state_dict().values())
        self.kept = [tensor.clone() for tensor in self.live]
        self.started = time.perf_counter()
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
        last = self.epochs == trainer.max_epochs or trainer.should_stop
        if self.epochs % (trainer.check_val_every_n_epoch or 1) and not last:
            return
        value = self.validate(trainer, model)
        if value > self.best:
            self.best, self.best_epoch = value, self.epochs
            for kept, live in zip(self.kept, self.live, strict=True):
                kept.copy_(live)
        waited = self.epochs - self.best_epoch
        trainer.should_stop |= waited >= model.patience
        row = {
            "seed": self.seed,
            "epoch": self.epochs,
            "seconds": round(time.perf_counter() - self.started, 4),
            "train/loss": sum(map(float, self.losses)) / len(self.losses),
            f"valid/{self.monitor}": value,
        }
        self.losses.clear()
        for logger in trainer.loggers:
            logger.log_metrics(row)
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

    def on_train_end(self, trainer: Trainer, model: Any) -> None:
        self.bar.close()
        if self.best_epoch:
            for kept, live in zip(self.kept, self.live, strict=True):
                live.copy_(kept)

    def on_exception(self, trainer: Trainer, model: Any, exception: BaseException) -> None:
        if hasattr(self, "bar"):
            self.bar.close()
