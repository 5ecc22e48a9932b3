import pickle
from dataclasses import replace

import pytest
import torch

from lp_bench.data.dataset import Dataset
from lp_bench.data.saving import load_dataset, save_dataset
from lp_bench.graph import Graph, History

NODES = 20


@pytest.fixture(params=[{}, {"directed": True}, {"left": 8}], ids=str)
def graph(request):
    generator = torch.Generator().manual_seed(0)
    pairs = torch.randint(NODES, (2, 200), generator=generator)
    if "left" in request.param:
        pairs = torch.stack([pairs[0] % 8, 8 + pairs[1] % 12])
    weights = torch.randint(1, 5, (200,), generator=generator).float()
    times = torch.randint(60, (200,), generator=generator)
    unlinked = Graph.of(NODES, pairs[:, :0], **request.param)
    return unlinked.with_history(History.of(pairs, weights, times))


def assert_rows_merge_into_the_edges(graph):
    merged = Graph.on(graph.space, graph.history.pairs, graph.history.weights)
    assert torch.equal(merged.edges, graph.edges)
    assert torch.equal(merged.weights, graph.weights)
    assert (graph.history.times.diff() >= 0).all()


def test_the_history_follows_every_change_of_the_graph(graph):
    assert_rows_merge_into_the_edges(graph.keep_edges(torch.arange(graph.num_edges) % 3 > 0))
    assert_rows_merge_into_the_edges(graph.subgraph(torch.arange(NODES) % 4 > 0))
    assert_rows_merge_into_the_edges(graph.with_new_nodes(0, 3, None))
    assert_rows_merge_into_the_edges(graph.undirected)
    assert_rows_merge_into_the_edges(graph.reversed)
    assert graph.with_edges(graph.edges[:, :5]).history is None
    assert graph.to(torch.device("meta")).history.times.is_meta


def test_an_earlier_graph_has_only_the_earlier_rows_and_their_nodes(graph):
    rows = graph.history.rows_before(9)
    earlier = graph.until(rows)
    assert_rows_merge_into_the_edges(earlier)
    assert len(earlier.history) == (graph.history.times < graph.history.times[9]).sum()
    assert earlier.present_nodes.tolist() == graph.history.pairs[:, :rows].unique().tolist()


def test_with_repeats_a_linked_node_may_be_offered(graph):
    nodes = torch.arange(NODES)
    masked = replace(graph, repeats=True).mask_links(torch.zeros(NODES, NODES), nodes, 1)
    assert not masked[tuple(graph.edges)].any()
    assert masked.diagonal().all()


def test_direction_history_and_repeats_are_saved_and_copied(graph, tmp_path):
    graph = replace(graph, repeats=True)
    save_dataset(tmp_path / "graph", Dataset(graph))
    for copy in load_dataset(tmp_path / "graph").graph, pickle.loads(pickle.dumps(graph)):
        assert (copy.space, copy.repeats) == (graph.space, True)
        assert torch.equal(copy.history.times, graph.history.times)
        assert_rows_merge_into_the_edges(copy)
