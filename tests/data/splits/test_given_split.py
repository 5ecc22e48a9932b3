import numpy as np
import pandas as pd
import pytest
import torch
from graphs import communities, pair_set

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.downsample import downsample
from lp_bench.data.files.edges import load
from lp_bench.data.splits import GivenSplit

GRAPH = communities()
ROWS = [(f"n{u}", f"n{v}") for u, v in np.random.default_rng(0).permutation(GRAPH.edges.T.numpy())]
TRAIN, VALID, TEST = ROWS[80:], ROWS[:30], ROWS[30:80]
UNLINKED = [
    (f"n{u}", f"n{v}")
    for u, v in GRAPH.non_edges.sample_distinct(40, np.random.default_rng(0)).T.tolist()
]


def write(name, links, negatives=(), **columns):
    frame = pd.DataFrame([*links, *negatives], columns=["source", "target"]).assign(**columns)
    if negatives:
        frame["label"] = [1] * len(links) + [0] * len(negatives)
    frame.to_csv(name, index=False)
    return name


def named(split, pairs):
    return unordered((split.dataset.names[u], split.dataset.names[v]) for u, v in pair_set(pairs))


def unordered(rows):
    return {frozenset(row) for row in rows}


@pytest.mark.parametrize("used", [False, True])
def test_each_file_becomes_its_stage(used):
    split = GivenSplit(
        load(write("train.csv", TRAIN)),
        valid_edges=write("valid.csv", VALID),
        test_edges=write("test.csv", [*TEST, *(row[::-1] for row in TEST)]),
        valid_edges_at_test=used,
    )
    valid, test, _ = split.stages
    assert named(split, valid.graph.edges) == unordered(TRAIN)
    assert named(split, valid.positives) == unordered(VALID)
    assert named(split, test.graph.edges) == unordered(TRAIN + VALID if used else TRAIN)
    assert named(split, test.positives) == unordered(TEST)
    assert test.counts()[""] == {"positives": 50, "negatives": 50}
    assert not (named(split, valid.negatives) | named(split, test.negatives)) & unordered(ROWS)
    assert named(split, split.dataset.graph.edges) == unordered(ROWS)


def test_without_a_validation_file_testing_sees_the_whole_training_file():
    dataset = load(write("train.csv", TRAIN))
    split = GivenSplit(dataset, test_edges=write("test.csv", TEST), valid=0.2)
    valid, test, _ = split.stages
    assert valid.positives.shape[1] == len(TRAIN) // 5
    assert named(split, valid.graph.edges) == unordered(TRAIN) - named(split, valid.positives)
    assert named(split, test.graph.edges) == unordered(TRAIN)


def test_rows_with_label_zero_are_the_negatives():
    dataset = load(write("train.csv", TRAIN))
    split = GivenSplit(dataset, test_edges=write("test.csv", TEST, UNLINKED))
    assert named(split, split.stages.test.negatives) == unordered(UNLINKED)
    assert named(split, split.stages.test.positives) == unordered(TEST)
    assert split.protocol["negatives"] == "given"


def test_a_node_that_only_a_later_file_names_takes_no_part_before_it():
    split = GivenSplit(
        load(write("train.csv", TRAIN)),
        valid_edges=write("valid.csv", [*VALID, ("n0", "soon")]),
        test_edges=write("test.csv", [*TEST, ("late", "n1")]),
    )
    valid, test, _ = split.stages
    soon, late = map(split.dataset.names.index, ["soon", "late"])
    assert not torch.isin(valid.graph.non_edges.sample(20_000), torch.tensor([soon, late])).any()
    assert late not in valid.negatives
    assert valid.candidates[[soon, late]].tolist() == [False, False]
    assert test.candidates[[soon, late]].tolist() == [True, False]
    assert test.counts()["old_new"] == {"positives": 1, "negatives": 1}


def test_validation_links_bring_their_weights_to_the_test_graph():
    split = GivenSplit(
        load(write("train.csv", TRAIN, weight=2)),
        valid_edges=write("valid.csv", VALID, weight=5),
        test_edges=write("test.csv", TEST),
    )
    assert split.stages.test.graph.weights.sum() == 2 * len(TRAIN) + 5 * len(VALID)


@pytest.mark.parametrize(
    ("valid", "test", "negatives", "message"),
    [
        ([*VALID, TRAIN[0]], TEST, [], "1 links of .*valid.csv are also in the training file"),
        (VALID, [*TEST, TRAIN[0][::-1]], [], "1 links of .*test.csv are also in the training file"),
        (VALID, [*TEST, *VALID[:2]], [], "2 links of .*test.csv are also in .*valid.csv"),
        (VALID, TEST, TRAIN[:3], "3 negatives of .*test.csv are links in the training file"),
        (VALID, TEST, TEST[:1], "1 negatives of .*test.csv are links in .*test.csv"),
    ],
)
def test_a_leak_between_files_is_refused_with_an_example(valid, test, negatives, message):
    dataset = load(write("train.csv", TRAIN))
    with pytest.raises(LPBenchError, match=f"{message}, such as the pair 'n.*Remove"):
        GivenSplit(
            dataset,
            valid_edges=write("valid.csv", valid),
            test_edges=write("test.csv", test, negatives),
        )


def test_settings_that_do_not_fit_together_are_refused():
    dataset = load(write("train.csv", TRAIN))
    test = write("test.csv", TEST)
    with pytest.raises(LPBenchError, match=r"set split\.test_edges"):
        GivenSplit(dataset)
    with pytest.raises(LPBenchError, match=r"leave out split\.valid\."):
        GivenSplit(dataset, valid_edges=write("valid.csv", VALID), test_edges=test, valid=0.2)
    with pytest.raises(LPBenchError, match=r"leave out dataset\.sample"):
        GivenSplit(downsample(dataset, 50), test_edges=test)


def test_the_saved_run_knows_the_nodes_and_links_of_every_file(cli):
    cli(
        f"dataset.edges={write('train.csv', TRAIN)}",
        "split=given",
        f"split.test_edges={write('test.csv', [*TEST, ('late', 'n1')])}",
        "model=ra",
        "hydra.run.dir=run",
    )
    offered = set(lp_bench.load("run").top_k(["late"], k=200)["target"])
    assert offered
    assert "n1" not in offered
