"""Models that keep a free vector for each node."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lp_bench.checks import count
from lp_bench.errors import require
from lp_bench.graph import Features, Graph, Pairs, Shape
from lp_bench.graph.walks import random_walks
from lp_bench.models.base import MAX_LAYERS, Settings
from lp_bench.models.embedding import EmbeddingModel, encoder_bytes
from lp_bench.nn.layers import Dropout, Linear
from lp_bench.nn.losses import label_loss
from lp_bench.sampling import Batch, Sampler, Training

_SKIP_GRAM_PAIRS = 2**21  # In a step.
_SKIP_GRAM_LR = 0.05


class MatrixFactorization(EmbeddingModel):
    """z_v is a parameter (Menon and Elkan, "Link Prediction via Matrix Factorization")."""

    reads_features = False
    splits_vectors = True

    def __init__(self, shape: Shape, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.refuse_idle_dropout()
        for name in ("input_dropout", "normalize"):
            require(
                name not in settings,
                f"model.{name} acts on features and this model reads none: leave it out.",
            )
        start = 0.1 * torch.randn(shape.num_nodes, self.hidden) / self.hidden**0.5
        self.vectors = nn.Parameter(start)

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        featureless = shape._replace(num_features=0)
        return encoder_bytes(featureless, settings.get("hidden", 1), layers=1)

    @classmethod
    def upgrade(
        cls, tensors: dict[str, Tensor], settings: Settings, version: int
    ) -> tuple[dict[str, Tensor], Settings]:
        unread = ("input_dropout", "normalize")
        return tensors, {name: value for name, value in settings.items() if name not in unread}

    @property
    def encodes_alike_in_training(self) -> bool:
        return not self.has_dropout

    def encode(self, graph: Graph) -> Tensor:
        return self.vectors

    def why_not_new_nodes(self) -> str:
        return "it learns a vector for each training node"

    def why_not_new_edges(self) -> str:
        return "it learned a fixed vector for each node"


class WalkBatch(NamedTuple):
    """[2, 2P] pairs: P that lie close together on a walk, then P with a random second node."""

    pairs: Tensor


class WalksThenEdges(Sampler):
    """The first epoch begins with all the walks. Every epoch has the batches of `edges`, if any."""

    def __init__(
        self, graph: Graph, walks: int, length: int, window: int, edges: Sampler | None
    ) -> None:
        self.graph = graph
        self.walks_left = walks
        self.length = length
        self.edges = edges
        places = torch.combinations(torch.arange(length + 1, device=graph.device))
        #: The places on a walk of each centre node, and of a node in its window.
        self.centres, self.contexts = places[places[:, 1] - places[:, 0] <= window].T
        self.linked = graph.degrees.nonzero().squeeze(1)
        self.walks_per_step = _SKIP_GRAM_PAIRS // len(self.centres)
        self.walk_steps = walks * math.ceil(len(self.linked) / self.walks_per_step)

    def __len__(self) -> int:
        return self.walk_steps + len(self.edges or ())

    def __iter__(self) -> Iterator[WalkBatch | Batch]:
        while self.walks_left:
            self.walks_left -= 1
            shuffled = self.linked[torch.randperm(len(self.linked))]
            yield from map(self._walk_batch, shuffled.split(self.walks_per_step))
        yield from self.edges or ()

    def resume_after(self, epochs: int) -> None:
        self.walks_left = 0

    def _walk_batch(self, starts: Tensor) -> WalkBatch:
        walks = torch.cat([starts[:, None], random_walks(self.graph, starts, self.length)], dim=1)
        centres = walks[:, self.centres].flatten()
        near = walks[:, self.contexts].flatten()
        present = self.graph.present_nodes
        far = present[torch.randint_like(near, len(present))]
        return WalkBatch(torch.stack([centres.repeat(2), torch.cat([near, far])]))


class JoinedMlp(nn.Module):
    """An MLP on [N, F] features and [N, H] vectors side by side, which gives [N, H] values."""

    def __init__(self, features: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.from_features = Linear(features, width)
        self.from_vectors = Linear(width, width, bias=False)
        self.further = nn.Sequential()
        for _ in range(layers - 1):
            self.further.extend([nn.ReLU(), Dropout(dropout), Linear(width, width)])

    def forward(self, x: Features, vectors: Tensor) -> Tensor:
        return self.further(self.from_features(x) + self.from_vectors(vectors))


class Node2Vec(MatrixFactorization):
    """Skip-gram on uniform walks (Grover and Leskovec, "node2vec", with p = q = 1).

    The walks train the vectors, at the start of the first epoch. The edges train the rest.

    Args:
        walks: The walks from each node.
        length: The steps of a walk.
        window: The most steps between two nodes of a walk that count as close.
        feature_layers: If above 0, z is an MLP of this depth on a node's features and its vector,
            as in HeaRT. The features are not normalised.
    """

    splits_vectors = False  # The walks ignore direction, so the halves would mean nothing.

    def __init__(
        self,
        shape: Shape,
        walks: int,
        length: int,
        window: int,
        feature_layers: int,
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        self.walks = count("model.walks", walks)
        self.length = count("model.length", length, most=1000)
        self.window = count("model.window", window, most=length)
        require(
            feature_layers or settings.get("decoder") != "signed",
            "The walks fit plain inner products: use model.decoder=dot or model.decoder=mlp.",
        )
        self.joined = None
        if count("model.feature_layers", feature_layers, least=0, most=MAX_LAYERS):
            require(
                shape.num_features,
                "model.feature_layers reads node features and the graph has none: set it to 0.",
            )
            self.joined = JoinedMlp(shape.num_features, self.hidden, feature_layers, self.dropout)
            self.reads_features = True
        if not self._trained_by_edges():  # There is nothing for further epochs to train.
            self.epochs = 1

    @classmethod
    def upgrade(
        cls, tensors: dict[str, Tensor], settings: Settings, version: int
    ) -> tuple[dict[str, Tensor], Settings]:
        return super().upgrade(tensors, {"feature_layers": 0} | settings, version)

    def _trained_by_edges(self) -> list[nn.Parameter]:
        return [weight for weight in self.parameters() if weight is not self.vectors]

    def encode(self, graph: Graph) -> Tensor:
        vectors = self.vectors.detach()
        if self.joined is None:
            return vectors
        return self.joined(graph.inputs("none"), vectors)

    def sampler(self, training: Training) -> Sampler:
        edges = super().sampler(training) if self._trained_by_edges() else None
        return WalksThenEdges(training.graph, self.walks, self.length, self.window, edges)

    def loss(self, batch: WalkBatch | Batch) -> Tensor:
        if isinstance(batch, Batch):
            return super().loss(batch)
        pairs = Pairs(batch.pairs, len(self.vectors))
        return label_loss(pairs.dot(self.vectors), len(pairs) // 2)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [
            {"params": [self.vectors], "lr": _SKIP_GRAM_LR, "weight_decay": 0.0},
            {"params": self._trained_by_edges()},
        ]
