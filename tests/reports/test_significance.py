import numpy as np
import pytest
from made_up_results import Written, made_up_runs, write_result
from scipy.stats import ttest_rel

from lp_bench.reports.significance import Standing, compare_with_leader, holm


def column(**scores):
    return {
        model: {(seed, f"split {seed}"): value for seed, value in enumerate(values)}
        for model, values in scores.items()
    }


def test_holm_equals_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.6]) == [1, 1]


def test_only_the_leaders_comparisons_are_made_and_corrected(cli):
    rng = np.random.default_rng(1)
    base = rng.uniform(0.7, 0.9, 8)
    gains = {"a": 0.021, "b": 0.02, "c": 0, "d": 0.01}
    values = {name: base + gain + rng.normal(0, 0.005, 8) for name, gain in gains.items()}
    for name, test in values.items():
        write_result(name, name, test)
    report = Written(cli)

    leader = max(values, key=lambda name: values[name].mean())
    tests = report.tests.sort_values("p")
    expected = [ttest_rel(values[leader], values[other]).pvalue for other in tests["second"]]
    assert set(tests["first"]) == {leader}
    assert list(tests["p"]) == pytest.approx(expected)
    assert list(tests["p_holm"]) == pytest.approx(np.maximum.accumulate(tests["p"] * [3, 2, 1]))
    assert report.shown.count("† (8)") == 1
    assert list(report.cells["standing"][["c", "d"]]) == ["behind", "behind"]


@pytest.mark.parametrize("seeds", [1, 2, 3, 4])
def test_few_seeds_never_make_models_indistinguishable(cli, seeds):
    rng = np.random.default_rng(seeds)
    for number, mean in enumerate(np.linspace(0.4, 0.8, 9)):
        write_result(f"m{number}", f"m{number}", rng.normal(mean, 0.04, seeds))
    report = Written(cli)
    assert "†" not in report.markdown
    assert "too few seeds to tell" in set(report.cells["standing"])


def test_three_seeds_can_show_a_clear_loss():
    standings, _ = compare_with_leader(column(a=[0.97, 0.98, 0.96], b=[0.65, 0.67, 0.65]))
    assert standings == {"a": Standing.LEADS, "b": Standing.BEHIND}


@pytest.mark.parametrize(("seeds", "standing"), [(5, Standing.UNDECIDED), (6, Standing.BEHIND)])
def test_gaps_without_variance_get_the_sign_test(seeds, standing):
    low = np.linspace(0.3, 0.6, seeds)
    standings, [test] = compare_with_leader(column(a=low + 0.1, b=low))
    assert test.p == pytest.approx(2 * 0.5**seeds)
    assert standings["b"] is standing


def test_one_measurement_repeated_under_many_seeds_is_not_tested():
    splits = [(seed, "official") for seed in range(10)]
    scores = {"ra": dict.fromkeys(splits, 0.6), "cn": dict.fromkeys(splits, 0.5)}
    assert compare_with_leader(scores) == ({"ra": Standing.LEADS, "cn": Standing.UNDECIDED}, [])


def test_a_leader_that_loses_on_the_shared_seeds_beats_nobody():
    scores = column(a=[0.5, 0.6, 0.55, 1, 1, 1], b=[0.6, 0.701, 0.649])
    assert compare_with_leader(scores)[0]["b"] is Standing.UNDECIDED


def test_untested_cells_are_marked_and_ties_lead_together(cli):
    write_result("a", "a", [0.9, 0.8, 0.7])
    write_result("b", "b", [0.7, 0.8, 0.9])
    write_result("c", "single", [0.5])
    write_result("d", "elsewhere", made_up_runs([0.5, 0.6, 0.4], first_seed=10))
    report = Written(cli)
    assert report.markdown.count("**80.00 ± 10.00**") == 2
    assert "| single | 50.00? (1) |" in report.markdown
    assert "| elsewhere | 50.00 ± 10.00? (3) |" in report.markdown
