"""The loss over all possible links, and the decoders that allow it."""

from dataclasses import replace

import pytest
import torch
from graphs import communities, model_for
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.testing import assert_close

from lp_bench.errors import LPBenchError
from lp_bench.graph import Graph, Pairs
from lp_bench.sampling import Batch, Training

WEIGHTED_PRODUCT = {"decoder": "mlp", "decoder_layers": 1}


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


def assert_equals_pair_by_pair(graph, decoder):
    model = model_for("mf", graph, hidden=4, loss="all_pairs", positive_weight=3, **decoder)
    torch.nn.init.normal_(model.vectors)
    pairs = possible_links(graph)
    logits = model.decode(model.vectors, Pairs(pairs, graph.num_nodes))
    labels = graph.has_edges(pairs).float()
    expected = binary_cross_entropy_with_logits(logits, labels, pos_weight=torch.tensor(3.0))
    found = model.loss(Batch(Training(graph)))
    assert_close(found, expected)
    weights = list(model.parameters())
    gradients = [torch.autograd.grad(loss, weights) for loss in (found, expected)]
    assert_close(*gradients, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite", "partly present"])
@pytest.mark.parametrize("decoder", [{}, WEIGHTED_PRODUCT])
def test_one_block_gives_the_cross_entropy_of_every_possible_link(kind, decoder):
    assert_equals_pair_by_pair(graph_of(kind, 30), decoder)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_several_blocks_give_it_too(kind, monkeypatch):
    monkeypatch.setattr("lp_bench.nn.all_pairs._CELLS_ON_CPU", 1)
    assert_equals_pair_by_pair(graph_of(kind, 300), WEIGHTED_PRODUCT)


def test_a_graph_beyond_the_shipped_block_size_gives_it_too():
    assert_equals_pair_by_pair(graph_of("undirected", 1100), {})


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_a_weighted_product_scores_whole_rows_as_it_scores_pairs(kind):
    graph = graph_of(kind, 30)
    model = model_for("mf", graph, hidden=4, **WEIGHTED_PRODUCT)
    nodes = torch.arange(30)
    pairs = Pairs(torch.cartesian_prod(nodes, nodes).T, 30)
    rows = model.against_all(model.vectors, nodes)
    assert_close(rows.flatten(), model.decode(model.vectors, pairs))


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"decoder": "mlp"}, "decoder_layers=1"),
        ({"hide_targets": True}, "hide_targets=false"),
        ({"negatives_per_positive": 2}, "positive_weight"),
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
