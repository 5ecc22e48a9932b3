import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.files.edges import load
from lp_bench.data.splits import TemporalSplit
from lp_bench.runs.training.evaluation import evaluate
from lp_bench.storage.formats import MODEL
from lp_bench.storage.tensors import load_tensors

ROWS = 1500
KINDS = [{}, {"directed": True}, {"bipartite": True}]


def log(seed=0):
    """Rows whose nodes keep arriving, under names that do not follow their age."""
    rng = np.random.default_rng(seed)
    names = rng.permutation(120)
    ends = rng.random((2, ROWS)) ** 2 * np.linspace(20, 120, ROWS)
    source, target = names[ends.astype(int)]
    weights = rng.integers(1, 4, ROWS)
    return pd.DataFrame(
        {"source": source, "target": target, "weight": weights, "time": range(ROWS)}
    )


def arcs(pairs):
    return set(map(tuple, pairs.T.tolist()))


def assert_same(stage, other):
    assert stage.graph.fingerprint == other.graph.fingerprint
    assert torch.equal(stage.pairs, other.pairs)
    assert stage.counts() == other.counts()
    assert stage.one_way is None or torch.equal(stage.one_way, other.one_way)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from(KINDS), st.booleans())
def test_rows_after_the_cut_leave_validation_as_it_is(seed, kind, repeats):
    rows = log(seed)
    changed = rows.copy()
    changed.loc[1200:, ["source", "target"]] = np.random.default_rng(0).integers(200, size=(300, 2))

    def valid(rows, **cut):
        return TemporalSplit(load(rows, **kind), repeats=repeats, **cut).stages.valid.so_far()

    assert_same(valid(rows), valid(changed))
    assert_same(valid(rows), valid(rows[:1300], test_from=1200))


def test_the_cut_moves_with_the_seed_and_the_saved_graph_keeps_every_row():
    dataset = load(log())
    splits = [TemporalSplit(dataset, seed) for seed in range(10)]
    cuts = [split.facts["cuts"] for split in splits]
    assert cuts[0] == {"valid_from": 1050, "test_from": 1200, "test_until": 1499}
    assert len({cut["test_from"] for cut in cuts}) == 10
    for split, cut in zip(splits, cuts, strict=True):
        assert split.protocol == splits[0].protocol
        assert cut["test_until"] >= 0.9 * ROWS - 1
        assert cut["test_from"] == pytest.approx(0.8 * cut["test_until"], abs=2)
        assert split.dataset.graph.history.times[-1] == 1499
        test = split.stages.test
        assert test.graph.history.times[-1] < cut["test_from"]
        assert split.dataset.graph.until(cut["test_until"] + 1).has_edges(test.positives).all()
    assert TemporalSplit(dataset, 7, shift=0).cuts == splits[0].cuts


def test_times_too_coarse_to_move_the_cut_leave_it():
    dataset = load(log().assign(time=np.repeat([1, 2, 3, 4], [1050, 150, 170, 130])))
    assert all(TemporalSplit(dataset, seed).cuts[:2] == (2, 3) for seed in range(10))


def test_cuts_may_be_dates():
    days = pd.date_range("2020-01-01", periods=ROWS)
    dataset = load(log().assign(time=days))
    split = TemporalSplit(dataset, 5, valid_from="2022-01-01", test_from="2023-01-01")
    assert split.cuts[:2] == (days[731].timestamp(), days[1096].timestamp())


@pytest.mark.parametrize(
    ("cut", "cause"),
    [
        ({"test_from": 9000}, "run from 0 to 1499"),
        ({"test_from": "soon"}, "is no time"),
        ({"test_from": 1}, "two distinct times"),
        ({"valid_from": 900}, "needs split.test_from"),
        ({"valid_from": 900, "test_from": 800}, "No row lies between"),
        ({"test_from": 800, "shift": 0.1}, "leave out split.shift"),
    ],
)
def test_impossible_cuts_are_refused(cut, cause):
    with pytest.raises(LPBenchError, match=cause):
        TemporalSplit(load(log()), **cut)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_with_repeats_every_pair_of_the_period_is_a_target(kind):
    dataset = load(log(), **kind)
    split = TemporalSplit(dataset, repeats=True)
    test = split.stages.test
    earlier = arcs(test.graph.edges)
    later = arcs(dataset.graph.with_edges(dataset.events.edges[:, 1200:]).edges)
    known = set(test.graph.present_nodes.tolist())
    assert arcs(test.positives) == later
    assert not arcs(dataset.graph.space.canonical(test.negatives)) & later

    def targets(group):
        return arcs(test.positives[:, test.groups[group][0]])

    assert targets("repeated") == later & earlier
    assert targets("new_pairs") == {pair for pair in later - earlier if set(pair) <= known}
    assert targets("") == targets("repeated") | targets("new_pairs")
    was_linked = test.graph.has_edges(test.pairs).float()
    assert set(evaluate(test, was_linked, ["auc"]).values()) == {0.5}
    assert [graph.num_edges for graph in split.earlier_links()] == [0, 0]
    assert split.dataset.graph.repeats


@pytest.mark.parametrize(
    ("usual", "odd", "cause"),
    [
        (1_700_000_000, "", "line 8: time is missing"),
        ("2024-01-05", "NA", "line 8: time 'NA' is missing"),
        (1_700_000_000, "2024-01-05", "is a date, and the other times are numbers"),
        ("2024-01-05", 1_700_000_000, "is a number, and the other times are dates"),
        (1_700_000_000, 1_700_000_000_000, "looks like milliseconds since 1970 among seconds"),
        (1_700_000_000, 2024, "looks like years among seconds"),
    ],
)
def test_times_that_are_missing_or_mixed_in_kind_are_refused(usual, odd, cause):
    times = [usual] * ROWS
    times[6] = odd
    log().assign(time=times).to_csv("log.csv", index=False)
    with pytest.raises(LPBenchError, match=cause):
        load("log.csv", time="time")


def fitted_and_validated(model, rows, **settings):
    features = np.random.default_rng(0).random((200, 4))
    nodes = pd.DataFrame(features, columns=list("abcd")).assign(node=range(200))
    result = lp_bench.train(
        model,
        rows,
        features=nodes[nodes.node.isin(rows.source) | nodes.node.isin(rows.target)],
        metrics=["auc", "recall@5"],
        beside=[],
        trainer__max_epochs=2,
        split="temporal",
        split__test_from=1200,
        **settings,
    )
    weights, _ = load_tensors(result.model_path, MODEL)
    return {name: tensor.tolist() for name, tensor in weights.items()}, result["runs"][0]["valid"]


@pytest.mark.filterwarnings("ignore::lp_bench.LPBenchWarning")
@pytest.mark.parametrize(
    ("model", "settings"),
    [("gcn", {}), ("ranker", {"dataset__directed": True, "split__repeats": True})],
)
def test_rows_after_the_cut_change_no_weight_and_no_validation_metric(model, settings):
    rows = log()
    other = rows[:1400].copy()
    other.loc[1200:, ["source", "target"]] = np.random.default_rng(0).integers(200, size=(200, 2))
    weights, metrics = fitted_and_validated(model, rows, **settings)
    assert weights
    assert (weights, metrics) == fitted_and_validated(model, other, **settings)
