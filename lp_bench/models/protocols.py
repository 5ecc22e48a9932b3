"""What only some models can do. A model takes part by having the methods; it inherits nothing."""

from typing import Any, Protocol, runtime_checkable

from torch import Tensor

from lp_bench.graph import Graph, Pairs


@runtime_checkable
class HasEmbeddings(Protocol):
    """A model that gives each node a vector, which `export` writes and a student can match."""

    def embeddings(self, graph: Graph) -> Tensor:
        """[N, D] node vectors."""


@runtime_checkable
class ExplainsScores(Protocol):
    """A model that `predict explain=true` can ask for reasons."""

    def contributions(self, encoding: Any, pairs: Pairs) -> dict[str, Tensor]:
        """For each named kind of evidence, the [P] amounts that it adds to the scores."""


@runtime_checkable
class NeedsTeacher(Protocol):
    """A model that learns from the one that the setting `teacher` names."""

    def check_teacher(self, teacher: Any) -> None:
        """Refuse a teacher that lacks what this model learns from, before that teacher trains."""

    def learn_from(self, teacher: Any) -> None:
        """Take the trained teacher. This comes before `prepare`."""
