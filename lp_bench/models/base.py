"""The steps that every link predictor shares."""

import math
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor

from lp_bench.checks import choice, count, number
from lp_bench.errors import require, wrong_output
from lp_bench.graph import Features, Graph, Pairs, PairSet, Shape, Stage
from lp_bench.graph.features import NORMS
from lp_bench.metrics import Ranks, check_metric
from lp_bench.metrics.lists import is_list_metric
from lp_bench.models.fast_paths import LeanAdam, LeanModule
from lp_bench.nn.losses import balanced_cross_entropy, pairwise_loss
from lp_bench.nn.schedules import SCHEDULES, with_one_cycle
from lp_bench.sampling import Batch, EdgeSampler, Sampler, Training
from lp_bench.sampling.repeated import Repeated
from lp_bench.storage.tensors import Tensors

MAX_LAYERS = 64
MAX_HIDDEN = 16_384
MAX_NEGATIVES_PER_POSITIVE = 1024
_FEWEST_COUNTED_EDGES = 10_000  # A smaller graph needs as many steps as one of this size.
Settings = dict[str, Any]


def check_layers(layers: Any) -> int:
    """Return the setting `layers` if it is within its limit."""
    return count("layers", layers, most=MAX_LAYERS)


def check_hidden(hidden: Any) -> int:
    """Return the setting `hidden` if it is within its limit."""
    return count("hidden", hidden, most=MAX_HIDDEN)


class LinkPredictor(LeanModule, ABC):
    """A model `encode`s a graph once, then `decode`s any pairs of it into scores.

    A pair's score does not depend on the other pairs. A job calls `check_graph`, `prepare` and
    `choose_settings`. If the model has weights to train, Lightning then feeds the batches of
    `sampler` to `loss`, and `validation_score` selects the best epoch.

    Args:
        shape: The counts of nodes and features.
        lr: Adam's learning rate.
        normalize: How `inputs` scales each row of features: `l2`, `l1` or `none`.
        batch_size: The most edges in a step. A step propagates over the whole graph, so few
            steps are fastest.
        patience: The epochs without a gain on validation after which training stops.
        epochs: The most epochs, unless `trainer.max_epochs` is set.
        monitor: The validation metric, unless the protocol prescribes one.
        clip: The largest norm of a step's gradient.
        loss: `bce` is binary cross-entropy, and `pairwise` is PLNLP's (1 - (s⁺ - s⁻))².
        negatives_per_positive: How many negatives a step draws for each of its edges.
        weight_decay: Adam's L2 penalty on all weights.
        validate_every: The epochs from one validation to the next.
        schedule: The rate is `constant`, or in `one_cycle` it rises to `lr` and falls to zero.
        step_factor: Training takes this many times √E steps for E edges, in `epochs` equal parts.
            Unset: an epoch is one pass over the edges.
    """

    #: Every imported model class, by the name that a saved file has for it.
    subclasses: ClassVar[dict[str, type["LinkPredictor"]]] = {}
    #: Whether node features, if there are any, affect the scores.
    reads_features: bool = True
    #: The values that `model.loss` may have.
    loss_names: ClassVar[tuple[str, ...]] = ("bce", "pairwise")
    #: The most pairs that `decode` gets at once during evaluation.
    chunk_size = 2**16

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.subclasses[cls.saved_name()] = cls

    def __init__(
        self,
        shape: Shape,
        *,
        lr: float = 0.01,
        normalize: str = "l2",
        batch_size: int = 2**24,
        patience: int = 100,
        epochs: int = 10_000,
        monitor: str = "auc",
        clip: float | None = None,
        loss: str = "bce",
        negatives_per_positive: int = 1,
        weight_decay: float = 0.0,
        validate_every: int = 1,
        schedule: str = "constant",
        step_factor: float | None = None,
    ) -> None:
        super().__init__()
        self.shape = shape
        self.lr = number("lr", lr, below=1e30)
        self.normalize = choice("normalize", normalize, NORMS)
        self.batch_size = count("model.batch_size", batch_size)
        self.patience = count("patience", patience)
        self.epochs = count("model.epochs", epochs)
        self.monitor = check_metric("model.monitor", monitor)
        self.clip = None if clip is None else number("model.clip", clip)
        self.loss_name = choice("model.loss", loss, self.loss_names)
        self.negatives_per_positive = count(
            "model.negatives_per_positive", negatives_per_positive, most=MAX_NEGATIVES_PER_POSITIVE
        )
        self.weight_decay = number("model.weight_decay", weight_decay, zero=True)
        self.validate_every = count("model.validate_every", validate_every)
        self.schedule = choice("model.schedule", schedule, SCHEDULES)
        self.step_factor = step_factor
        if step_factor is not None:
            number("model.step_factor", step_factor, below=1e6)
        # The encoding that the last validation computed, by its graph, for the next step to reuse.
        self._kept_encoding: dict[Graph, Any] = {}

    # Scoring.

    @abstractmethod
    def encode(self, graph: Graph) -> Any:
        """Compute once whatever `decode` needs to know about the message graph."""

    @abstractmethod
    def decode(self, encoding: Any, pairs: Pairs) -> Tensor:
        """[P] scores. A higher score means that a link is more likely."""

    def _checked_decode(self, encoding: Any, pairs: Pairs) -> Tensor:
        scores = self.decode(encoding, pairs)
        if not isinstance(scores, Tensor) or scores.shape != (len(pairs),):
            raise wrong_output(self, "decode", f"[{len(pairs)}]", scores)
        return scores

    def against_all(self, encoding: Any, nodes: Tensor) -> Tensor | None:
        """[B] nodes -> [B, N] scores, if there is a faster way than decoding every pair."""
        return None

    def approximations(self, graph: Graph) -> list[str]:
        """A sentence on each way in which the scores on this graph are not exact."""
        return []

    @property
    def tells_direction(self) -> bool:
        """Whether u -> v and v -> u can get different scores on a directed graph."""
        return False

    def without_direction(self, pairs: Pairs) -> Pairs:
        """The pairs with the lower node first, so that rounding cannot favour one way of a link."""
        if not self.shape.directed:  # They arrive in that form.
            return pairs
        return Pairs(pairs.index.sort(dim=0).values, pairs.num_nodes)

    def inputs(self, graph: Graph) -> Features:
        """[N, F] normalised features, dense or sparse. Without features they are one-hot rows."""
        return graph.inputs(self.normalize)

    @torch.no_grad()
    def score(self, graph: Graph, pairs: Tensor) -> Tensor:
        """[2, P] pairs -> [P] scores, with `graph` as the message graph. Call `eval()` first."""
        require(
            not pairs.numel() or 0 <= pairs.min() <= pairs.max() < graph.num_nodes,
            f"The pairs must hold node numbers from 0 to {graph.num_nodes - 1}.",
        )
        pair_set = PairSet(pairs.to(self.device), graph.space, distinct=False)
        return self.score_set(self.encode(graph.to(self.device)), pair_set)

    @torch.no_grad()
    def score_set(self, encoding: Any, pair_set: PairSet) -> Tensor:
        """[P] scores, decoded a chunk at a time."""
        return pair_set.scores(partial(self._checked_decode, encoding), self.pairs_at_once())

    def pairs_at_once(self) -> int:
        """The most pairs that `decode` gets at once during evaluation, on the model's device."""
        return self.chunk_size

    @torch.no_grad()
    def score_stage(self, stage: Stage) -> Tensor:
        """The scores of `stage.pairs`, on the stage's message graph."""
        encoding = self.encode(stage.graph.to(self.device))
        return self.score_set(encoding, stage.pair_set(self.device))

    # What a job asks before it trains.

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        """The least memory that training needs, so that a hopeless job is refused at once."""
        return 0

    @property
    def gives_logits(self) -> bool:
        """Whether anything is learned, which makes the scores logits."""
        return bool(self.state_dict())

    @property
    def trainable(self) -> bool:
        """Whether there are weights for the Trainer to fit."""
        return any(parameter.requires_grad for parameter in self.parameters())

    @property
    def is_local(self) -> bool:
        """Whether scores stay the same when other nodes without edges leave the graph."""
        return False

    @property
    def allows_renumbering(self) -> bool:
        """Whether nothing that the model holds is tied to a node's number."""
        return self.is_local or not self.state_dict()

    def why_not_new_nodes(self) -> str | None:
        """The reason why nodes that training never saw cannot be scored, if there is one."""
        if self.trainable and not self.shape.num_features:
            return "the graph has no features, so it learns a vector for each training node"
        return None

    def why_not_new_edges(self) -> str | None:
        """The reason why edges that arrive after training change no score, if there is one."""
        return None

    def check_graph(self, graph: Graph) -> None:
        """Refuse a training graph that this model cannot learn from."""

    # Training.

    def prepare(self, graph: Graph) -> None:
        """Learn from the training graph whatever is not learned by the Trainer's steps."""

    def choose_settings(self, stage: Stage, monitor: str) -> None:
        """Choose on the validation `stage` what was left unset. `saved_settings` keeps it."""

    def sampler(self, training: Training) -> Sampler:
        """The source of the batches that `loss` gets."""
        return self.edge_sampler(training)

    def edge_sampler(
        self, training: Training, least_steps: int = 1, hide_targets: bool = False
    ) -> Sampler:
        """Edges, by this model's `batch_size`, `negatives_per_positive` and `step_factor`."""
        edges = EdgeSampler(
            training, self.batch_size, least_steps, hide_targets, self.negatives_per_positive
        )
        return self.in_epochs(edges, training.graph)

    def in_epochs(self, one_pass: Sampler, graph: Graph) -> Sampler:
        """The batches of `one_pass`, as many for each epoch as `step_factor` gives this graph."""
        if self.step_factor is None:
            return one_pass
        steps = self.step_factor * math.sqrt(max(graph.num_edges, _FEWEST_COUNTED_EDGES))
        return Repeated(one_pass, math.ceil(steps / self.epochs))

    def loss(self, batch: Batch) -> Tensor:
        """The `link_loss` of the batch's pairs, scored on its message graph."""
        pairs = batch.pairs
        logits = self._checked_decode(self.training_encoding(batch.graph), pairs)
        return self.link_loss(logits, batch)

    def link_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """The loss that `model.loss` names, for the [P + Q] logits of `batch.pairs`."""
        if self.loss_name == "pairwise":
            return pairwise_loss(logits[batch.comparisons])
        return balanced_cross_entropy(logits, batch.labels, batch.negatives_per_positive)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The groups of weights for Adam. A group may name its own `lr`."""
        return [{"params": self.parameters()}]

    @property
    def encodes_alike_in_training(self) -> bool:
        """Whether training mode changes nothing, so that validation's pass can serve a step."""
        return False

    def training_encoding(self, graph: Graph) -> Any:
        """`encode(graph)`, taken over from the last validation where that is possible.

        A loss of your own may simply call `encode`. Calling this saves a pass an epoch, in a model
        whose `encodes_alike_in_training` is true.
        """
        if graph in self._kept_encoding:
            return self._kept_encoding.pop(graph)
        self._kept_encoding.clear()
        return self.encode(graph)

    def validation_interval(self, stage: Stage) -> int:
        """The epochs from one validation on `stage` to the next."""
        return self.validate_every

    def validation_score(self, stage: Stage, monitor: str) -> float:
        """The metric `monitor` on the validation stage, with the present weights."""
        if is_list_metric(monitor):
            from lp_bench.models.lists import evaluate_lists  # That module imports this one.

            return evaluate_lists(self, stage, stage.graph, [monitor]).values[monitor]
        if self.training and self.encodes_alike_in_training:  # With gradients, for the next step.
            graph = stage.graph.to(self.device)
            with torch.enable_grad():
                self._kept_encoding[graph] = self.encode(graph)
            scores = self.score_set(self._kept_encoding[graph], stage.pair_set(self.device))
        else:
            scores = self.score_stage(stage)
        return Ranks(*stage.separate(scores)).metric(monitor)

    # Saving.

    @classmethod
    def saved_name(cls) -> str:
        """Our classes go by their own names, so that they can move. Others add their module."""
        if cls.__module__.startswith("lp_bench."):
            return cls.__name__
        return f"{cls.__module__}.{cls.__name__}"

    def saved_settings(self) -> Settings:
        """Constructor arguments that were settled in training, and that a saved file must fix."""
        return {}

    @classmethod
    def upgrade(
        cls, tensors: Tensors, settings: Settings, version: int
    ) -> tuple[Tensors, Settings]:
        """Turn the content of a model file of format `version` into that of the next format."""
        return tensors, settings

    # Lightning's hooks.

    def configure_optimizers(self) -> Any:
        groups = self.parameter_groups()
        optimizer = LeanAdam(groups, self.lr, self.weight_decay)
        if self.schedule == "constant":
            return optimizer
        return with_one_cycle(optimizer, self.trainer.estimated_stepping_batches)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, loader: int) -> Any:
        if isinstance(batch, Batch):
            return batch.to(device)
        return super().transfer_batch_to_device(batch, device, loader)

    def training_step(self, batch: Any, index: int) -> Tensor:
        loss = self.loss(batch)
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise wrong_output(self, "loss", "[]", loss)
        return loss

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.clip:
            torch.nn.utils.clip_grad_norm_(self.parameters(), self.clip, foreach=True)

    def on_fit_end(self) -> None:
        self._kept_encoding.clear()

    def predict_step(self, stage: Stage, index: int) -> Tensor:
        return self.score_stage(stage)

    def validation_step(self, stage: Stage, index: int) -> None:
        self._log_metrics("valid", stage)

    def test_step(self, stage: Stage, index: int) -> None:
        self._log_metrics("test", stage)

    def _log_metrics(self, prefix: str, stage: Stage) -> None:
        """For a Trainer of the user's own. A job validates in its `Selection` callback."""
        names = ["auc"] if is_list_metric(self.monitor) else ["auc", self.monitor]
        values = Ranks(*stage.separate(self.score_stage(stage))).metrics(names)
        self.log_dict({f"{prefix}/{name}": value for name, value in values.items()}, batch_size=1)
