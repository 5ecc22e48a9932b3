from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from graphs import dense, pair_set
from hypothesis import given
from hypothesis import strategies as st

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset, Events
from lp_bench.data.files.edges import load
from lp_bench.data.splits import (
    TemporalSplit,
)
from lp_bench.graph import Graph
from lp_bench.runs.training.evaluation import evaluate


def test_temporal_split_keeps_later_weights_and_equal_times_out():
    rng = np.random.default_rng(0)
    edges, times = torch.from_numpy(rng.integers(40, size=(2, 500))), torch.arange(500) // 7
    weights = torch.from_numpy(rng.random(500))
    graph = Graph.of(40, edges, weights)
    valid, test, _ = TemporalSplit(Dataset(graph, events=Events(edges, weights, times))).stages
    assert torch.equal(dense(valid.graph), dense(Graph.of(40, edges[:, :350], weights[:350])))
    assert torch.equal(dense(test.graph), dense(Graph.of(40, edges[:, :399], weights[:399])))
    assert pair_set(test.positives) == pair_set(graph.edges) - pair_set(edges[:, :399])


def growing_log(seed=0, left=None, nodes=200, rows=1500):
    """Rows in the order of time, whose nodes keep arriving until the end."""
    rng = np.random.default_rng(seed)
    reach = np.linspace(0.1, 1, rows)
    sources = rng.random(rows) * reach * (left or nodes)
    targets = (left or 0) + rng.random(rows) * reach * (nodes - (left or 0))
    edges = torch.from_numpy(np.stack([sources, targets]).astype(np.int64))
    return Dataset(
        Graph.of(nodes, edges, left=left), events=Events(edges, None, torch.arange(rows))
    )


def nodes_of(pairs):
    return set(pairs.flatten().tolist())


@given(st.integers(0, 999), st.sampled_from([None, 80]), st.booleans())
def test_negatives_match_the_class_of_the_positives_and_use_no_later_node(seed, left, used):
    dataset = growing_log(seed, left)
    for stage in TemporalSplit(dataset, seed, valid_edges_at_test=used).stages.scored:
        known = nodes_of(stage.graph.edges)
        assert nodes_of(stage.negatives) <= known | nodes_of(stage.positives)
        links_by_then = pair_set(stage.graph.edges) | pair_set(stage.positives)
        assert not pair_set(stage.negatives) & links_by_then
        assert stage.graph.space.allows(stage.negatives).all()
        assert set(stage.candidates.nonzero().flatten().tolist()) == known
        for new_ends, group in enumerate(["", "old_new", "new_new"]):
            for pairs, chosen in zip(
                (stage.positives, stage.negatives), stage.groups[group], strict=True
            ):
                wanted = {pair for pair in pair_set(pairs) if len(set(pair) - known) == new_ends}
                assert pair_set(pairs[:, chosen]) == wanted
        for group in ("", "old_new"):
            counts = stage.counts()[group]
            assert counts["positives"] == counts["negatives"] > 0


def test_having_a_history_tells_nothing_about_a_pair():
    for stage in TemporalSplit(growing_log()).stages.scored:
        with_history = (stage.graph.degrees[stage.pairs] > 0).sum(0).float()
        assert set(evaluate(stage, with_history, ["auc"]).values()) == {0.5}


@pytest.mark.parametrize("left", [None, 80])
def test_training_negatives_and_lists_touch_no_node_that_is_still_to_appear(left):
    train = TemporalSplit(growing_log(left=left)).stages.train
    known = nodes_of(train.edges)
    assert len(known) < train.num_nodes
    assert nodes_of(train.non_edges.sample(20_000)) == known
    table = train.mask_links(torch.ones(1, train.num_nodes), torch.tensor([0]), 0)
    assert nodes_of(table[0].nonzero()) <= known


def test_features_are_fitted_on_the_nodes_of_training_alone():
    log = growing_log()
    source, target = log.events.edges.numpy()
    edges = pd.DataFrame({"source": source, "target": target, "time": log.events.times.numpy()})
    sizes = np.random.default_rng(0).normal(size=200)

    def features(late_size):
        sizes[190:] = late_size
        nodes = pd.DataFrame({"node": np.arange(200), "size": sizes})
        train = TemporalSplit(load(edges, nodes, time="time")).stages.train
        return train.features.to_dense()[train.degrees > 0]

    assert torch.equal(features(0.5), features(3.0))


def test_a_model_with_a_vector_for_each_node_runs():
    source, target = growing_log().events.edges.numpy()
    edges = pd.DataFrame({"source": source, "target": target, "time": np.arange(len(source))})
    edges.to_csv("log.csv", index=False)
    result = lp_bench.train(
        "mf",
        "file",
        split="temporal",
        dataset__edges="log.csv",
        dataset__time="time",
        trainer__max_epochs=2,
    )
    assert {"auc", "old_new/auc"} <= result["runs"][0]["test"].keys()


def test_times_that_are_nearly_all_equal_are_refused():
    log = growing_log(rows=2000)
    times = torch.cat([torch.zeros(1990), torch.arange(1.0, 11)])
    with pytest.raises(LPBenchError, match="1,990 of the 2,000 rows share one time"):
        TemporalSplit(replace(log, events=log.events._replace(times=times))).stages  # noqa: B018


def test_coarse_times_are_cut_at_the_nearest_change():
    log = growing_log(rows=1000)
    years = 2000 + torch.arange(1000) // 200
    valid, test, _ = TemporalSplit(replace(log, events=log.events._replace(times=years))).stages
    for stage, rows in ((valid, 600), (test, 800)):
        assert torch.equal(stage.graph.edges, Graph.of(200, log.events.edges[:, :rows]).edges)


def test_a_log_whose_later_links_all_bring_a_new_node_is_refused():
    edges = torch.stack([torch.arange(1, 100), torch.arange(1, 100) // 2])
    tree = Dataset(Graph.of(100, edges), events=Events(edges, None, torch.arange(99)))
    with pytest.raises(LPBenchError, match="joins two nodes that had a link before"):
        TemporalSplit(tree).stages  # noqa: B018
