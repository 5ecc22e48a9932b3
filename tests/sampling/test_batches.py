"""Batches, their negatives, and the nodes that training may leave out."""

import pytest
import torch
from graphs import communities, model_for, pair_set, random_graph
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit
from lp_bench.sampling import CorruptedTargets, EdgeSampler, Training, UniformNegatives
from lp_bench.sampling.isolated import stage_without_idle_nodes
from lp_bench.sampling.pooled_negatives import PooledNegatives


def test_an_epoch_has_each_edge_once_with_as_many_negatives():
    graph = communities()
    batches = list(EdgeSampler(Training(graph), batch_size=50))
    assert max(batch.positives.shape[1] for batch in batches) <= 50
    positives = torch.cat([batch.positives for batch in batches], dim=1)
    assert sorted(positives.T.tolist()) == graph.edges.T.tolist()
    for batch in batches:
        assert torch.equal(graph.has_edges(batch.pairs.index), batch.labels.bool())
        assert batch.labels.mean() == 0.5


@pytest.mark.parametrize("sampler", [UniformNegatives(), CorruptedTargets()])
@given(st.integers(0, 999), st.sampled_from([None, 12]))
def test_negatives_could_be_links_and_are_not(sampler, seed, left):
    graph = random_graph(30, 90, seed, left=left)
    negatives = sampler.sample(graph, graph.edges, per_positive=2)
    assert negatives.shape == (2, 2 * graph.num_edges)
    assert graph.space.allows(negatives).all()
    assert not pair_set(negatives) & pair_set(graph.edges)


def test_a_corrupted_negative_keeps_an_end_of_its_positive():
    graph = communities()
    negatives = CorruptedTargets().sample(graph, graph.edges)
    assert (negatives == graph.edges).any(0).float().mean() > 0.99


@pytest.mark.parametrize("name", ["gcn", "sgcn", "mlp", "ncnc"])
def test_leaving_out_idle_nodes_changes_no_score_of_a_local_model(name):
    stage = RandomSplit(Dataset(random_graph(9000, 600, features=3))).stages.test
    smaller = stage_without_idle_nodes(stage)
    model = model_for(name, stage.graph, hidden=8)
    assert model.is_local and smaller.graph.num_nodes < 6000
    assert_close(model.score_stage(smaller), model.score_stage(stage))


def test_a_graph_with_few_idle_nodes_stays_as_it_is():
    stage = RandomSplit(Dataset(random_graph(4000, 100))).stages.test
    assert stage_without_idle_nodes(stage) is stage


@pytest.mark.parametrize("left", [None, 300])
def test_pooled_negatives_are_even_over_the_non_edges_and_share_their_nodes(left):
    graph = random_graph(1000, 60_000, left=left)
    draws = [PooledNegatives().sample(graph, graph.edges[:, :512], 2) for _ in range(50)]
    assert all(len(pairs.unique()) <= 256 and pairs.shape == (2, 1024) for pairs in draws)
    pairs = torch.cat(draws, dim=1)
    assert graph.space.allows(pairs).all() and not graph.has_edges(pairs).any()
    assert len(graph.space.keys(pairs).unique()) > 0.7 * pairs.shape[1]
    uniform = graph.non_edges.sample(pairs.shape[1])
    assert pairs.numpy().mean() == pytest.approx(uniform.numpy().mean(), rel=0.03)
