"""The paper's two direct methods, which match the teacher's scores or its embeddings."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from lp_bench.checks import number
from lp_bench.errors import require
from lp_bench.graph import Graph, Shape
from lp_bench.models.base import LinkPredictor
from lp_bench.models.protocols import HasEmbeddings
from lp_bench.models.students.mlp import Encoded, Student
from lp_bench.nn.decoders import Term
from lp_bench.nn.losses import representation_loss
from lp_bench.sampling import Batch


class LogitKD(Student):
    """loss = L_label + `weight` x the mean of (ŷ - y)² over the training pairs.

    Args:
        weight: That of the matching loss.
    """

    def __init__(self, shape: Shape, weight: float, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.weight = number("model.weight", weight, zero=True)

    def terms(self, batch: Batch) -> Iterator[Term]:
        pairs = batch.pairs
        taught = self.teacher(batch.graph).probabilities(pairs.index)

        def matching(logits: Tensor, y: Tensor) -> Tensor:
            return mse_loss(logits.sigmoid(), y)

        yield Term(pairs.u, pairs.v[:, None], taught[:, None], matching, self.weight)


class ReprKD(Student):
    """loss = L_label + `weight` x (1 - the mean cosine between the two models' embeddings).

    Args:
        weight: That of the matching loss.
    """

    def __init__(self, shape: Shape, weight: float, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.weight = number("model.weight", weight, zero=True)

    def check_teacher(self, teacher: LinkPredictor) -> None:
        require(
            isinstance(teacher, HasEmbeddings),
            "repr_kd matches node embeddings and this teacher has none: "
            "use model=llp or another teacher.",
        )

    @torch.no_grad()
    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        teacher = self.teacher(graph).model
        assert isinstance(teacher, HasEmbeddings)
        target = teacher.embeddings(graph)
        if target.shape[1] != self.hidden:  # A random projection roughly keeps all cosines.
            target = target @ torch.randn(target.shape[1], self.hidden).to(target)
        self.target = target

    def embedding_loss(self, encoded: Encoded) -> Tensor:
        self.target = self.target.to(encoded.z.device)
        target = self.target if encoded.nodes is None else self.target[encoded.nodes]
        return self.weight * representation_loss(encoded.z, target)
