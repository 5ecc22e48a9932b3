"""Validation between epochs: early stopping, the best weights, the curve and the progress bar."""

import math
import time
from typing import Any

from pytorch_lightning import Callback, Trainer
from torch import Tensor

from lp_bench.graph import Stage
from lp_bench.progress import progress_bar
from lp_bench.runs.training.checkpoint import Checkpoint
from lp_bench.team import Team

CHECKPOINT_SECONDS = 30
_WORK_PER_SAVE = 20  # Training runs at least this many times as long as saving does.
_BAR = "{desc}{postfix} |{bar:20}| {n}/{total} epochs without gain, {elapsed}"


class Selection(Callback):
    """Leaves the model with the weights that scored best on `stage`.

    It validates directly, as Lightning's validation loop takes longer than a small graph's epoch.
    With a `checkpoint`, it saves by the clock and starts from what it finds there. With a `label`,
    it shows a progress bar.
    """

    def __init__(
        self,
        stage: Stage,
        monitor: str,
        seed: int,
        label: str | None,
        checkpoint: Checkpoint | None,
        team: Team,
    ) -> None:
        self.team = team
        self.stage = stage
        self.monitor = monitor
        self.seed = seed
        self.label = label
        self.checkpoint = checkpoint
        self.best_score = -math.inf
        self.best_epoch = 0
        self.epochs = 0
        #: The training time of an interrupted attempt that this one continues.
        self.earlier_seconds = 0.0
        self.losses: list[Tensor] = []
        self.curve: list[dict[str, float]] = []
        self.bar: Any = None

    def on_train_start(self, trainer: Trainer, model: Any) -> None:
        present = list(model.state_dict().values())
        self.weights = {"present": present, "best": [tensor.clone() for tensor in present]}
        if self.checkpoint:
            self.resume(trainer, self.checkpoint)
        self.started = time.perf_counter() - self.earlier_seconds
        self.next_save = time.perf_counter() + CHECKPOINT_SECONDS
        self.bar = progress_bar(self.label, total=model.patience, miniters=0, bar_format=_BAR)

    def on_train_batch_end(self, trainer: Trainer, model: Any, outputs: Any, *_: Any) -> None:
        self.losses.append(outputs["loss"])

    def on_train_epoch_end(self, trainer: Trainer, model: Any) -> None:
        self.epochs += 1
        if self.epochs == trainer.max_epochs:  # After a resume, Lightning's own count is behind.
            trainer.should_stop = True
        interval = max(trainer.check_val_every_n_epoch or 1, model.validation_interval(self.stage))
        due = self.epochs % interval == 0
        if not due and not trainer.should_stop:
            return
        score = self.team.broadcast(self.validate(trainer, model))
        if score > self.best_score:
            self.best_score = score
            self.best_epoch = self.epochs
            self.copy_weights("present", "best")
        if self.epochs - self.best_epoch >= model.patience:
            trainer.should_stop = True
        self.record(trainer, self.curve_row(score))
        self.save_if_due(trainer)
        self.show_progress(model.patience)

    def on_train_end(self, trainer: Trainer, model: Any) -> None:
        self.bar.close()
        if self.best_epoch:
            self.copy_weights("best", "present")

    def on_exception(self, trainer: Trainer, model: Any, exception: BaseException) -> None:
        if self.bar is not None:
            self.bar.close()

    def validate(self, trainer: Trainer, model: Any) -> float:
        """The model's present score on the validation stage."""
        self.team.copy_from_leader(model.buffers())  # Such as the statistics of a batch norm.
        switches_mode = not model.encodes_alike_in_training
        if switches_mode:
            model.eval()
        with trainer.precision_plugin.val_step_context():
            score = model.validation_score(self.stage, self.monitor)
        if switches_mode:
            model.train()
        return score

    def copy_weights(self, source: str, target: str) -> None:
        for value, place in zip(self.weights[source], self.weights[target], strict=True):
            place.copy_(value)

    def curve_row(self, score: float) -> dict[str, float]:
        """This epoch's row of the learning curve, with the mean loss since the last row."""
        loss = sum(map(float, self.losses)) / len(self.losses)
        self.losses.clear()
        return {
            "seed": self.seed,
            "epoch": self.epochs,
            "seconds": round(time.perf_counter() - self.started, 5),
            "train/loss": loss,
            f"valid/{self.monitor}": score,
        }

    def record(self, trainer: Trainer, row: dict[str, float]) -> None:
        self.curve.append(row)
        for logger in trainer.loggers:
            logger.log_metrics(row)

    def show_progress(self, patience: int) -> None:
        if self.bar.disable:
            return
        text = f"epoch {self.epochs}, best {self.monitor} {100 * self.best_score:.2f}"
        self.bar.set_postfix_str(text, refresh=False)
        self.bar.n = min(self.epochs - self.best_epoch, patience)
        self.bar.update(0)

    def save_if_due(self, trainer: Trainer) -> None:
        now = time.perf_counter()
        if self.checkpoint is None or now < self.next_save:
            return
        if trainer.should_stop or not trainer.is_global_zero:
            return
        progress = {"score": self.best_score, "epoch": self.best_epoch, "curve": self.curve}
        self.checkpoint.save(trainer, self.weights, progress)
        saving_seconds = time.perf_counter() - now
        self.next_save = now + max(CHECKPOINT_SECONDS, _WORK_PER_SAVE * saving_seconds)

    def resume(self, trainer: Trainer, checkpoint: Checkpoint) -> None:
        """Go on from the checkpoint, if there is one of this training."""
        progress = checkpoint.restore(trainer, self.weights)
        if progress is None:
            return
        for row in progress["curve"]:
            self.record(trainer, row)
        self.best_score = progress["score"]
        self.best_epoch = progress["epoch"]
        self.epochs = progress["curve"][-1]["epoch"]
        self.earlier_seconds = progress["curve"][-1]["seconds"]
        sampler: Any = trainer.train_dataloader
        sampler.resume_after(self.epochs)
        self.team.draw_apart()  # The checkpoint has rank 0's random state.
