"""Choosing one of a model's settings on validation data."""

import statistics
from dataclasses import dataclass
from typing import Any

from lp_bench.reports.candidates import Candidate
from lp_bench.runs.output.result import flattened, selection_score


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

    def distinguishing_settings(self, candidate: Candidate) -> dict[str, Any]:
        """The candidate's values of the settings in which it and its rivals differ."""
        rivals = [_all_settings(rival) for rival in self.compared + self.left_out]
        return {
            key: value
            for key, value in _all_settings(candidate).items()
            if any(rival.get(key) != value for rival in rivals)
        }


def _all_settings(candidate: Candidate) -> dict[str, Any]:
    groups = ("model", "negatives", "trainer", "teacher", "folds", "exact_lists")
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
    return Choice(chosen, monitor, validation_score(chosen), sorted(seeds), compared, left_out)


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
