"""The MLP that scores from features alone, and the base of the students that have a teacher."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from lp_bench.checks import number
from lp_bench.errors import require
from lp_bench.graph import Csr, Graph, Shape
from lp_bench.models.base import LinkPredictor, Settings, check_layers
from lp_bench.models.embedding import EmbeddingModel, encoder_bytes
from lp_bench.models.students.teacher import Teacher
from lp_bench.nn.centring import Centring
from lp_bench.nn.decoders import Term, sources_and_targets
from lp_bench.nn.hard_negatives import hard_sample, weighted_negative_loss
from lp_bench.nn.layers import Linear, mlp
from lp_bench.sampling import Batch, Sampler, Training, UniformNegatives
from lp_bench.sampling.node_rows import feature_rows
from lp_bench.sampling.pooled_negatives import PooledNegatives

_LARGEST_POOL = 512  # Of sources, and of targets, among whose pairs hard negatives are sought.


class Encoded(NamedTuple):
    """The [B, H] vectors `z` of [B] ascending `nodes`, or of all nodes if that is None."""

    z: Tensor
    nodes: Tensor | None

    def rows(self, nodes: Tensor) -> Tensor:
        """[...] nodes -> their [...] rows of z."""
        return nodes if self.nodes is None else torch.searchsorted(self.nodes, nodes.contiguous())

    def on_rows(self, term: Term) -> Term:
        """The same term, with rows of z in place of nodes."""
        return term._replace(anchors=self.rows(term.anchors), others=self.rows(term.others))


def _pool(nodes: Tensor) -> Tensor:
    distinct = nodes.unique()
    return distinct[torch.randperm(len(distinct), device=nodes.device)[:_LARGEST_POOL]]


def _is_small(edges: int, graph: Graph) -> bool:
    """Whether a batch of this many edges, with as many negatives, cannot touch every node."""
    return 4 * edges < graph.num_nodes


class MLP(EmbeddingModel):
    """z = MLP(x). It never sees the graph's edges.

    Args:
        layers: The depth of the MLP.
        negative_weight: If set, a step's negatives are a `hard_sample`, and their loss counts this
            many times that of the edges.
        centre: Whether the first layer subtracts the mean of the features. `auto`: if the mean
            makes up a fifth of a row's squared length.
    """

    splits_vectors = True
    #: The weight of the loss on the labels.
    label_weight = 1.0

    def __init__(
        self,
        shape: Shape,
        layers: int,
        negative_weight: float | None = None,
        centre: bool | str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        self.negative_weight = negative_weight
        if negative_weight is not None:
            number("model.negative_weight", negative_weight)
            require(
                self.loss_name == "bce",
                f"model.loss={self.loss_name} has no weight for negatives: "
                "set model.negative_weight=null.",
            )
        require(
            shape.num_features,
            "This model scores from node features alone and the graph has none: "
            "give it features, or use a model that reads the edges, such as sgcn.",
        )
        widths = [shape.num_features] + [self.hidden] * check_layers(layers)
        self.encoder = mlp(widths, self.dropout)
        self.centring = Centring([cast(Linear, self.encoder[0])], centre)

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        return encoder_bytes(shape, settings.get("hidden", 1), settings["layers"])

    @property
    def is_local(self) -> bool:
        return True

    def why_not_new_edges(self) -> str:
        return "it scores from node features alone"

    @property
    def encodes_alike_in_training(self) -> bool:
        return not self.has_dropout

    def check_graph(self, graph: Graph) -> None:
        super().check_graph(graph)
        x = graph.features
        assert x is not None
        described = x.pattern.sizes > 0 if isinstance(x, Csr) else x.any(1)
        require(
            all(described[side.start : side.stop].any() for side in graph.space.sides),
            "This model scores from features alone, and one side of the graph has none: "
            "describe both sides, or use model=fusion.",
        )

    def prepare(self, graph: Graph) -> None:
        self.centring.fit(graph, self.normalize, self.input_scale)

    def saved_settings(self) -> Settings:
        return self.centring.saved_settings()

    def encode(self, graph: Graph) -> Tensor:
        return self.encoder(self.inputs(graph))

    def sampler(self, training: Training) -> Sampler:
        """Negatives that only supply nodes for hard ones share them, so that few are encoded."""
        edges = min(self.batch_size, training.graph.num_edges)
        uniform = type(training.negatives) is UniformNegatives
        if self.negative_weight is not None and uniform and _is_small(edges, training.graph):
            training = replace(training, negatives=PooledNegatives())
        return super().sampler(training)

    def terms(self, batch: Batch) -> Iterator[Term]:
        """The parts of the loss besides the labels'."""
        yield from ()

    def loss(self, batch: Batch) -> Tensor:
        if self.loss_name == "all_pairs":
            return super().loss(batch)
        terms: Iterable[Term] = self.terms(batch)
        if _is_small(batch.positives.shape[1], batch.graph):
            terms = list(terms)
            encoded = self._encode_only(batch, terms)
        else:
            encoded = Encoded(self.training_encoding(batch.graph), None)
        all_terms = chain(self.label_terms(batch, encoded), terms)
        total = self.decoder.loss(encoded.z, map(encoded.on_rows, all_terms))
        return total + self.embedding_loss(encoded)

    def embedding_loss(self, encoded: Encoded) -> Tensor | float:
        """A part of the loss that needs no pairs."""
        return 0.0

    def _encode_only(self, batch: Batch, terms: list[Term]) -> Encoded:
        """The nodes of the batch and of the terms, so that the cost does not grow with the graph."""
        ends = [batch.pairs.index.flatten()]
        for term in terms:
            ends += [term.anchors.flatten(), term.others.flatten()]
        nodes = torch.cat(ends).unique()
        return Encoded(self.encode(feature_rows(batch.graph, nodes)), nodes)

    def label_terms(self, batch: Batch, encoded: Encoded) -> list[Term]:
        """The loss on the labels, times `label_weight`."""
        if not self.label_weight:
            return []
        if self.negative_weight is None:
            return [self.label_term(batch)._replace(weight=self.label_weight)]
        sources, targets = batch.positives
        labels = batch.labels[: len(sources), None]
        bce = binary_cross_entropy_with_logits
        positives = Term(sources, targets[:, None], labels, bce, self.label_weight)
        (sources, targets), weights = self.hard_negatives(batch, encoded)
        weight = self.label_weight * self.negative_weight
        negatives = Term(
            sources, targets[:, None], weights[:, None], weighted_negative_loss, weight
        )
        return [positives, negatives]

    @torch.no_grad()
    def hard_negatives(self, batch: Batch, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """[2, Q] pairs among the ends of the batch's negatives, and their [Q] importance weights."""
        sources, targets = map(_pool, batch.negatives)
        z = encoded.z
        as_source, as_target = sources_and_targets(z) if self.tells_direction else (z, z)
        table = as_source[encoded.rows(sources)] @ as_target[encoded.rows(targets)].T
        cells, weights = hard_sample(table.flatten().float(), batch.negatives.shape[1])
        pairs = torch.stack([sources[cells // len(targets)], targets[cells % len(targets)]])
        is_negative = batch.graph.space.allows(pairs) & ~batch.graph.has_edges(pairs)
        return pairs, weights.masked_fill_(~is_negative, 0)


class Student(MLP):
    """An MLP that needs `learn_from` before it trains. A subclass adds `terms` to the loss."""

    #: Whether `teacher=none` is refused.
    needs_teacher: ClassVar[bool] = True
    loss_names = LinkPredictor.loss_names

    def __init__(self, shape: Shape, **settings: Any) -> None:
        super().__init__(shape, **settings)
        # As a plain attribute, the teacher's model would be trained and saved with the student.
        self._given = SimpleNamespace(model=None)
        self._teacher: Teacher | None = None

    def check_teacher(self, teacher: LinkPredictor) -> None:
        """Refuse a teacher that lacks what this student learns from."""

    def learn_from(self, teacher: LinkPredictor) -> None:
        """Take the trained teacher."""
        self.check_teacher(teacher)
        self._given.model = teacher

    @property
    def has_teacher(self) -> bool:
        """Whether `learn_from` has been called."""
        return self._given.model is not None

    @property
    def teacher_model(self) -> LinkPredictor:
        """The model that `learn_from` was given."""
        require(self.has_teacher, "A student needs a teacher: call learn_from first.")
        return self._given.model

    def teacher_copy(self, device: torch.device) -> LinkPredictor:
        """The teacher on `device`, in evaluation mode. The one that was given stays as it is."""
        return deepcopy(self.teacher_model).to(device).eval()

    @property
    def is_local(self) -> bool:
        """A teacher with a vector for each node needs every node in its place."""
        return not self.has_teacher or not self.teacher_model.why_not_new_nodes()

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        self._teacher = Teacher(self.teacher_copy(graph.device), graph)

    def teacher(self, graph: Graph) -> Teacher:
        """The teacher on the graph's device, which differs for each process under DDP."""
        if self._teacher is None or self._teacher.graph.device != graph.device:
            self._teacher = Teacher(self.teacher_copy(graph.device), graph)
        return self._teacher
