import pytest
import torch
from graphs import dense, pair_set, random_graph

from lp_bench.graph import Graph
from lp_bench.graph.blocks import Neighbours
from lp_bench.sampling import Training
from lp_bench.sampling.neighbours import NeighbourSampler


@pytest.mark.parametrize("fanout", [1, 3, 50])
def test_a_sample_holds_distinct_visible_neighbours_with_their_whole_weight(fanout):
    graph = random_graph(30, 150, weighted=True)
    hidden = torch.arange(0, graph.num_edges, 7)
    visible = torch.ones(graph.num_edges, dtype=torch.bool).index_fill(0, hidden, False)
    weights = dense(graph.keep_edges(visible)).float()
    messages = Neighbours(graph, hidden).block(torch.arange(30), fanout).messages["both"]
    drawn = torch.stack([messages.places, messages.senders])
    assert (weights[tuple(drawn)] > 0).all()
    assert drawn.unique(dim=1).shape == drawn.shape
    counts = messages.places.bincount(minlength=30)
    lost = graph.edges[:, hidden].flatten().bincount(minlength=30)
    wanted = graph.degrees.clamp(max=fanout)
    assert ((wanted - lost <= counts) & (counts <= wanted)).all()
    torch.testing.assert_close(messages.totals(30)[counts > 0], weights.sum(1)[counts > 0])


def test_every_neighbour_is_equally_likely():
    star = Graph.of(8, torch.tensor([[0] * 7, [1, 2, 3, 4, 5, 6, 7]]))
    draws = 20_000
    messages = Neighbours(star).block(torch.zeros(draws, dtype=torch.int64), 3).messages["both"]
    shares = messages.senders.bincount()[1:] / draws
    torch.testing.assert_close(shares, torch.full((7,), 3 / 7), atol=0.015, rtol=0)


def test_a_batch_numbers_its_own_nodes():
    graph = random_graph(200, 400)
    sampler = NeighbourSampler(Training(graph), 16, most_steps=4, negatives_per_positive=2)
    batches = list(sampler)
    assert len(batches) == len(sampler) == 4
    for batch in batches:
        nodes = batch.graph.nodes
        assert pair_set(nodes[batch.positives]) == pair_set(graph.edges[:, batch.targets])
        assert batch.negatives.shape[1] == 2 * batch.positives.shape[1]
        assert not graph.has_edges(nodes[batch.negatives]).any()


def test_ranks_take_as_many_steps_and_share_out_the_edges(monkeypatch):
    graph = random_graph(12, 30)
    seen = []
    for rank in range(3):
        monkeypatch.setattr("lp_bench.sampling.neighbours.rank_and_workers", lambda r=rank: (r, 3))
        sampler = NeighbourSampler(Training(graph), 1000, 1000)
        batches = [batch for _ in range(20) for batch in sampler]
        assert len(batches) == 20 * len(sampler)
        seen += torch.cat([batch.targets for batch in batches]).unique().tolist()
    assert sorted(seen) == list(range(graph.num_edges))
