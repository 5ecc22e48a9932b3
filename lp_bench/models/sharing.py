"""Evaluation on several ranks. Each scores a share, and then all hold every score.

Metrics are therefore computed from whole rankings, as in a single process.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from lp_bench.graph import Graph, Pairs, PairSet, Stage
from lp_bench.models.base import LinkPredictor
from lp_bench.models.recommend import Recommender
from lp_bench.storage.tensors import digest
from lp_bench.team import Team


def shared(stage: Stage, team: Team) -> Stage:
    """The same stage, whose pairs and lists the team's ranks score together."""
    if team.size == 1:
        return stage
    team.require_same(digest(stage.graph.edges, stage.pairs), "the split of the edges")
    return _SharedStage(stage, team)


def recommender_for(model: LinkPredictor, stage: Stage) -> Recommender:
    """A recommender on the stage's graph. On a `shared` stage, each rank lists a share of nodes."""
    if isinstance(stage, _SharedStage):
        return _SharedRecommender(model, stage.graph, stage.team)
    return Recommender(model, stage.graph)


class _SharedStage(Stage):
    def __init__(self, stage: Stage, team: Team) -> None:
        super().__init__(stage.graph, stage.positives, stage.negatives, stage.groups, stage.one_way)
        self.team = team

    def pair_set(self, device: torch.device) -> PairSet:
        if device not in self._pair_sets:
            self._pair_sets[device] = _SharedPairSet(self.pairs.to(device), self.graph, self.team)
        return self._pair_sets[device]


class _SharedPairSet(PairSet):
    def __init__(self, pairs: Tensor, graph: Graph, team: Team) -> None:
        super().__init__(team.share(pairs, dim=1), graph.space)
        self.team = team

    def scores(self, score: Callable[[Pairs], Tensor], chunk_size: int) -> Tensor:
        return self.team.joined(super().scores(score, chunk_size))


class _SharedRecommender(Recommender):
    def __init__(self, model: LinkPredictor, graph: Graph, team: Team) -> None:
        super().__init__(model, graph)
        self.team = team

    def top_k(
        self,
        nodes: Tensor,
        k: int,
        allowed: Tensor | None = None,
        known: Graph | None = None,
        exact: bool = False,
    ) -> tuple[Tensor, Tensor]:
        scores, targets = super().top_k(self.team.share(nodes), k, allowed, known, exact)
        return self.team.joined(scores), self.team.joined(targets)
