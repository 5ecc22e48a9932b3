"""From scores to probabilities, by how often the pairs on the validation lists were hidden links.

A link that is really missing counts as a miss on those lists, so their hit rate promises too
little. If a share `sought` of all links is hidden to be found, and a share `unknown` is absent
from the graph for any reason, a pair that is certainly a link is a hit with the chance
sought / unknown. The curve is fitted with that ceiling, and gives the log-odds of being a link at
all. On a fuller graph those odds are lower: see `Tally.shift_to`.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy  # It loads its subpackages, which are slow to import, on first use.

#: The share of all links that is assumed to be missing from the data.
MISSING = 0.1
_LEAST_BIN = 16
_BIN_WIDTH = 0.5  # In the log-odds of a pair's rank, so that bins are finest at both ends.
_SMOOTHNESS = 20.0  # The cost of a bend in the curve, against the log-likelihood.
_RELIABILITY_HITS = 30  # The hits that a point of the reliability plot should promise.


class Tally(NamedTuple):
    """How the offered pairs of one stage fared, in bins of rising score."""

    #: Each bin's mean score, its pairs, and those of them that were hidden links.
    scores: list[float]
    pairs: list[float]
    hits: list[float]
    #: The share of the data's links that the stage seeks, and the share that it does not know.
    #: With times, no link counts as missing and `unknown` is None.
    sought: float
    unknown: float | None

    def unknown_share(self, missing: float) -> float:
        """The share of all links, the missing ones included, that this stage does not know."""
        assert self.unknown is not None
        return missing + (1 - missing) * self.unknown

    def ceiling(self, missing: float) -> float:
        """The chance that a pair which is certainly a link is one of the sought ones."""
        if self.unknown is None:
            return 1.0
        return min((1 - missing) * self.sought / self.unknown_share(missing), 1.0)

    def shift_to(self, unknown: float, missing: float) -> float:
        """What to add to the log-odds at a given score, on a graph that lacks `unknown` of the data.

        Fewer links are left to be found there. And the same pair scores higher, since its walks
        of two steps grow with the square of the edges.
        """
        assert self.unknown is not None
        links_left = self._replace(unknown=unknown).unknown_share(missing) / self.unknown_share(
            missing
        )
        walks = ((1 - unknown) / (1 - self.unknown)) ** 2
        return math.log(links_left / walks)


class Bin(NamedTuple):
    """A point of a reliability plot: two shares of hits among a number of test pairs."""

    promised: float
    observed: float
    pairs: int


def binned(scores: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> list[list[float]]:
    """The `scores`, `pairs` and `hits` of a `Tally`, from P scores, hits and sampling weights."""
    ordered = np.sort(scores)
    reach = max(math.log(len(scores) / _LEAST_BIN), 0)
    shares = scipy.special.expit(np.arange(-reach, reach, _BIN_WIDTH))
    cuts = np.unique(ordered[(shares * len(scores)).astype(int)])
    places = np.searchsorted(cuts, scores, side="right")
    weights = weights / weights.mean()
    pairs = np.bincount(places, weights)
    filled = pairs > 0
    mean_scores = np.bincount(places, weights * scores)[filled] / pairs[filled]
    hit_counts = np.bincount(places, weights * hits)[filled]
    return [mean_scores.tolist(), pairs[filled].round(2).tolist(), hit_counts.round(2).tolist()]


def link_logits(tally: Tally, missing: float) -> np.ndarray:
    """For each bin, the log-odds that its pairs are links: the likeliest smooth rising curve."""
    ceiling = tally.ceiling(missing)
    hits = np.array(tally.hits)
    misses = np.array(tally.pairs) - hits

    def cost_and_gradient(steps: np.ndarray) -> tuple[float, np.ndarray]:
        """`steps` holds the first bin's logit, and then the rise to each further bin."""
        link_chance = scipy.special.expit(steps.cumsum()).clip(1e-12, 1 - 1e-9)
        hit_chance = ceiling * link_chance
        cost = -(hits @ np.log(hit_chance) + misses @ np.log1p(-hit_chance))
        slopes = (misses * hit_chance / (1 - hit_chance) - hits) * (1 - link_chance)
        gradient = slopes[::-1].cumsum()[::-1].copy()
        bends = np.diff(steps[1:])
        gradient[2:] += 2 * _SMOOTHNESS * bends
        gradient[1:-1] -= 2 * _SMOOTHNESS * bends
        return cost + _SMOOTHNESS * bends @ bends, gradient

    start = np.zeros(len(hits))
    start[0] = scipy.special.logit(min((hits.sum() + 0.5) / (sum(tally.pairs) + 1) / ceiling, 0.5))
    bounds = [(None, None)] + [(0, None)] * (len(hits) - 1)
    return scipy.optimize.minimize(cost_and_gradient, start, jac=True, bounds=bounds).x.cumsum()


class Calibration:
    """The chance that an offered pair is a link, given its score on the graph of all known links."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self._logits: dict[float, np.ndarray] = {}

    @classmethod
    def of(cls, run: Mapping[str, Any]) -> "Calibration | None":
        """That of one entry in a result's `runs`, if its job made lists."""
        stored = run.get("calibration", {}).get("valid")
        return None if stored is None else cls(Tally(**stored))

    @property
    def is_of_next_period(self) -> bool:
        """Whether the event is a link within a period like validation's, and not a missing link."""
        return self.tally.unknown is None

    def logits(self, scores: np.ndarray, missing: float) -> np.ndarray:
        """The log-odds of a link on the validation graph. The curve is flat beyond its ends."""
        if missing not in self._logits:
            self._logits[missing] = link_logits(self.tally, missing)
        return np.interp(scores, self.tally.scores, self._logits[missing])

    def probabilities(self, scores: np.ndarray, missing: float = MISSING) -> np.ndarray:
        """[P] scores -> [P] probabilities, if a share `missing` of all links is not in the data."""
        logits = self.logits(scores, missing)
        if self.is_of_next_period:
            return scipy.special.expit(logits)
        return scipy.special.expit(logits + self.tally.shift_to(0.0, missing))


def reliability(run: Mapping[str, Any]) -> list[Bin] | None:
    """What the validation's curve promises on the test lists, beside what they held."""
    calibration = Calibration.of(run)
    if calibration is None or "test" not in run["calibration"]:
        return None
    valid = calibration.tally
    test = Tally(**run["calibration"]["test"])
    logits = calibration.logits(np.array(test.scores), MISSING)
    if calibration.is_of_next_period:  # The test period may be longer.
        chances = 1 - scipy.special.expit(-logits) ** (test.sought / valid.sought)
    else:
        assert test.unknown is not None
        shift = valid.shift_to(test.unknown, MISSING)
        chances = test.ceiling(MISSING) * scipy.special.expit(logits + shift)
    return _pooled(chances * test.pairs, np.array(test.hits), np.array(test.pairs))


def _pooled(promised: np.ndarray, hits: np.ndarray, pairs: np.ndarray) -> list[Bin]:
    """Neighbouring bins are pooled until they promise enough hits to be judged."""
    promised_above = promised[::-1].cumsum()[::-1] - promised
    groups = promised_above // _RELIABILITY_HITS
    points = []
    for group in np.unique(groups)[::-1]:
        members = groups == group
        total = float(pairs[members].sum())
        shares = [float(counts[members].sum()) / total for counts in (promised, hits)]
        points.append(Bin(shares[0], shares[1], round(total)))
    return points
