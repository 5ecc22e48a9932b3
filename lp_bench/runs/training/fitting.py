"""The one training loop: every model is fitted and scored through Lightning's Trainer here."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger
from torch import Tensor

from lp_bench.data.splits import Split
from lp_bench.errors import require
from lp_bench.graph import Stage
from lp_bench.metrics import is_defined
from lp_bench.metrics.lists import is_list_metric
from lp_bench.models import LinkPredictor
from lp_bench.models.sampled import SampledModel
from lp_bench.models.sharing import shared
from lp_bench.runs.training import visible_nodes
from lp_bench.runs.training.checkpoint import Checkpoint
from lp_bench.runs.training.hardware import Hardware
from lp_bench.runs.training.lightning import HostSignals, running_lightning
from lp_bench.runs.training.selection import Selection
from lp_bench.sampling import Training
from lp_bench.sampling.isolated import graph_without_idle_nodes
from lp_bench.team import Team


class Fit(NamedTuple):
    """How training went. A model with nothing to train has 0 epochs."""

    monitor: str
    epochs: int
    best_epoch: int
    seconds: float


def monitor_of(model: LinkPredictor, split: Split) -> str:
    """The validation metric: the protocol's, else the model's, else AUC for want of negatives."""
    negatives = split.stages.valid.negatives.shape[-1]
    if split.monitor is not None:
        return split.monitor if is_defined(split.monitor, negatives) else "auc"
    # Against fewer than 2K negatives, most epochs would tie at a Hits@K of 100%.
    if is_list_metric(model.monitor) or is_defined(model.monitor, negatives // 2):
        return model.monitor
    return "auc"


def fit(
    model: LinkPredictor,
    training: Training,
    split: Split,
    hardware: Hardware,
    loggers: Sequence[Logger] = (),
    label: str | None = None,
    checkpoint: Checkpoint | None = None,
) -> Fit:
    """Train, and leave the model with its best weights. Of the split, it sees only validation."""
    started = time.perf_counter()
    monitor = monitor_of(model, split)
    valid = visible_nodes.for_training(model, split.stages.valid)
    if split.stages.valid.held_out is None:
        training = replace(training, graph=valid.graph)
    elif model.is_local:
        training = replace(training, graph=graph_without_idle_nodes(training.graph))
    team = hardware.team
    selection = Selection(shared(valid, team), monitor, split.seed, label, checkpoint, team)
    with running_lightning(hardware):
        callbacks = [HostSignals(), selection]
        loggers = list(loggers) if team.leads else []
        trainer = hardware.trainer(model.epochs, logger=loggers, callbacks=callbacks)
        training = _prepare(model, training, hardware)
        model.eval().choose_settings(valid, monitor)
        _train(trainer, model, training, team)
    seconds = time.perf_counter() - started
    if not model.trainable:
        return Fit(monitor, epochs=0, best_epoch=0, seconds=seconds)
    require(selection.epochs, "The trainer settings leave no training step: remove the limit of 0.")
    seconds += selection.earlier_seconds
    return Fit(monitor, selection.epochs, selection.best_epoch, seconds)


def refit(model: LinkPredictor, training: Training, hardware: Hardware, epochs: int) -> None:
    """Train for a fixed number of epochs, as nothing is left to validate on."""
    if model.is_local:
        training = replace(training, graph=graph_without_idle_nodes(training.graph))
    hardware = replace(hardware, max_epochs=max(epochs, 1))
    with running_lightning(hardware):
        trainer = hardware.trainer(epochs, callbacks=[HostSignals()])
        _train(trainer, model, _prepare(model, training, hardware), hardware.team)


def _prepare(model: LinkPredictor, training: Training, hardware: Hardware) -> Training:
    """Move the model and the graph to the device, and let the model prepare there."""
    require(
        training.graph.num_edges >= hardware.team.size,
        "There are more devices than training edges: lower trainer.devices.",
    )
    training = training.to(hardware.device)
    features = training.graph.features
    if features is not None and model.reads_features and not isinstance(model, SampledModel):
        require(
            features.device == hardware.device,
            "The features would fill more than half of the GPU: set trainer.accelerator=cpu, or "
            "train a model such as sage or sgcn with sampling.fanout=[15,10].",
        )
    model.to(hardware.device).train().prepare(training.graph)
    return training


def _train(trainer: Trainer, model: LinkPredictor, training: Training, team: Team) -> None:
    """Afterwards, every rank has the same model."""
    team.require_same(model.saved_settings(), "the settings that the model chose for itself")
    if model.trainable:
        sampler = model.train().sampler(training)
        team.draw_apart()
        trainer.fit(model, sampler)
    team.copy_from_leader(model.state_dict().values())
    model.eval()


def predict(model: LinkPredictor, stages: Sequence[Stage], hardware: Hardware) -> list[Tensor]:
    """The scores of each stage's pairs, on the CPU. The ranks of a team score a share each."""
    stages = [shared(visible_nodes.for_scoring(model, stage), hardware.team) for stage in stages]
    with running_lightning(hardware):
        scores: Any = hardware.for_scoring().trainer(epochs=1).predict(model, iter(stages))
    return scores
