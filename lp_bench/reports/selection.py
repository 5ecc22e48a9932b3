"""Choosing one of a model's settings on validation data."""

import statistics
from dataclasses import dataclass
from typing import Any, NamedTuple

from lp_bench.reports.candidates import Candidate
from lp_bench.runs.output.result import flattened, own_seconds, selection_score


class Budget(NamedTuple):
    """The tuning behind a cell: how many `settings` were tried, and the `seconds` of their results.

    `has_more` says that there may have been a further search, whose size is not on record.
    """

    settings: int
    seconds: float
    has_more: bool


@dataclass(frozen=True)
class Choice:
    """The best of the `compared` settings by the mean validation `monitor` over `seeds`.

    `score` is None for outside scores without validation. `left_out` lack some of the seeds.
    """

    chosen: Candidate
    monitor: str
    score: float | None
    seeds: list[int]
    compared: list[Candidate]
    left_out: list[Candidate]
    budget: Budget

    def distinguishing_settings(self, candidate: Candidate) -> dict[str, Any]:
        """The candidate's values of the settings in which it and its rivals differ."""
        rivals = [settings_of(rival) for rival in self.compared + self.left_out]
        return {
            key: value
            for key, value in settings_of(candidate).items()
            if any(rival.get(key) != value for rival in rivals)
        }


def settings_of(candidate: Candidate) -> dict[str, Any]:
    """All that may differ between the rivals for one cell, under dotted keys."""
    groups = ("model", "negatives", "sampling", "trainer", "teacher", "folds", "exact_lists")
    return flattened({key: value for key, value in candidate.config.items() if key in groups})


def choose(rivals: list[Candidate]) -> Choice:
    """Compare like with like: on the same seeds, by one metric, and by folds only if all have them."""
    seeds = _seeds_to_compare_on(rivals)
    compared = [rival for rival in rivals if seeds <= rival.runs.keys()]
    left_out = [rival for rival in rivals if not seeds <= rival.runs.keys()]

    monitors = {rival.result["monitor"] for rival in compared}
    fold_counts = {rival.config.get("folds") for rival in compared}
    monitor = min(monitors) if len(monitors) == 1 else "auc"
    use_folds = len(monitors) == 1 and len(fold_counts) == 1

    def validation_score(candidate: Candidate) -> float | None:
        runs = [candidate.runs[seed] for seed in seeds]
        if any(monitor not in run["valid"] for run in runs):
            return None
        if use_folds:
            return statistics.fmean(selection_score(run, monitor) for run in runs)
        return statistics.fmean(run["valid"][monitor] for run in runs)

    chosen = max(compared, key=lambda candidate: validation_score(candidate) or 0.0)
    score = validation_score(chosen)
    return Choice(chosen, monitor, score, sorted(seeds), compared, left_out, _budget(rivals))


def _budget(rivals: list[Candidate]) -> Budget:
    """Each rival is one setting, and one that came from a preset stands for that preset's search."""
    behind_preset = max(rival.result.get("tried") or 1 for rival in rivals)
    settings = len(rivals) - 1 + behind_preset
    seconds = sum(own_seconds(run) for rival in rivals for run in rival.runs.values())
    return Budget(settings, seconds, any(map(_has_uncounted_search, rivals)))


def _has_uncounted_search(candidate: Candidate) -> bool:
    result = candidate.result
    has_stored_settings = result.get("preset") or result.get("tuned") not in (None, "none")
    if has_stored_settings and not result.get("tried"):
        return True
    return bool(candidate.self_chosen)


def _seeds_to_compare_on(rivals: list[Candidate]) -> set[int]:
    """The most seeds that one setting has in all, and another has too.

    So neither a stray job with fewer seeds, nor one setting that was given more, changes the
    comparison among the others. A single shared seed counts only if no setting has more.
    """
    seed_sets = sorted((set(rival.runs) for rival in rivals), key=lambda s: (-len(s), sorted(s)))
    for seeds in seed_sets:
        holders = sum(seeds <= other for other in seed_sets)
        if holders > 1 and len(seeds) > 1:
            return seeds
    return seed_sets[0]
