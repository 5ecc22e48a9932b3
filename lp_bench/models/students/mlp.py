"""The MLP that scores from features alone, and the base of the students that have a teacher."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph import Csr, Graph, Shape
from lp_bench.models.base import LinkPredictor, Settings, check_layers
from lp_bench.models.embedding import EmbeddingModel, encoder_bytes
from lp_bench.models.students.teacher import Teacher
from lp_bench.nn.decoders import Term
from lp_bench.nn.layers import mlp
from lp_bench.sampling import Batch, Sampler, Training, UniformNegatives
from lp_bench.sampling.node_rows import feature_rows
from lp_bench.sampling.pooled_negatives import PooledNegatives


class Encoded(NamedTuple):
    """The [B, H] vectors `z` of some `nodes`, and the `terms` of the loss on the rows of z."""

    z: Tensor
    nodes: Tensor | slice
    terms: Iterable[Term]


def _is_small(edges: int, graph: Graph) -> bool:
    """Whether a batch of this many edges, with as many negatives, cannot touch every node."""
    return 4 * edges < graph.num_nodes


class MLP(EmbeddingModel):
    """z = MLP(x). It never sees the graph's edges.

    Args:
        layers: The depth of the MLP.
    """

    splits_vectors = True

    def __init__(self, shape: Shape, layers: int, **settings: Any) -> None:
        super().__init__(shape, **settings)
        require(
            shape.num_features,
            "This model scores from node features alone and the graph has none: "
            "give it features, or use a model that reads the edges, such as sgcn.",
        )
        widths = [shape.num_features] + [self.hidden] * check_layers(layers)
        self.encoder = mlp(widths, self.dropout)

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

    def encode(self, graph: Graph) -> Tensor:
        return self.encoder(self.inputs(graph))

    def sampler(self, training: Training) -> Sampler:
        """A small batch's uniform negatives share their nodes, which saves encoding most of them."""
        edges = min(self.batch_size, training.graph.num_edges)
        if _is_small(edges, training.graph) and type(training.negatives) is UniformNegatives:
            training = replace(training, negatives=PooledNegatives())
        return super().sampler(training)

    def terms(self, batch: Batch) -> Iterator[Term]:
        """The parts of the loss."""
        yield self.label_term(batch)

    def encode_terms(self, batch: Batch) -> Encoded:
        """A small batch encodes only its own nodes, so its cost does not grow with the graph."""
        graph = batch.graph
        if not _is_small(batch.positives.shape[1], graph):
            return Encoded(self.training_encoding(graph), slice(None), self.terms(batch))
        terms = list(self.terms(batch))
        ends = [ends.flatten() for term in terms for ends in (term.anchors, term.others)]
        nodes = torch.cat(ends).unique()
        renumbered = [
            term._replace(
                anchors=torch.searchsorted(nodes, term.anchors.contiguous()),
                others=torch.searchsorted(nodes, term.others.contiguous()),
            )
            for term in terms
        ]
        return Encoded(self.encode(feature_rows(graph, nodes)), nodes, renumbered)

    def loss(self, batch: Batch) -> Tensor:
        if self.loss_name == "all_pairs":
            return super().loss(batch)
        z, _, terms = self.encode_terms(batch)
        return self.decoder.loss(z, terms)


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
        self._teacher = Teacher(self.teacher_copy(graph.device), graph)

    def teacher(self, graph: Graph) -> Teacher:
        """The teacher on the graph's device, which differs for each process under DDP."""
        if self._teacher is None or self._teacher.graph.device != graph.device:
            self._teacher = Teacher(self.teacher_copy(graph.device), graph)
        return self._teacher
