"""Where each model of a column stands against the column's leader."""

import math
import statistics
from enum import StrEnum
from typing import NamedTuple

from scipy.special import stdtr  # Student's t distribution. scipy.stats is slow to import.

LEVEL = 0.05
#: Two splits leave the t-test one degree of freedom, and its verdict is then a matter of luck.
LEAST_SPLITS_TO_TEST = 3
#: With fewer splits, a test that finds nothing says more about the splits than about the models.
LEAST_SPLITS_FOR_CLOSE = 5
SHOWN_DECIMALS = 4  # Of a fraction. The tables show percentages with two decimals.
_ROUNDING_ERROR = 1e-12

#: A model's test scores by seed and hash of the split.
Scores = dict[tuple[int, str], float]


class Standing(StrEnum):
    """What the seeds say about a model, compared with the highest mean of its column."""

    ALONE = "alone"
    LEADS = "leads"
    CLOSE = "not distinguishable"
    BEHIND = "behind"
    UNDECIDED = "too few seeds to tell"


class Comparison(NamedTuple):
    """A paired test of a leader, `first`, against `second` on the `pairs` splits that they share."""

    first: str
    second: str
    pairs: int
    difference: float
    p: float
    p_holm: float


def compare_with_leader(column: dict[str, Scores]) -> tuple[dict[str, Standing], list[Comparison]]:
    """Each model's standing, and the tests behind it. Models whose means tie lead together."""
    if len(column) == 1:
        return dict.fromkeys(column, Standing.ALONE), []

    means = {
        model: round(statistics.fmean(scores.values()), SHOWN_DECIMALS)
        for model, scores in column.items()
    }
    highest = max(means.values())
    leaders = sorted(model for model in column if means[model] == highest)
    standings = dict.fromkeys(column, Standing.UNDECIDED) | dict.fromkeys(leaders, Standing.LEADS)

    gaps_by_pair = {}
    for model in sorted(column.keys() - leaders):
        gaps_to = {leader: _gaps(column[leader], column[model]) for leader in leaders}
        leader = max(gaps_to, key=lambda name: len(gaps_to[name]))
        if len(gaps_to[leader]) >= LEAST_SPLITS_TO_TEST:
            gaps_by_pair[leader, model] = gaps_to[leader]

    p_values = [_p_value(gaps) for gaps in gaps_by_pair.values()]
    comparisons = []
    for pair, p, p_holm in zip(gaps_by_pair, p_values, holm(p_values), strict=True):
        leader, model = pair
        gaps = gaps_by_pair[pair]
        comparisons.append(Comparison(leader, model, len(gaps), statistics.fmean(gaps), p, p_holm))
        standings[model] = _standing(gaps, p_holm)
    return standings, comparisons


def _gaps(leader: Scores, other: Scores) -> list[float]:
    """The leader's advantage on each shared split."""
    shared = sorted(leader.keys() & other.keys())
    gaps = [leader[split] - other[split] for split in shared]
    split_hashes = {split_hash for _, split_hash in shared}
    if len(split_hashes) == 1 and _all_equal(gaps):
        # Untrained models on a fixed split repeat one measurement, whatever the seed.
        return gaps[:1]
    return gaps


def _all_equal(gaps: list[float]) -> bool:
    return max(gaps) - min(gaps) < _ROUNDING_ERROR


def _p_value(gaps: list[float]) -> float:
    """Of the two-sided paired t-test, or of the sign test where the gaps have no variance."""
    if not _all_equal(gaps):
        standard_error = statistics.stdev(gaps) / math.sqrt(len(gaps))
        t = statistics.fmean(gaps) / standard_error
        degrees_of_freedom = len(gaps) - 1
        return 2 * float(stdtr(degrees_of_freedom, -abs(t)))
    if abs(gaps[0]) < _ROUNDING_ERROR:
        return 1.0
    return 2 * 0.5 ** len(gaps)  # The chance that all gaps have the same sign.


def _standing(gaps: list[float], p_holm: float) -> Standing:
    if p_holm < LEVEL:
        # A leader can lose on the shared splits, if it owes its mean to its other seeds.
        return Standing.BEHIND if statistics.fmean(gaps) > 0 else Standing.UNDECIDED
    same_gap_every_time = _all_equal(gaps) and abs(gaps[0]) >= _ROUNDING_ERROR
    if len(gaps) < LEAST_SPLITS_FOR_CLOSE or same_gap_every_time:
        return Standing.UNDECIDED
    return Standing.CLOSE


def holm(p_values: list[float]) -> list[float]:
    """Holm's step-down correction of a family of p-values, in the order given."""
    corrected = [1.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        remaining_tests = len(p_values) - rank
        floor = max(floor, p_values[index] * remaining_tests)
        corrected[index] = min(floor, 1.0)
    return corrected
