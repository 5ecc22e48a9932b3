"""The linear recommenders as models. They choose their settings on validation, and never train."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import torch

from lp_bench.checks import count, number
from lp_bench.graph import Graph, Shape, Stage
from lp_bench.graph.similarity.filters import ChebyshevFilter, ChebyshevSettings, EaseFilter
from lp_bench.graph.similarity.filters.ease import check_size
from lp_bench.models.base import MAX_HIDDEN, MAX_LAYERS
from lp_bench.models.heuristics import Heuristic

Values = dict[str, Any]

_VALIDATION_SOURCES = 4096  # Of a larger graph, `cheby` compares its settings on this many.


class TunedHeuristic(Heuristic):
    """A heuristic that searches `GRID` for those of its settings that are None.

    `values` holds the settings in use. Until the search has run, the unset ones are as in `START`.
    """

    #: Each setting's ascending values, in the order in which the settings are searched.
    GRID: ClassVar[dict[str, Sequence[float]]]
    START: ClassVar[Values]

    def __init__(self, shape: Shape, given: Values, monitor: str) -> None:
        super().__init__(shape, monitor=monitor)
        self.unset = [name for name in self.GRID if given[name] is None]
        self.values = given | {name: self.START[name] for name in self.unset}

    def choose_settings(self, stage: Stage, monitor: str) -> None:
        def validation_score(values: Values) -> float:
            self.values = values
            return self.validation_score(stage, monitor)

        if self.unset:
            grid = {name: self.GRID[name] for name in self.unset}
            self.values = climb(validation_score, grid, self.values)

    def saved_settings(self) -> Values:
        return dict(self.values)


def climb(
    score: Callable[[Values], float], grid: Mapping[str, Sequence[float]], start: Values
) -> Values:
    """Move each setting along its grid while `score` rises, until no single step is a gain."""
    best = start
    best_score = score(start)
    tried = [start]
    while True:
        before = best
        for name, options in grid.items():
            for direction in (1, -1):
                place = options.index(best[name]) + direction
                while 0 <= place < len(options):
                    trial = best | {name: options[place]}
                    if trial in tried:
                        break
                    tried.append(trial)
                    trial_score = score(trial)
                    if trial_score <= best_score:
                        break
                    best = trial
                    best_score = trial_score
                    place += direction
        if best is before:
            return best


class Ease(TunedHeuristic):
    """EASE: "Embarrassingly Shallow Autoencoders for Sparse Data" (Steck, 2019).

    A source with the row of links r scores r (I − C / diag(C)), for C = (RᵀR + λI)⁻¹ and the
    `regularization` λ.
    """

    GRID: ClassVar = {"regularization": [2.0**power for power in range(17)]}
    START: ClassVar = {"regularization": 128.0}

    def __init__(self, shape: Shape, regularization: float | None, *, monitor: str) -> None:
        if regularization is not None:
            number("model.regularization", regularization, below=1e30)
        super().__init__(shape, {"regularization": regularization}, monitor)

    def check_graph(self, graph: Graph) -> None:
        check_size(graph)

    def encode(self, graph: Graph) -> EaseFilter:
        return EaseFilter(graph, self.values["regularization"])


class Cheby(TunedHeuristic):
    """ChebyCF: "Graph Spectral Filtering with Chebyshev Interpolation for Recommendation" (2025).

    A source with the row of links r scores r D⁻ᵇ (T(I − 2P) + a VVᵀ) Dᵇ, as in `ChebyshevFilter`.

    Args:
        order: The order K of the polynomial T. Time grows in proportion to it.
        flatness: φ. At 1, T(I − 2P) is P, and a larger φ lets more of the fine structure through.
        low_rank_weight: a.
        rank: The number of singular vectors in V.
        degree_power: b. A larger one favours popular targets.
    """

    GRID: ClassVar = {
        "flatness": [1.0, 1.5, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0],
        "degree_power": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7],
        "rank": [16, 32, 64, 128, 256, 512, 1024],
        "low_rank_weight": [0.0, 0.1, 0.2, 0.3, 0.5],
    }
    START: ClassVar = {"flatness": 2.0, "degree_power": 0.3, "rank": 128, "low_rank_weight": 0.2}

    def __init__(
        self,
        shape: Shape,
        order: int,
        flatness: float | None,
        low_rank_weight: float | None,
        rank: int | None,
        degree_power: float | None,
        *,
        monitor: str,
    ) -> None:
        count("model.order", order, most=MAX_LAYERS)
        if flatness is not None:
            number("model.flatness", flatness)
        if low_rank_weight is not None:
            number("model.low_rank_weight", low_rank_weight, zero=True, below=1000)
        if rank is not None:
            count("model.rank", rank, most=MAX_HIDDEN)
        if degree_power is not None:
            number("model.degree_power", degree_power, zero=True, below=2)
        given = {
            "order": order,
            "flatness": flatness,
            "low_rank_weight": low_rank_weight,
            "rank": rank,
            "degree_power": degree_power,
        }
        super().__init__(shape, given, monitor)

    def choose_settings(self, stage: Stage, monitor: str) -> None:
        super().choose_settings(_with_few_sources(stage), monitor)

    def encode(self, graph: Graph) -> ChebyshevFilter:
        return ChebyshevFilter(graph, ChebyshevSettings(**self.values))


def _with_few_sources(stage: Stage) -> Stage:
    """The stage's headline for a fixed sample of its sources, each of which costs a pass over the graph."""
    chosen_positives, chosen_negatives = stage.groups[""]
    positives = stage.graph.space.canonical(stage.positives[:, chosen_positives])
    negatives = stage.negatives[:, chosen_negatives]
    sources = positives[0].unique()
    if len(sources) <= _VALIDATION_SOURCES:
        return stage

    generator = torch.Generator().manual_seed(0)
    sample = sources[torch.randperm(len(sources), generator=generator)[:_VALIDATION_SOURCES]]
    kept = torch.isin(positives[0], sample)
    if negatives.dim() == 3:  # Each positive has its own.
        return Stage(stage.graph, positives[:, kept], negatives[:, kept])
    some_negatives = torch.randperm(negatives.shape[1], generator=generator)[:_VALIDATION_SOURCES]
    return Stage(stage.graph, positives[:, kept], negatives[:, some_negatives])
