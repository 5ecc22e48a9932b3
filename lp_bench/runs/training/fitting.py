"""Fitting and scoring one model through Lightning's Trainer."""

import logging
import re
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch import Tensor
from torch.multiprocessing import ProcessRaisedException

from lp_bench.checks import choice, count
from lp_bench.data.splits import Split
from lp_bench.data.splits.batches import EdgeBatches
from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Graph, Stage
from lp_bench.metrics import is_defined
from lp_bench.models import LinkPredictor
from lp_bench.runs.training.selection import Selection

_PRECISIONS = ("32-true", "64-true", "bf16-mixed", "32", "64", "bf16")
_LIBRARIES = ("pytorch_lightning", "lightning_fabric", "torch.multiprocessing.spawn")


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Silence Lightning's notices, and let Ctrl-C out, which it would turn into an exit."""
    levels = {name: logging.getLogger(name).level for name in _LIBRARIES}
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        with warnings.catch_warnings():
            _silence()
            yield
    except SystemExit as error:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, interrupt)
        raise KeyboardInterrupt from error
    except ProcessRaisedException as error:
        if found := re.search(r"\.LPBenchError: (.*)", str(error)):
            raise LPBenchError(found[1]) from error
        raise
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


def _silence() -> None:
    for name in _LIBRARIES:
        logging.getLogger(name).setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module=name)


class _QuietWorkers(Callback):
    """Unpickling this in a DDP process silences Lightning there too."""

    def __reduce__(self) -> tuple:
        return _quiet_worker, ()


def _quiet_worker() -> Callback:
    _silence()
    return Callback()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for one model, and leave the caller's generators as they were."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def accelerator_of(settings: dict[str, Any]) -> str:
    """Left to itself, Lightning might pick MPS, which lacks the sparse kernels."""
    name = {"gpu": "cuda"}.get(settings["accelerator"], settings["accelerator"])
    return name if name != "auto" else "cuda" if torch.cuda.is_available() else "cpu"


def make_trainer(settings: dict[str, Any], model: LinkPredictor, **ours: Any) -> Trainer:
    settings, epochs = dict(settings, accelerator=accelerator_of(settings)), settings["max_epochs"]
    settings["max_epochs"] = model.epochs if epochs is None else count("trainer.max_epochs", epochs)
    require(
        settings.pop("strategy", "auto") in ("auto", "ddp", "ddp_spawn"),
        "trainer.strategy follows from trainer.devices, where more than one means DDP: leave it out.",
    )
    # In true half precision, Lightning would round the graph's own numbers too, and
    # float16 would need its gradients scaled before the MLP decoder computes them.
    choice("trainer.precision", str(settings["precision"]), _PRECISIONS)
    defaults: dict[str, Any] = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "limit_val_batches": 0,
        "num_sanity_val_steps": 0,
        "use_distributed_sampler": False,
        "inference_mode": False,  # Graphs cache what they derive, and training reuses it.
        # Under Slurm, Lightning would take each job of a sweep for one rank of a larger run.
        "plugins": [LightningEnvironment()],
    }
    try:
        trainer = Trainer(**(defaults | ours | settings))
        if trainer.num_devices > 1:
            # The default, `ddp`, would run the whole command again in each process.
            ours["callbacks"] = [*ours.get("callbacks", []), _QuietWorkers()]
            strategy = DDPStrategy(start_method="spawn")
            trainer = Trainer(**(defaults | ours | settings), strategy=strategy)
    except (MisconfigurationException, TypeError, ValueError, RuntimeError, ImportError) as error:
        reason = " ".join(str(error).split())
        raise LPBenchError(f"The trainer settings cannot work: {reason}") from error
    return trainer


def one_device(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings for scoring. Those that shape training do not apply."""
    devices = settings["devices"]
    kept = {key: settings[key] for key in ("max_epochs", "accelerator", "precision")}
    return kept | {"devices": devices[:1] if isinstance(devices, list) else 1}


def monitor_of(model: LinkPredictor, split: Split) -> str:
    """The validation metric: the protocol's, else the model's, else AUC for want of negatives.

    Against fewer than 2K negatives, most epochs tie at a Hits@K of 100%.
    """
    name, negatives = split.monitor or model.monitor, split.stages.valid.negatives.shape[-1]
    return name if is_defined(name, negatives if split.monitor else negatives // 2) else "auc"


@quiet_lightning()
def fit(
    model: LinkPredictor,
    split: Split,
    settings: dict[str, Any],
    loggers: Sequence[Logger] = (),
    progress: str | None = None,
    checkpoint: Path | None = None,
) -> Selection:
    """Train, then restore the best weights. The Trainer never gets the split or its test stage."""
    monitor = monitor_of(model, split)
    selection = Selection(split.stages.valid, monitor, split.seed, progress, checkpoint)
    trainer = make_trainer(settings, model, logger=list(loggers), callbacks=[selection])
    _train(trainer, model, split.stages.train)
    if model.trainable:
        selection.collect(trainer)
    return selection


@quiet_lightning()
def refit(model: LinkPredictor, graph: Graph, settings: dict[str, Any], epochs: int) -> None:
    """Train on all of `graph` for a fixed number of epochs, as nothing is left to validate on."""
    _train(make_trainer(settings | {"max_epochs": max(epochs, 1)}, model), model, graph)


def _train(trainer: Trainer, model: LinkPredictor, graph: Graph) -> None:
    require(
        graph.num_edges >= trainer.num_devices,
        "There are more devices than training edges: lower trainer.devices.",
    )
    device = trainer.strategy.root_device
    model.to(device).train().prepare(graph.to(device))
    model.prepared = True
    if model.trainable:
        trainer.fit(model.cpu(), EdgeBatches(graph, model.batch_size, model.least_steps))
    model.eval()


@quiet_lightning()
def scoring_device(model: LinkPredictor, settings: dict[str, Any]) -> torch.device:
    return make_trainer(one_device(settings), model).strategy.root_device


@quiet_lightning()
def predict(
    model: LinkPredictor, stages: Sequence[Stage], settings: dict[str, Any]
) -> list[Tensor]:
    """One process scores everything, so the metrics are exact however many trained."""
    scores: Any = make_trainer(one_device(settings), model).predict(model, iter(stages))
    return scores
