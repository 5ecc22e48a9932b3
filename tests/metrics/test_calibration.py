"""Probabilities, on made-up lists whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit

from lp_bench.metrics.calibration import Calibration, Tally, binned, reliability

SOUGHT, UNKNOWN = 0.05, 0.15


def lists(seed, missing, spread=lambda logits: logits, pairs=200_000):
    """Scores, their true log-odds of a link, and the tally of the links that are sought."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(-3, 1.5, pairs)
    is_link = rng.random(pairs) < expit(logits)
    ceiling = (1 - missing) * SOUGHT / (missing + (1 - missing) * UNKNOWN)
    hits = is_link & (rng.random(pairs) < ceiling)
    scores = spread(logits)
    return scores, logits, Tally(*binned(scores, hits, np.ones(pairs)), SOUGHT, UNKNOWN)


@pytest.mark.parametrize("missing", [0.05, 0.1, 0.4])
@pytest.mark.parametrize("spread", [np.positive, np.exp], ids=["logits", "counts"])
def test_probabilities_follow_the_true_odds_on_any_scale_of_scores(missing, spread):
    scores, logits, tally = lists(0, missing, spread)
    links_left = missing / (missing + (1 - missing) * UNKNOWN)
    truth = expit(logits + np.log(links_left * (1 - UNKNOWN) ** 2))
    found = Calibration(tally).probabilities(scores, missing)
    order = np.argsort(-scores)
    assert (np.diff(found[order]) <= 1e-12).all()
    for best in (1000, 20_000, 200_000):
        assert found[order[:best]].sum() == pytest.approx(truth[order[:best]].sum(), rel=0.15)


def test_with_times_the_probability_is_the_plain_hit_rate():
    scores, _, tally = lists(1, 0.1)
    found = Calibration(tally._replace(unknown=None)).probabilities(scores)
    assert found.sum() == pytest.approx(sum(tally.hits), rel=0.02)


def test_the_reliability_of_a_right_curve_lies_on_the_diagonal():
    stages = {"valid": lists(2, 0.1)[2]._asdict(), "test": lists(3, 0.1)[2]._asdict()}
    points = reliability({"calibration": stages})
    assert sum(point.pairs for point in points) == 200_000
    for promised, observed, pairs in points:
        assert abs(promised - observed) < 5 * (promised / pairs) ** 0.5
    assert reliability({}) is None


@pytest.mark.parametrize("hit", [False, True])
@pytest.mark.parametrize("pairs", [1, 5, 500])
def test_tied_scores_and_tiny_lists_give_a_probability(pairs, hit):
    bins = binned(np.zeros(pairs), np.full(pairs, hit), np.ones(pairs))
    found = Calibration(Tally(*bins, SOUGHT, UNKNOWN)).probabilities(np.array([-1.0, 0, 1]))
    assert ((found >= 0) & (found <= 1)).all() and (found[0] > 0.5) == hit
