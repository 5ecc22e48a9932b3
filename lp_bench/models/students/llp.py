"""Relational distillation: the student matches how the teacher ranks each node's context."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from lp_bench.checks import choice, count, number
from lp_bench.errors import require
from lp_bench.graph import Graph, Shape
from lp_bench.graph.walks import random_walks
from lp_bench.models.students.mlp import Student
from lp_bench.nn.decoders import Term
from lp_bench.nn.losses import distribution_loss, rank_loss
from lp_bench.sampling import Batch

LOSSES = ("label", "rank", "distribution")
MAX_CONTEXT = 4096
_CONTEXT_PAIRS = 2**20  # Drawn, and scored by the teacher, at once.


class LLP(Student):
    """loss = α L_label + β L_rank + γ L_distribution.

    Args:
        alpha, beta, gamma: The weights of the three losses.
        without: The names of losses to switch off.
        match: What the last two compare: the two models' `logits`, or as in the paper their
            `probabilities`, which are all near 1 for the pairs that decide a ranking.
        anchors: How many nodes are anchors in a step. Unset: every node, once an epoch.
        delta: The margin of the rank loss.
        temperature: That of the distribution loss.
        walks, hops: An anchor's context has the nodes of `walks` random walks of `hops` steps.
        rate: It also has `rate` times as many uniform nodes.
    """

    def __init__(
        self,
        shape: Shape,
        alpha: float,
        beta: float,
        gamma: float,
        delta: float,
        temperature: float,
        walks: int,
        hops: int,
        rate: int,
        without: Sequence[str],
        match: str,
        anchors: int | None,
        **settings: Any,
    ) -> None:
        super().__init__(shape, **settings)
        require(not isinstance(without, str), "model.without must be a list, such as [rank].")
        #: The weight of each of `LOSSES`.
        self.weights = {
            "label": number("model.alpha", alpha, zero=True),
            "rank": number("model.beta", beta, zero=True),
            "distribution": number("model.gamma", gamma, zero=True),
        }
        for name in without:
            self.weights[choice("loss in model.without", name, LOSSES)] = 0.0
        require(any(self.weights.values()), "All three losses are off: keep one on.")
        self.label_weight = self.weights["label"]
        self.match = choice("model.match", match, ("logits", "probabilities"))
        self.anchor_count = None if anchors is None else count("model.anchors", anchors, most=2**20)
        widest_gap = 1 if match == "probabilities" else math.inf
        self.delta = number("model.delta", delta, zero=True, below=widest_gap)
        self.temperature = number("model.temperature", temperature)
        self.walks = count("model.walks", walks)
        self.hops = count("model.hops", hops)
        self.uniform_nodes = walks * hops * count("model.rate", rate, least=0)
        self.context_size = walks * hops + self.uniform_nodes
        require(
            self.context_size <= MAX_CONTEXT,
            f"A context of {self.context_size:,} nodes is over the limit of {MAX_CONTEXT:,}: "
            "lower model.walks, model.hops or model.rate.",
        )

    def terms(self, batch: Batch) -> Iterator[Term]:
        if not (self.weights["rank"] or self.weights["distribution"]):
            return
        all_anchors = self.anchors(batch)
        # The ends of the negatives are uniform nodes, and the step encodes them anyway.
        pool = batch.graph.present_nodes if self.anchor_count is None else batch.negatives.unique()
        teacher = self.teacher(batch.graph)
        ask = teacher.logits if self.match == "logits" else teacher.probabilities
        for anchors in all_anchors.split(_CONTEXT_PAIRS // self.context_size):
            others = self.contexts(batch.graph, anchors, pool)
            pairs = torch.stack([anchors[:, None].expand_as(others), others]).flatten(1)
            taught = ask(pairs).view_as(others)
            yield Term(anchors, others, taught, self.matching, len(anchors) / len(all_anchors))

    def anchors(self, batch: Batch) -> Tensor:
        """[A] random nodes, or this step's share of all, which are shuffled in each epoch."""
        graph = batch.graph
        if self.anchor_count is not None:
            nodes = graph.present_nodes
            return nodes[torch.randint(len(nodes), (self.anchor_count,), device=graph.device)]
        step = batch.step
        if step.number == 0:
            nodes = graph.present_nodes
            self._shuffled_nodes = nodes[torch.randperm(len(nodes), device=graph.device)]
        first = step.number % len(self._shuffled_nodes)  # An epoch may have more steps than nodes.
        return self._shuffled_nodes[first :: step.total * step.workers]

    def contexts(self, graph: Graph, anchors: Tensor, pool: Tensor) -> Tensor:
        """[A] anchors -> [A, C] possible partners: near ones, then some of the ascending `pool`."""
        draws = torch.randint(2**62, (len(anchors), self.uniform_nodes), device=anchors.device)
        bounds = torch.stack(graph.space.targets_of(anchors[:, None]))
        first, stop = torch.searchsorted(pool, bounds)
        uniform = pool[first + draws % (stop - first)]
        starts = anchors[:, None].expand(-1, self.walks)
        if graph.space.bipartite:  # Only every second step is on the other side.
            near = random_walks(graph, starts, 2 * self.hops - 1)[..., ::2]
        else:
            near = random_walks(graph, starts, self.hops)
        return torch.cat([near.flatten(1), uniform], dim=1)

    def matching(self, logits: Tensor, taught: Tensor) -> Tensor:
        """β L_rank + γ L_distribution, from the student's [A, C] logits and the teacher's answers."""
        guess = logits if self.match == "logits" else logits.sigmoid()
        total = logits.new_zeros(())
        if beta := self.weights["rank"]:
            total = total + beta * rank_loss(guess, taught, self.delta)
        if gamma := self.weights["distribution"]:
            total = total + gamma * distribution_loss(guess, taught, self.temperature)
        return total
