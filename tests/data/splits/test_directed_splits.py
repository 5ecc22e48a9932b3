import networkx as nx
import numpy as np
import pytest
import torch

from lp_bench import LPBenchError
from lp_bench.data import splits
from lp_bench.data.dataset import Dataset, Events
from lp_bench.data.downsample import downsample
from lp_bench.data.files.edges import load
from lp_bench.data.splits.stages import Stages, check_leaks
from lp_bench.graph import Graph, Stage
from lp_bench.metrics import check_metric, direction_share

DIGRAPH = nx.gnm_random_graph(60, 900, seed=0, directed=True)
ROWS = torch.from_numpy(np.random.default_rng(0).permutation(list(DIGRAPH.edges))).T
DATASET = Dataset(Graph.of(60, ROWS, directed=True), events=Events(ROWS, None, torch.arange(900)))


def arcs(pairs):
    return set(map(tuple, pairs.flatten(1).T.tolist()))


def given_split():
    rows = ROWS.T.tolist()
    return splits.GivenSplit(load(rows[:700], directed=True), test_edges=rows[700:])


SPLITS = {
    "random": lambda: splits.RandomSplit(DATASET),
    "connected": lambda: splits.ConnectedSplit(DATASET),
    "temporal": lambda: splits.TemporalSplit(DATASET),
    "production": lambda: splits.ProductionSplit(DATASET, new=0.3),
    "cold_start": lambda: splits.ColdStartSplit(DATASET, new=0.3),
    "heart": lambda: splits.HeartSplit(DATASET, negatives=40),
    "given": given_split,
}


@pytest.mark.parametrize("name", SPLITS)
def test_every_split_holds_out_ordered_pairs(name):
    test = SPLITS[name]().stages.test
    links = set(DIGRAPH.edges)
    assert arcs(test.positives) <= links - arcs(test.graph.edges)
    assert not arcs(test.negatives) & arcs(test.graph.edges)
    if name != "heart":
        assert not arcs(test.negatives) & links
    assert arcs(test.negatives.flip(0)) & links
    assert arcs(test.positives.flip(0)) & arcs(test.graph.edges)

    headline = arcs(test.positives[:, test.groups[""][0]])
    assert arcs(test.both_ways.positives) == {(u, v) for u, v in headline if (v, u) not in links}
    assert torch.equal(test.both_ways.negatives, test.both_ways.positives.flip(0))


def test_one_way_links_of_validation_are_found_under_other_node_numbers():
    stages = splits.ProductionSplit(DATASET, new=0.3).stages
    positives = arcs(stages.in_test_numbers(stages.valid.positives))
    one_way = arcs(stages.in_test_numbers(stages.valid.both_ways.positives))
    assert one_way == {(u, v) for u, v in positives if not DIGRAPH.has_edge(v, u)}


def test_which_end_is_new_says_nothing_of_the_label():
    split = splits.ProductionSplit(DATASET, new=0.3)
    test = split.stages.test
    for end in (0, 1):
        assert split.new[test.positives[end]].sum() == split.new[test.negatives[end]].sum()


def test_the_leak_check_tells_a_link_from_its_reverse():
    graph = Graph.of(5, torch.tensor([[0, 1], [1, 2]]), directed=True)
    valid = Stage(graph, torch.tensor([[1], [0]]), torch.tensor([[2], [1]]))
    check_leaks(Stages(valid, Stage(graph, torch.tensor([[3], [4]]), torch.tensor([[4], [3]]))))
    with pytest.raises(LPBenchError, match="test edges are in the training graph"):
        check_leaks(Stages(valid, Stage(graph, torch.tensor([[0], [1]]), torch.tensor([[4], [3]]))))


def test_a_sample_keeps_the_directions():
    sample = downsample(load(DIGRAPH), 20)
    nodes = torch.tensor(list(map(int, sample.names)))
    assert arcs(nodes[sample.graph.edges]) == set(DIGRAPH.subgraph(nodes.tolist()).edges)


def test_the_connected_split_keeps_kruskals_tree_of_the_largest_component():
    whole = nx.gnm_random_graph(300, 520, seed=1, directed=True)
    nodes = max(nx.weakly_connected_components(whole), key=len)
    component = nx.convert_node_labels_to_integers(whole.subgraph(nodes), ordering="sorted")
    assert len(component) < len(whole)
    undirected = nx.empty_graph(len(component))
    undirected.add_edges_from(sorted(map(sorted, component.edges)))
    tree = nx.minimum_spanning_tree(undirected, algorithm="kruskal")

    split = splits.ConnectedSplit(load(whole), seed=3)
    valid, test, _ = split.stages
    assert arcs(split.dataset.graph.edges) == set(component.edges)
    assert arcs(valid.graph.edges) >= {arc for arc in component.edges if tree.has_edge(*arc)}
    assert test.graph is valid.graph
    assert test.positives.shape[1] == test.negatives.shape[1] == int(0.15 * component.size())
    assert valid.positives.shape[1] == int(0.05 * component.size())


def test_a_tree_has_no_edge_to_spare():
    with pytest.raises(LPBenchError, match="too sparse to stay connected"):
        splits.ConnectedSplit(load(nx.path_graph(100))).stages  # noqa: B018


def test_direction_counts_wins_and_half_of_the_ties():
    assert direction_share(torch.tensor([3.0, 1, 2, 5]), torch.tensor([1.0, 1, 4, 0])) == 2.5 / 4
    assert check_metric("metrics", "direction") == "direction"
    with pytest.raises(LPBenchError, match="by the way of a link alone"):
        check_metric("model.monitor", "direction")
