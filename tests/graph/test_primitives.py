import numpy as np
import pytest
import torch
from graphs import all_pairs, as_networkx, dense, graphs, pair_set, random_graph
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from torch.testing import assert_close

from lp_bench import LPBenchError
from lp_bench.graph import Csr, Graph, Pairs
from lp_bench.graph.graph import normalized
from lp_bench.graph.kernels.indexing import KeySet, grouped, spans, top_k
from lp_bench.graph.similarity.overlap import common_neighbours, one_sided_neighbours
from lp_bench.graph.walks import random_walks
from lp_bench.nn.layers import Dropout, Linear


def same_with_gradients(ours, theirs, *inputs, tolerance=1e-4):
    weights = torch.randn_like(theirs)
    assert_close(ours, theirs, atol=tolerance, rtol=tolerance)
    grads = (torch.autograd.grad((out * weights).sum(), inputs) for out in (ours, theirs))
    assert_close(*grads, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("shape", [(7, 5), (5000, 20), (3, 900)])
def test_sparse_product_equals_dense(shape):
    matrix = torch.rand(shape) * (torch.rand(shape) < 0.3)
    weight = torch.randn(shape[1], 6, requires_grad=True)
    same_with_gradients(
        Csr.from_scipy(matrix.numpy()) @ weight, matrix @ weight, weight, tolerance=1e-3
    )


@given(st.integers(1, 12), st.integers(1, 200))
def test_pair_scores_equal_gathered_products(nodes, count):
    index, z = torch.randint(nodes, (2, count)), torch.randn(nodes, 5, requires_grad=True)
    same_with_gradients(Pairs(index, nodes).dot(z), (z[index[0]] * z[index[1]]).sum(1), z)


@pytest.mark.parametrize("rows", [5, 1024, 2707])
def test_linear_equals_torch(rows):
    layer, x = Linear(128, 160), torch.randn(rows, 128, requires_grad=True)
    same_with_gradients(
        layer(x), x @ layer.weight + layer.bias, x, layer.weight, layer.bias, tolerance=1e-3
    )


def test_dropout_keeps_the_mean_and_rests_in_evaluation():
    drop, x = Dropout(0.3), torch.ones(300, 333)
    assert (drop(x) == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert drop(x).mean() == pytest.approx(1, abs=0.01)
    assert drop.eval()(x) is x


@given(st.integers(0, 3000), st.integers(1, 60))
def test_grouping_is_a_stable_sort(length, groups):
    keys, items, values = torch.randint(groups, (length,)), torch.arange(length), torch.rand(length)
    starts, order, moved = grouped(keys, groups, items, values)
    assert order.tolist() == np.argsort(keys.numpy(), kind="stable").tolist()
    assert torch.equal(moved, values[order])
    assert starts.tolist() == [int((keys < group).sum()) for group in range(groups + 1)]


@given(st.lists(st.integers(0, 40), max_size=50), st.integers(1, 60))
def test_spans_cover_everything_within_the_budget(costs, budget):
    runs = [costs[span] for span in spans(torch.tensor(costs, dtype=torch.int32), budget)]
    assert [cost for run in runs for cost in run] == costs
    assert all(run and sum(run[1:]) <= budget for run in runs)


@pytest.mark.parametrize("universe", [5000, 2**50])
def test_key_set_is_exact(universe):
    keys = torch.randint(universe, (2000,)).unique()
    queries = torch.cat([keys, torch.randint(universe, (50_000,))])
    assert torch.equal(KeySet(keys, universe).contains(queries), torch.isin(queries, keys))


@given(st.integers(1, 3000), st.integers(1, 30), st.booleans())
def test_top_k_equals_torch(length, k, transposed):
    table = torch.randn(length, 4).T if transposed else torch.randn(4, length)
    assert_close(tuple(top_k(table, min(k, length))), tuple(table.topk(min(k, length))))


def test_graph_merges_reversed_and_repeated_edges():
    graph = Graph.of(
        4, torch.tensor([[2, 0, 0, 3, 1], [0, 2, 2, 3, 0]]), torch.tensor([1.0, 2, 4, 8, 16])
    )
    assert graph.edges.tolist() == [[0, 0], [1, 2]]
    assert graph.weights.tolist() == [16, 7]


@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_normalisation_keeps_signs_and_zero_rows(norm):
    x = torch.tensor([[0.1, -0.2, 0], [0, 0, 0]])
    wanted = x / torch.tensor([[0.3 if norm == "l1" else 0.05**0.5], [1]])
    assert_close(normalized(x, norm), wanted)
    assert_close(normalized(Csr.from_scipy(x.numpy()), norm).to_dense(), wanted)


@given(graphs)
def test_non_edges_are_numbered_once_each(graph):
    found = graph.non_edges.at(torch.arange(graph.non_edges.size))
    assert found.dtype == torch.int64
    assert len(pair_set(found)) == found.shape[1]
    assert pair_set(found) == pair_set(all_pairs(graph)) - pair_set(graph.edges)


def test_bipartite_negatives_cross_the_sides_uniformly():
    graph = random_graph(12, 15, left=5)
    drawn = graph.non_edges.sample(20_000)
    assert pair_set(drawn) == {(u, v) for u in range(5) for v in range(5, 12)} - pair_set(
        graph.edges
    )
    assert chisquare(drawn.unique(dim=1, return_counts=True)[1]).pvalue > 0.001


def test_too_many_distinct_negatives_is_an_error():
    with pytest.raises(LPBenchError, match="too dense"):
        random_graph(6, 40).non_edges.sample_distinct(15, np.random.default_rng(0))


@given(graphs)
def test_overlap_equals_sets(graph):
    pairs, near = all_pairs(graph), as_networkx(graph)
    common = common_neighbours(graph, pairs).to_dense()
    pair, w, stands_for = one_sided_neighbours(graph, *pairs, most=99)
    for i, (u, v) in enumerate(pairs.T.tolist()):
        assert set(common[i].nonzero().flatten().tolist()) == set(near[u]) & set(near[v])
        assert sorted(w[pair == i].tolist()) == sorted(set(near[u]) - set(near[v]))
    assert (stands_for == 1).all()


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_hubs_sample_stands_for_all_its_neighbours(shuffle):
    star = Graph.of(102, torch.stack([torch.zeros(100).long(), torch.arange(1, 101)]))
    _, w, stands_for = one_sided_neighbours(
        star, torch.tensor([0]), torch.tensor([101]), 8, shuffle
    )
    assert len(w.unique()) == 8
    assert stands_for.sum() == 100


@given(graphs)
def test_walks_follow_edges_and_isolated_nodes_stay(graph):
    starts = torch.arange(graph.num_nodes)
    walks = torch.cat([starts[:, None], random_walks(graph, starts, 6)], dim=1)
    alone = graph.degrees == 0
    assert (walks[alone] == starts[alone, None]).all()
    assert dense(graph)[walks[~alone, :-1], walks[~alone, 1:]].all()
