"""Graph-free models, after "Linkless Link Prediction via Relational Distillation" (Guo et al.).

y is the frozen teacher's probability for a pair and ŷ the student's.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from lp_bench.checks import choice, count, number
from lp_bench.errors import require
from lp_bench.graph import Batch, Csr, Graph, PairSet, Shape
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.graph.walks import random_walks
from lp_bench.models.base import LinkPredictor, check_layers
from lp_bench.models.embedding import EmbeddingModel
from lp_bench.nn import losses
from lp_bench.nn.decoders import Term
from lp_bench.nn.layers import mlp

LOSSES = ("label", "rank", "distribution")
MAX_CONTEXT = 4096
_CONTEXT_PAIRS = 2**20  # Drawn, and scored by the teacher, at once.
_REFERENCE_PAIRS = 2**15


class MLP(EmbeddingModel):
    """z = MLP(x). It never sees the graph's edges."""

    def __init__(self, shape: Shape, layers: int = 2, **settings: Any) -> None:
        super().__init__(shape, **settings)
        require(
            shape.num_features,
            "This model scores from node features alone and the graph has none: "
            "give it features, or use a model that reads the edges, such as sgcn.",
        )
        self.encoder = mlp(
            [shape.num_features] + [self.hidden] * check_layers(layers), self.dropout
        )
        self.repeatable = not self.has_dropout

    def check_graph(self, graph: Graph) -> None:
        if (x := graph.features) is not None and graph.left is not None:
            filled = x.pattern.sizes if isinstance(x, Csr) else x.any(1)
            require(
                filled[: graph.left].any() and filled[graph.left :].any(),
                "This model scores from features alone, and one side of the graph has none: "
                "describe both sides, or use model=fusion.",
            )

    def encode(self, graph: Graph) -> Tensor:
        return self.encoder(self.inputs(graph))


class Teaching:
    """A frozen teacher on the training graph. It is no submodule, so it is never trained or saved."""

    @torch.no_grad()
    def __init__(self, teacher: LinkPredictor, graph: Graph) -> None:
        self.teacher, self.graph = deepcopy(teacher).to(graph.device).eval(), graph
        self.encoding, self.reference = self.teacher.encode(graph), None
        if not teacher.gives_logits:
            edges = graph.edges[:, torch.randperm(graph.num_edges)[:_REFERENCE_PAIRS]]
            sample = torch.cat([edges, graph.non_edges.sample(edges.shape[1])], dim=1)
            self.reference = ascending(self.scores(sample))

    def scores(self, pairs: Tensor) -> Tensor:
        return self.teacher.score_set(self.encoding, PairSet(pairs, self.graph.num_nodes))

    def probabilities(self, pairs: Tensor) -> Tensor:
        """Scores that are no logits become their quantile among edges and as many non-edges."""
        if self.reference is None:
            return self.scores(pairs).float().sigmoid()
        return torch.searchsorted(self.reference, self.scores(pairs)) / len(self.reference)


class Student(MLP):
    """An MLP that needs `learn_from` before it trains."""

    def check_teacher(self, teacher: LinkPredictor) -> None:
        """Refuse a teacher that lacks what this student learns from."""

    def learn_from(self, teacher: LinkPredictor) -> None:
        self.check_teacher(teacher)
        self._teachers = (teacher,)  # In a tuple it is no submodule, so it is never saved.

    def prepare(self, graph: Graph) -> None:
        self._teaching = Teaching(self._teachers[0], graph)

    def teaching(self, graph: Graph) -> Teaching:
        if self._teaching.graph.device != graph.device:  # A further process of a DDP run.
            self.prepare(graph)
        return self._teaching

    def terms(self, batch: Batch) -> Iterator[Term]:
        yield self.label_term(batch)

    def loss(self, batch: Batch) -> Tensor:
        return self.decoder.loss(self.training_encoding(batch.graph), self.terms(batch))


class LogitKD(Student):
    """The label loss + `weight` x the mean of (ŷ - y)² over the training pairs."""

    def __init__(self, shape: Shape, weight: float = 1.0, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.weight = number("model.weight", weight, zero=True)

    def terms(self, batch: Batch) -> Iterator[Term]:
        labelled = self.label_term(batch)

        def loss(logits: Tensor, targets: Tensor) -> Tensor:
            matching = nn.functional.mse_loss(logits.sigmoid(), targets[:, 1:])
            return labelled.loss(logits, targets[:, :1]) + self.weight * matching

        taught = self.teaching(batch.graph).probabilities(labelled.pairs())[:, None]
        yield labelled._replace(targets=torch.cat([labelled.targets, taught], dim=1), loss=loss)


class ReprKD(Student):
    """The label loss + `weight` x (1 - the mean cosine between the two models' embeddings)."""

    def __init__(self, shape: Shape, weight: float = 1.0, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.weight = number("model.weight", weight, zero=True)

    def check_teacher(self, teacher: LinkPredictor) -> None:
        require(
            teacher.has_embeddings,
            "repr_kd matches node embeddings and this teacher has none: use model=llp or another teacher.",
        )

    @torch.no_grad()
    def prepare(self, graph: Graph) -> None:
        target = self._teachers[0].to(graph.device).eval().embeddings(graph)
        if target.shape[1] != self.hidden:  # A random projection roughly keeps all cosines.
            target = target @ torch.randn(target.shape[1], self.hidden).to(target)
        self.target = target

    def loss(self, batch: Batch) -> Tensor:
        z = self.training_encoding(batch.graph)
        matching = losses.representation_loss(z, self.target.to(z.device))
        return self.decoder.loss(z, self.terms(batch)) + self.weight * matching


class LLP(Student):
    """α L_label + β L_rank + γ L_distribution. `without` names losses to switch off.

    Every node is an anchor once per epoch. Its context is `walks` x `hops` nodes from random
    walks, plus `rate` times as many uniform ones.
    """

    def __init__(
        self,
        shape: Shape,
        alpha: float = 1.0,
        beta: float = 1.0,
        gamma: float = 1.0,
        delta: float = 0.1,
        temperature: float = 1.0,
        walks: int = 3,
        hops: int = 2,
        rate: int = 3,
        without: Sequence[str] = (),
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        require(not isinstance(without, str), "model.without must be a list, such as [rank].")
        off = [choice("loss in model.without", name, LOSSES) for name in without]
        weights = {"alpha": alpha, "beta": beta, "gamma": gamma}
        self.alpha, self.beta, self.gamma = (
            number(f"model.{name}", weight, zero=True) * (loss not in off)
            for loss, (name, weight) in zip(LOSSES, weights.items(), strict=True)
        )
        require(self.alpha or self.beta or self.gamma, "All three losses are off: keep one on.")
        self.delta = number("model.delta", delta, zero=True, below=1)
        self.temperature = number("model.temperature", temperature)
        self.walks, self.hops = count("model.walks", walks), count("model.hops", hops)
        self.uniform = walks * hops * count("model.rate", rate, least=0)
        self.context_size = walks * hops + self.uniform
        require(
            self.context_size <= MAX_CONTEXT,
            f"A context of {self.context_size:,} nodes is over the limit of {MAX_CONTEXT:,}: "
            "lower model.walks, model.hops or model.rate.",
        )

    def contexts(self, graph: Graph, anchors: Tensor) -> Tensor:
        """[A] anchors -> [A, C] nodes. In a bipartite graph, all are from the other side."""
        starts = anchors[:, None].expand(-1, self.walks)
        draws = torch.randint(2**62, (len(anchors), self.uniform), device=anchors.device)
        if graph.left is None:
            near, far = random_walks(graph, starts, self.hops), draws % graph.num_nodes
        else:
            near = random_walks(graph, starts, 2 * self.hops - 1)[..., ::2]
            across = graph.left + draws % (graph.num_nodes - graph.left)
            far = torch.where(anchors[:, None] < graph.left, across, draws % graph.left)
        return torch.cat([near.flatten(1), far], dim=1)

    def matching(self, logits: Tensor, taught: Tensor) -> Tensor:
        guess, total = logits.sigmoid(), logits.new_zeros(())
        if self.beta:
            total = total + self.beta * losses.rank_loss(guess, taught, self.delta)
        if self.gamma:
            total = total + self.gamma * losses.distribution_loss(guess, taught, self.temperature)
        return total

    def terms(self, batch: Batch) -> Iterator[Term]:
        graph = batch.graph
        if self.alpha:
            yield self.label_term(batch)._replace(weight=self.alpha)
        if not (self.beta or self.gamma):
            return
        if batch.number == 0:
            self._anchors = torch.randperm(graph.num_nodes, device=graph.device)
        share = self._anchors[batch.number % graph.num_nodes :: batch.total * batch.workers]
        for anchors in share.split(_CONTEXT_PAIRS // self.context_size):
            others = self.contexts(graph, anchors)
            term = Term(anchors, others, others, self.matching, len(anchors) / len(share))
            yield term._replace(
                targets=self.teaching(graph).probabilities(term.pairs()).view_as(others)
            )
