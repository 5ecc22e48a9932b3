from dataclasses import replace

import pytest
import torch
from graphs import communities, pair_set, random_graph
from hypothesis import given
from hypothesis import strategies as st

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import (
    ColdStartSplit,
    ProductionSplit,
)
from lp_bench.runs.training.evaluation import evaluate

seeds, sides = st.integers(0, 999), st.sampled_from([None, 40])


@pytest.mark.parametrize("protocol", [ProductionSplit, ColdStartSplit])
@given(seeds, sides)
def test_no_new_node_or_edge_reaches_training(protocol, seed, left):
    graph = replace(random_graph(100, 400, seed, left=left), features=torch.arange(100.0)[:, None])
    split = protocol(Dataset(graph), seed, new=0.3)
    valid, test = split.stages.scored
    old = valid.graph.features.flatten().long()  # Each feature is its node's number.
    new = set(range(100)) - set(old.tolist())
    assert len(new) == 30
    assert new == set(split.new.nonzero().flatten().tolist())
    learned, edges = (
        pair_set(old[valid.graph.edges]) | pair_set(old[valid.positives]),
        pair_set(graph.edges),
    )
    assert learned <= edges - pair_set(test.positives)
    assert not pair_set(test.negatives) & edges
    visible = pair_set(test.graph.edges)
    assert visible == (learned if protocol is ColdStartSplit else edges - pair_set(test.positives))
    assert left is None or all(u < left <= v for u, v in pair_set(test.negatives))


def test_counting_new_nodes_tells_nothing_under_matched_negatives():
    def auc(negatives):
        split = ColdStartSplit(Dataset(communities(300)), new=0.3, negatives=negatives)
        test = split.stages.test
        return evaluate(test, split.new[test.pairs].sum(0).float(), ["auc"])

    assert auc("matched") == dict.fromkeys(
        ["auc", "old_old/auc", "old_new/auc", "new_new/auc"], 0.5
    )
    assert auc("shared")["auc"] > 0.65


@pytest.mark.parametrize("protocol", [ProductionSplit, ColdStartSplit])
@given(seeds, sides)
def test_validation_holds_out_nodes_and_leaves_the_test_stage_alone(protocol, seed, left):
    graph = replace(random_graph(100, 900, seed, left=left), features=torch.arange(100.0)[:, None])
    stages = protocol(Dataset(graph), seed, new=0.3).stages
    papers = protocol(Dataset(graph), seed, new=0.3, valid_nodes=False).stages
    assert torch.equal(stages.test.pairs, papers.test.pairs)
    assert stages.test.graph.fingerprint == papers.test.graph.fingerprint
    assert papers.train is papers.valid.graph
    assert stages.train.num_edges == pytest.approx(papers.train.num_edges, rel=0.2)

    trained = stages.train.features.flatten().long()
    validated = stages.valid.graph.features.flatten().long()
    is_held_out = ~torch.isin(validated, trained)
    at_held_out = is_held_out[stages.valid.positives].any(0)
    assert at_held_out.any()
    assert not pair_set(trained[stages.train.edges]) & pair_set(validated[stages.valid.positives])
    assert is_held_out[stages.valid.negatives].any(0).sum() == at_held_out.sum()
    if protocol is ColdStartSplit:
        assert at_held_out.all() and not stages.valid.graph.degrees[is_held_out].any()
