"""The loss over all possible links, and the decoders that allow it."""

from dataclasses import replace

import pytest
import torch
from graphs import communities, model_for
from torch.nn.functional import binary_cross_entropy
from torch.testing import assert_close

from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, Pairs
from lp_bench.sampling import Batch, Training

SIGNED = {"decoder": "signed", "observed_share": 0.8}


def graph_of(kind, nodes):
    generator = torch.Generator().manual_seed(0)
    ends = torch.randint(nodes, (2, 6 * nodes), generator=generator)
    if kind == "bipartite":
        left = 2 * nodes // 3
        crossing = (ends[0] < left) & (ends[1] >= left)
        return Graph.of(nodes, ends[:, crossing], left=left)
    if kind == "partly present":
        present = torch.arange(nodes) % 5 > 0
        return replace(Graph.of(nodes, ends[:, present[ends].all(0)]), present=present)
    return Graph.of(nodes, ends, directed=kind == "directed")


def possible_links(graph):
    pairs = torch.cartesian_prod(graph.present_nodes, graph.present_nodes).T
    is_canonical = (graph.space.canonical(pairs) == pairs).all(0)
    return pairs[:, is_canonical & graph.space.allows(pairs)]


def assert_equals_pair_by_pair(graph, settings):
    model = model_for("mf", graph, hidden=4, loss="all_pairs", positive_weight=3, **settings)
    torch.nn.init.normal_(model.vectors, generator=torch.Generator().manual_seed(0))
    pairs = possible_links(graph)
    logits = model.decode(model.vectors, Pairs(pairs, graph.num_nodes))
    labels = graph.has_edges(pairs).double()
    chances = model.observed_share * logits.double().sigmoid()
    expected = binary_cross_entropy(chances, labels, weight=1 + 2 * labels).float()
    found = model.loss(Batch(Training(graph)))
    assert_close(found, expected)
    weights = list(model.parameters())
    gradients = [torch.autograd.grad(loss, weights) for loss in (found, expected)]
    assert_close(*gradients, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite", "partly present"])
@pytest.mark.parametrize("settings", [{}, SIGNED])
def test_one_block_gives_the_cross_entropy_of_every_possible_link(kind, settings):
    assert_equals_pair_by_pair(graph_of(kind, 30), settings)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_several_blocks_give_it_too(kind, monkeypatch):
    monkeypatch.setattr("lp_bench.nn.all_pairs._CELLS_ON_CPU", 1)
    assert_equals_pair_by_pair(graph_of(kind, 300), SIGNED)


def test_a_graph_beyond_the_shipped_block_size_gives_it_too():
    assert_equals_pair_by_pair(graph_of("undirected", 1100), {})


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_a_signed_product_scores_whole_rows_as_it_scores_pairs(kind):
    graph = graph_of(kind, 30)
    model = model_for("mf", graph, hidden=6, decoder="signed")
    nodes = torch.arange(30)
    pairs = Pairs(torch.cartesian_prod(nodes, nodes).T, 30)
    rows = model.against_all(model.vectors, nodes)
    assert_close(rows.flatten(), model.decode(model.vectors, pairs))


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"decoder": "mlp"}, "decoder=signed"),
        ({"hide_targets": True}, "hide_targets=false"),
        ({"negatives_per_positive": 2}, "positive_weight"),
        ({"observed_share": 1.5}, "up to 1"),
        ({"loss": "bce", "positive_weight": 2}, "only with"),
    ],
)
def test_settings_that_could_not_act_are_refused(settings, remedy):
    with pytest.raises(LPBenchError, match=remedy):
        model_for("gcn", communities(), **{"loss": "all_pairs"} | settings)


def test_a_graph_with_too_many_pairs_is_refused_before_training():
    graph = Graph.of(100_000, torch.tensor([[0], [1]]))
    with pytest.raises(LPBenchError, match="negatives_per_positive"):
        model_for("mf", graph, hidden=2, loss="all_pairs").check_graph(graph)


def test_a_signed_product_can_link_two_groups_and_neither_to_itself():
    model = model_for("mf", Graph.of(4, torch.tensor([[0], [2]])), hidden=2, decoder="signed")
    z = torch.tensor([[1.0, 2], [1, 2], [1, -2], [1, -2]])
    pairs = Pairs(torch.tensor([[0, 2, 0], [1, 3, 2]]), 4)
    assert model.decode(z, pairs).tolist() == [-3, -3, 5]
    assert not model.scores_by_inner_product
