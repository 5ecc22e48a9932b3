"""Heuristics that choose on validation, among settings or among other heuristics."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import torch

from lp_bench.checks import choice
from lp_bench.graph import Graph, Shape, Stage
from lp_bench.graph.similarity.heuristics import Similarity, WalkSums
from lp_bench.models.heuristics import Heuristic

Values = dict[str, Any]


class BestHeuristic(Heuristic):
    """The one of `KINDS` that is best on validation, unless `kind` names one.

    `l3` counts walks of three steps, each divided by the square roots of its inner nodes' degrees.
    The others are as in `CommonNeighbours`. A directed graph adds `undirected_ra` to them, since
    walks along the links miss two nodes that share their sources or their targets.
    """

    KINDS = ("ra", "aa", "cn", "l3")
    #: These differ widely where they differ at all, so few sources tell them apart.
    MOST_SOURCES = 2048

    def __init__(self, shape: Shape, kind: str | None, *, monitor: str) -> None:
        super().__init__(shape, monitor=monitor)
        kinds = (*self.KINDS, "undirected_ra") if shape.directed else self.KINDS
        self.candidates = kinds if kind is None else (choice("model.kind", kind, kinds),)
        self.kind = self.candidates[0]

    @property
    def tells_direction(self) -> bool:
        return self.shape.directed and self.kind != "undirected_ra"

    def choose_settings(self, stage: Stage, monitor: str) -> None:
        sample = with_few_sources(stage, self.MOST_SOURCES)

        def validation_score(kind: str) -> float:
            self.kind = kind
            return self.validation_score(sample, monitor)

        if len(self.candidates) > 1:
            self.kind = max(self.candidates, key=validation_score)

    def saved_settings(self) -> Values:
        return {"kind": self.kind}

    def encode(self, graph: Graph) -> Similarity:
        if self.kind == "l3":
            return WalkSums.normalized_three_steps(graph)
        if self.kind == "undirected_ra":
            return WalkSums.neighbours(graph.undirected, "ra")
        return WalkSums.neighbours(graph, self.kind)


class TunedHeuristic(Heuristic):
    """A heuristic that searches `GRID` for those of its settings that are None.

    `values` holds the settings in use. Until the search has run, the unset ones are as in `START`.
    """

    #: Each setting's ascending values, in the order in which the settings are searched.
    GRID: ClassVar[dict[str, Sequence[float]]]
    START: ClassVar[Values]
    #: Of a larger validation stage, the search sees this many sources.
    MOST_SOURCES: ClassVar[int] = 4096

    def __init__(self, shape: Shape, given: Values, monitor: str) -> None:
        super().__init__(shape, monitor=monitor)
        self.unset = [name for name in self.GRID if given[name] is None]
        self.values = given | {name: self.START[name] for name in self.unset}

    def choose_settings(self, stage: Stage, monitor: str) -> None:
        sample = with_few_sources(stage, self.MOST_SOURCES)

        def validation_score(values: Values) -> float:
            self.values = values
            return self.validation_score(sample, monitor)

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


def with_few_sources(stage: Stage, most: int) -> Stage:
    """The stage's headline for a fixed sample of its sources. Each may cost a pass over the graph."""
    chosen_positives, chosen_negatives = stage.groups[""]
    positives = stage.graph.space.canonical(stage.positives[:, chosen_positives])
    negatives = stage.negatives[:, chosen_negatives]
    sources = positives[0].unique()
    if len(sources) <= most:
        return stage

    generator = torch.Generator().manual_seed(0)
    sample = sources[torch.randperm(len(sources), generator=generator)[:most]]
    kept = torch.isin(positives[0], sample)
    if negatives.dim() == 3:  # Each positive has its own.
        return Stage(stage.graph, positives[:, kept], negatives[:, kept])
    some_negatives = torch.randperm(negatives.shape[1], generator=generator)[:most]
    return Stage(stage.graph, positives[:, kept], negatives[:, some_negatives])
