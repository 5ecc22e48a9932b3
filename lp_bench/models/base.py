"""The steps that every link predictor shares."""

from functools import partial
from typing import Any, ClassVar

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from lp_bench.checks import choice, count, number
from lp_bench.errors import require
from lp_bench.graph import Batch, Features, Graph, Pairs, PairSet, Shape, Stage
from lp_bench.graph.graph import NORMS
from lp_bench.graph.stage import BATCH_SIZE, Arrivals
from lp_bench.metrics import Ranks, check_metric
from lp_bench.nn.losses import label_loss

MAX_LAYERS = 64
MAX_HIDDEN = 16_384


def check_layers(layers: Any) -> int:
    return count("layers", layers, most=MAX_LAYERS)


def check_hidden(hidden: Any) -> int:
    return count("hidden", hidden, most=MAX_HIDDEN)


class LinkPredictor(LightningModule):
    """A model `encode`s a graph once, then `decode`s any pairs of it into scores.

    A pair's score depends neither on its orientation nor on the other pairs.
    """

    subclasses: ClassVar[dict[str, type["LinkPredictor"]]] = {}

    #: The most pairs that `decode` gets at once during evaluation.
    chunk_size = 2**16
    #: Whether `encode` is the same in training and evaluation, so that one pass can serve both.
    repeatable = False
    #: Whether `embeddings` is supplied.
    has_embeddings = False
    #: Whether node features, if there are any, affect the scores.
    reads_features = True
    #: The new nodes to expect at test time. The runner sets it before `prepare`.
    arrivals: Arrivals | None = None
    #: The fewest batches that an epoch is cut into.
    least_steps = 1
    #: Whether `prepare` has run.
    prepared = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.subclasses[cls.saved_name()] = cls

    @classmethod
    def saved_name(cls) -> str:
        own = cls.__module__.startswith("lp_bench.")
        return cls.__name__ if own else f"{cls.__module__}.{cls.__name__}"

    def __init__(
        self,
        shape: Shape,
        *,
        lr: float = 0.01,
        normalize: str = "l2",
        batch_size: int = BATCH_SIZE,
        patience: int = 100,
        epochs: int = 10_000,
        monitor: str = "auc",
        clip: float | None = None,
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
        self._ahead: tuple[Graph, Any] | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning sets the first over 50 times a step, and torch's checks would take 0.1 ms.
        if name in ("_current_fx_name", "_ahead"):
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def encode(self, graph: Graph) -> Any:
        raise NotImplementedError

    def decode(self, encoding: Any, pairs: Pairs) -> Tensor:
        raise NotImplementedError

    def embeddings(self, graph: Graph) -> Tensor:
        """[N, D] node vectors."""
        raise NotImplementedError

    def against_all(self, encoding: Any, nodes: Tensor) -> Tensor | None:
        """[B] nodes -> [B, N] scores, if there is a faster way than decoding every pair."""
        return None

    @property
    def gives_logits(self) -> bool:
        """Whether anything is learned, which makes the scores logits."""
        return bool(self.state_dict())

    @property
    def trainable(self) -> bool:
        return any(parameter.requires_grad for parameter in self.parameters())

    def why_not_new_nodes(self) -> str | None:
        """The reason why nodes that training never saw cannot be scored, if there is one."""
        if self.trainable and not self.shape.num_features:
            return "the graph has no features, so it learns a vector for each training node"
        return None

    def check_graph(self, graph: Graph) -> None:
        """Refuse a training graph that this model cannot learn from."""

    def prepare(self, graph: Graph) -> None:
        """Learn from the training graph whatever is not learned by the Trainer's steps."""

    def inputs(self, graph: Graph) -> Features:
        return graph.inputs(self.normalize)

    def training_pairs(self, batch: Batch) -> Pairs:
        """The batch's edges, then as many fresh negatives."""
        positives = batch.positives
        negatives = batch.graph.non_edges.sample(positives.shape[1])
        return Pairs(torch.cat([positives, negatives], dim=1), batch.graph.num_nodes)

    def training_encoding(self, graph: Graph) -> Any:
        ahead, self._ahead = self._ahead, None
        return ahead[1] if ahead and ahead[0] is graph else self.encode(graph)

    def loss(self, batch: Batch) -> Tensor:
        pairs = self.training_pairs(batch)
        return label_loss(self.decode(self.training_encoding(batch.graph), pairs), len(pairs) // 2)

    @torch.no_grad()
    def score(self, graph: Graph, pairs: Tensor) -> Tensor:
        """[2, P] pairs -> [P] scores, with `graph` as the message graph. Call `eval()` first."""
        require(
            not pairs.numel() or 0 <= pairs.min() <= pairs.max() < graph.num_nodes,
            f"The pairs must hold node numbers from 0 to {graph.num_nodes - 1}.",
        )
        pair_set = PairSet(pairs.to(self.device), graph.num_nodes, distinct=False)
        return self.score_set(self.encode(graph.to(self.device)), pair_set)

    @torch.no_grad()
    def score_set(self, encoding: Any, pair_set: PairSet) -> Tensor:
        return pair_set.scores(partial(self.decode, encoding), self.chunk_size)

    def score_stage(self, stage: Stage, mid_training: bool = False) -> Tensor:
        """Scores of `stage.pairs`. Between epochs, the encoding is kept for the next step."""
        graph, keep = stage.graph.to(self.device), mid_training and self.repeatable
        with torch.set_grad_enabled(keep):
            encoding = self.encode(graph)
        self._ahead = (graph, encoding) if keep else None
        return self.score_set(encoding, stage.pair_set(self.device))

    def training_step(self, batch: Batch, index: int) -> Tensor:
        if not self.prepared:  # Under a Trainer of the user's own.
            self.prepare(batch.graph)
            self.prepared = True
        return self.loss(batch)

    def predict_step(self, stage: Stage, index: int) -> Tensor:
        return self.score_stage(stage)

    def validation_step(self, stage: Stage, index: int) -> None:
        self._log_metrics("valid", stage)

    def test_step(self, stage: Stage, index: int) -> None:
        self._log_metrics("test", stage)

    def _log_metrics(self, prefix: str, stage: Stage) -> None:
        values = Ranks(*stage.separate(self.score_stage(stage))).metrics(["auc", self.monitor])
        self.log_dict({f"{prefix}/{name}": value for name, value in values.items()}, batch_size=1)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.clip:
            torch.nn.utils.clip_grad_norm_(self.parameters(), self.clip, foreach=True)

    def on_fit_end(self) -> None:
        self._ahead = None

    def transfer_batch_to_device(self, batch: Any, device: torch.device, loader: int) -> Any:
        return batch.to(device) if isinstance(batch, Batch) else batch

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=self.lr, fused=True)
