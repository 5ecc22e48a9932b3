"""Fitting and scoring one model through Lightning's Trainer."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch import Tensor

from lp_bench.data.splits import Split
from lp_bench.data.splits.base import EdgeBatches
from lp_bench.errors import LPBenchError, count
from lp_bench.graph import Graph, Stage
from lp_bench.metrics import LinkMetrics, is_defined
from lp_bench.metrics.lists import list_length, list_metric
from lp_bench.models import LinkPredictor
from lp_bench.models.recommend import Recommender
from lp_bench.runs.selection import Selection


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Silence Lightning's notices, and let Ctrl-C out, which it would turn into an exit."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    interrupt = signal.getsignal(signal.SIGINT)
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    except SystemExit as error:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, interrupt)
        raise KeyboardInterrupt from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for one model, and leave the caller's generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def make_trainer(settings: dict[str, Any], model: LinkPredictor, **ours: Any) -> Trainer:
    settings = dict(settings)
    epochs = settings["max_epochs"]
    settings["max_epochs"] = model.epochs if epochs is None else count("trainer.max_epochs", epochs)
    if settings["accelerator"] == "auto":  # Lightning might pick MPS, which lacks sparse kernels.
        settings["accelerator"] = "cuda" if torch.cuda.is_available() else "cpu"
    defaults = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "limit_val_batches": 0,
        "num_sanity_val_steps": 0,
        "inference_mode": False,  # Graphs cache what they derive, and training reuses it.
    }
    try:
        return Trainer(**(defaults | ours | settings))
    except (MisconfigurationException, TypeError, ValueError, RuntimeError, ImportError) as error:
        reason = " ".join(str(error).split())
        raise LPBenchError(f"The trainer settings cannot work: {reason}") from error


def monitor_of(model: LinkPredictor, split: Split) -> str:
    """The validation metric: the protocol's, else the model's, else AUC for want of negatives."""
    name = split.monitor or model.monitor
    return name if is_defined(name, split.stages.valid.negatives.shape[-1]) else "auc"


@quiet_lightning()
def fit(
    model: LinkPredictor,
    split: Split,
    settings: dict[str, Any],
    loggers: Sequence[Logger] = (),
    progress: str | None = None,
) -> Selection:
    """Train, then restore the best weights. The Trainer never gets the split, nor its test stage."""
    selection = Selection(split.stages.valid, monitor_of(model, split), split.seed, progress)
    trainer = make_trainer(settings, model, logger=list(loggers), callbacks=[selection])
    _train(trainer, model, split.stages.train)
    return selection


@quiet_lightning()
def refit(model: LinkPredictor, graph: Graph, settings: dict[str, Any], epochs: int) -> None:
    """Train on all of `graph` for a fixed number of epochs, as nothing is left to validate on."""
    _train(make_trainer(settings | {"max_epochs": max(epochs, 1)}, model), model, graph)


def _train(trainer: Trainer, model: LinkPredictor, graph: Graph) -> None:
    device = trainer.strategy.root_device
    model.to(device).train().prepare(graph.to(device))
    if model.trainable:
        trainer.fit(model, EdgeBatches(graph, model.batch_size, model.least_steps))
    model.eval()


@quiet_lightning()
def predict(
    model: LinkPredictor, stages: Sequence[Stage], settings: dict[str, Any]
) -> list[Tensor]:
    scores: Any = make_trainer(settings, model).predict(model, iter(stages))
    return scores


def evaluate(stage: Stage, scores: Tensor, names: Sequence[str]) -> dict[str, float]:
    """The metrics of a stage's headline and of each of its groups."""
    found = {}
    for group in stage.groups:
        metrics = LinkMetrics(names, sync_on_compute=False)
        metrics.update(*stage.separate(scores, group))
        prefix = f"{group}/" if group else ""
        found |= {prefix + name: float(value) for name, value in metrics.compute().items()}
    return found


@quiet_lightning()
def evaluate_lists(
    model: LinkPredictor, stage: Stage, known: Graph, names: list[str], settings: dict[str, Any]
) -> dict[str, float]:
    """Recall and NDCG of each node's list among all nodes, which never offers a link of `known`."""
    targets = stage.graph.with_edges(stage.positives[:, stage.groups[""][0]])
    targets = targets.keep_edges(~known.has_edges(targets.edges))
    nodes = targets.degrees[: targets.left].nonzero().squeeze(1)
    model.to(make_trainer(settings, model).strategy.root_device)
    scores, offered = Recommender(model, stage.graph).top_k(
        nodes, max(map(list_length, names)), known=known
    )
    pairs = torch.stack([nodes[:, None].expand_as(offered), offered]).flatten(1)
    hits = targets.has_edges(pairs).view_as(offered) & (scores > -torch.inf)
    return {name: list_metric(name, hits, targets.degrees[nodes]) for name in names if len(nodes)}
