import pytest
import torch
from graphs import pair_set

from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset, Events
from lp_bench.data.splits import (
    ColdStartSplit,
    GivenSplit,
    HeartSplit,
    ProductionSplit,
    RandomSplit,
    TemporalSplit,
)
from lp_bench.graph import Graph

LEAVES = 200_000


def star(left):
    edges = torch.stack([torch.zeros(LEAVES, dtype=torch.int64), torch.arange(1, LEAVES + 1)])
    graph = Graph.of(LEAVES + 1, edges, left=left)
    return Dataset(graph, events=Events(edges, None, torch.arange(LEAVES)))


@pytest.mark.parametrize(
    "protocol",
    [RandomSplit, ProductionSplit, ColdStartSplit, HeartSplit, TemporalSplit, GivenSplit],
)
def test_a_star_read_as_bipartite_names_the_setting_that_helps(protocol):
    with pytest.raises(LPBenchError, match=r"linked to all 200,000 targets.*bipartite=false"):
        protocol(star(left=1)).stages  # noqa: B018


@pytest.mark.parametrize("protocol", [RandomSplit, ProductionSplit, ColdStartSplit])
def test_a_star_of_one_kind_of_node_is_split(protocol):
    test = protocol(star(left=None)).stages.test
    assert len(pair_set(test.negatives)) == test.positives.shape[1]
    assert (test.negatives > 0).all()


@pytest.mark.parametrize("protocol", [HeartSplit, TemporalSplit])
def test_protocols_that_cannot_split_a_star_name_one_that_can(protocol):
    with pytest.raises(LPBenchError, match="split=random"):
        protocol(star(left=None)).stages  # noqa: B018


def test_a_dense_graph_is_told_how_much_it_can_hold_out():
    edges = torch.combinations(torch.arange(30)).T[:, 35:]
    dataset = Dataset(Graph.of(30, edges))
    with pytest.raises(LPBenchError, match=r"split\.test below 0\.08"):
        RandomSplit(dataset).stages  # noqa: B018
    assert RandomSplit(dataset, valid=0.04, test=0.04).stages.test.negatives.shape[1] == 16
