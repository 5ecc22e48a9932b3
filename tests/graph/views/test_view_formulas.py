"""Each view against its formula, computed with dense matrices or networkx."""

from dataclasses import replace

import networkx as nx
import pytest
import torch
from graphs import all_pairs, as_networkx, communities, dense, random_graph
from torch.nn.functional import cosine_similarity, normalize
from torch.testing import assert_close

from lp_bench.graph import Graph, Pairs
from lp_bench.graph.similarity.neighbours import HUB_LIMIT, most_similar
from lp_bench.graph.views import ViewContext, ViewSelection, content, structure, walks
from lp_bench.graph.views.basis import FeatureBasis
from lp_bench.graph.views.feature_forms import feature_form
from lp_bench.graph.views.regression import regression
from lp_bench.graph.views.similar import similar_nodes
from lp_bench.graph.views.spectral import low_rank


def context_and_pairs(graph):
    projected = None
    if graph.features is not None:
        projected = FeatureBasis.of(graph.features, 16).project(graph.features)
    index = all_pairs(graph)
    return ViewContext(graph, projected), Pairs(
        index[:, graph.space.allows(index)], graph.num_nodes
    )


def normalized(matrix, shift=0):
    scale = (matrix.sum(1) + shift).clamp(min=1e-9).rsqrt()
    return scale[:, None] * matrix * scale


def test_neighbourhood_views_equal_networkx():
    graph = random_graph(40, 60)
    (context, pairs), theirs = context_and_pairs(graph), as_networkx(graph)
    listed = pairs.index.T.tolist()
    found = structure.common_neighbours(context, pairs)
    jaccard = [value for *_, value in nx.jaccard_coefficient(theirs, listed)]
    allocated = [value for *_, value in nx.resource_allocation_index(theirs, listed)]
    assert_close(found["jaccard"] ** 2, torch.tensor(jaccard))
    assert_close(found["resource_allocation"].expm1() / 100, torch.tensor(allocated))
    joined = [nx.has_path(theirs, u, v) for u, v in listed]
    assert structure.same_component(context, pairs).bool().tolist() == joined
    clustering = torch.tensor(list(nx.clustering(theirs).values()))
    assert_close(structure.clustering(context, wedges=4000), clustering, atol=0.04, rtol=0)


@pytest.mark.parametrize("exact_steps", [16, 8, 0])
def test_walks_equal_matrix_powers_where_nothing_needs_pruning(exact_steps):
    graph = random_graph(25, 50, weighted=True)
    context, pairs = context_and_pairs(graph)
    found = walks.walks(context, pairs, exact_steps=exact_steps)
    power = {k: normalized(dense(graph)).matrix_power(k)[tuple(pairs.index)] for k in range(2, 17)}
    for k in range(2, 9):
        assert_close(found[str(k)], (1e6 * power[k]).log1p().float())
    if exact_steps == 16:
        assert_close(
            found["13_to_16"], (1e8 * sum(power[k] for k in range(13, 17))).log1p().float()
        )


def test_walks_do_not_vanish_on_a_graph_that_is_large_and_dense():
    linked = random_graph(1000, 120_000, left=500)
    graph = Graph.of(32_000, linked.edges[:, 1::2], left=500)
    selection = ViewSelection.parse(["walks", {"name": "low_rank", "rank": 32}]).adapted_to(graph)
    context, pairs = ViewContext(graph), Pairs(linked.edges[:, ::200], graph.num_nodes)
    pruned, spectral = (chosen.compute(context, pairs) for chosen in selection.chosen)
    exact = walks.exact_walks(graph, pairs, 3)[3]
    assert selection.approximations(graph)
    assert (pruned["2_to_8"] > 0).float().mean() > 0.5
    assert (pruned["3"].expm1() <= 1.001e6 * exact).all()
    density = graph.num_edges / 500**2
    assert float(spectral["entry_4"].sinh().mean() * 0.03) == pytest.approx(density, rel=0.1)


@pytest.mark.parametrize(("nodes", "steps"), [(11_100, 16), (11_200, 8), (35_300, 8), (35_400, 0)])
def test_the_size_of_the_training_graph_fixes_the_exact_steps(nodes, steps):
    graph = Graph.of(nodes, random_graph().edges)
    selection = ViewSelection.parse(["walks", {"name": "low_rank", "only_if_large": True}])
    saved = selection.adapted_to(graph).saved()
    assert saved[0]["exact_steps"] == steps
    assert len(saved) == (1 if steps == 16 else 2)


@pytest.mark.parametrize("discount", [0.0, 1.0])
@pytest.mark.parametrize("left", [None, 70])
def test_similar_nodes_equal_dense_collaborative_filtering(left, discount):
    graph = random_graph(150, 500, left=left)
    (context, pairs), matrix = context_and_pairs(graph), dense(graph)
    degrees = matrix.sum(1).clamp(min=1)
    similarity = (matrix * degrees**-discount) @ matrix / (degrees[:, None] * degrees).sqrt()
    found = similar_nodes(context, pairs, discount=discount)
    for power in (1, 2, 8):
        norms = ((similarity.fill_diagonal_(0) ** power @ matrix) ** (1 / power) / 0.01).log1p()
        assert_close(found[f"first_{power}"], norms[pairs.u, pairs.v].float())
        assert_close(found[f"second_{power}"], norms[pairs.v, pairs.u].float())


def test_only_the_most_similar_nodes_are_kept():
    graph = random_graph(200, 3000)
    cosines = (normalize(dense(graph)) @ normalize(dense(graph)).T).fill_diagonal_(0).float()
    table = most_similar(graph, 10, discount=0)
    assert_close(table.similarities[:-1], cosines.topk(10).values, atol=0, rtol=1e-3)
    assert_close(cosines.gather(1, table.nodes[:-1].long()), table.similarities[:-1])


@pytest.mark.parametrize("leaves", [HUB_LIMIT, HUB_LIMIT + 1])
def test_every_leaf_of_a_hub_has_similar_nodes_and_the_limit_is_reported(leaves):
    ends = torch.arange(1, leaves + 1)
    graph = Graph.of(leaves + 1, torch.stack([torch.zeros_like(ends), ends]))
    assert (most_similar(graph, 100, discount=0).similarities[1:-1] == 1).all()
    sentences = ViewSelection.parse(["similar_nodes"]).approximations(graph)
    assert bool(sentences) == (leaves > HUB_LIMIT)


def test_the_regression_view_solves_each_targets_ridge_problem():
    graph = random_graph(60, 300, left=40)
    (context, pairs), links = context_and_pairs(graph), dense(graph)[:40, 40:]
    weighted = links / links.sum(1, keepdim=True).clamp(min=1).sqrt()
    ridge = 3 * (links * weighted).sum(0).mean()
    wanted = torch.zeros(40, 20, dtype=torch.float64)
    for target in range(20):
        others = torch.arange(20) != target
        gram = weighted[:, others].T @ links[:, others] + ridge * torch.eye(19)
        weights = torch.linalg.solve(gram, weighted[:, others].T @ links[:, target])
        wanted[:, target] = links[:, others] @ weights
    found = regression(context, pairs)["first"].sinh() * 0.03
    assert_close(found, wanted[pairs.u, pairs.v - 40].float())
    few = regression(context, pairs, targets=5)
    assert few["first_covered"].sum() == 5 * 40
    assert not few["first"][~few["first_covered"]].any()


@pytest.mark.parametrize("left", [None, 12])
def test_at_full_rank_the_low_rank_view_rebuilds_the_matrix(left):
    graph = random_graph(30, 90, left=left)
    (context, pairs), matrix = context_and_pairs(graph), dense(graph)
    wanted = (
        normalized(matrix, shift=2)[tuple(pairs.index)] * matrix.sum(1)[pairs.index].prod(0).sqrt()
    )
    found = low_rank(context, pairs, rank=32)["entry_32"].sinh() * 0.03
    assert_close(found, wanted.float(), atol=5e-3, rtol=0)


@pytest.mark.parametrize("form", ["tf_idf", "aligned"])
def test_feature_views_equal_dense_cosines(form):
    graph = communities(48)
    context, pairs = context_and_pairs(graph)
    x = feature_form(context, form).to_dense()
    smooth = normalized(dense(graph) + torch.eye(48)).float()
    own = content.feature_cosine(context, pairs, form=form)
    assert_close(own, cosine_similarity(x[pairs.u], x[pairs.v]))
    found = content.propagated_cosines(context, pairs, form=form, depths=[(0, 2)])
    assert_close(
        found[f"{form}_2_0"], cosine_similarity((smooth @ smooth @ x)[pairs.u], x[pairs.v])
    )
    found = content.smoothed_cosines(context, pairs, form=form, depths=[(0, 1)])
    assert_close(found[f"{form}_0_1"], cosine_similarity(x[pairs.u], (smooth @ x)[pairs.v]))


def test_comparing_with_neighbours_takes_bounded_memory_however_many_pairs_there_are():
    graph = random_graph(160, 3500, features=160)
    graph = replace(graph, features=graph.features.to_dense())
    context = ViewContext(graph, FeatureBasis.of(graph.features, 160).project(graph.features))
    pairs = Pairs(all_pairs(graph), 160)
    with torch.profiler.profile(profile_memory=True) as profile:
        content.closest_neighbours(context, pairs)
    # A copy of the features for each neighbour of each pair would take 200 MB.
    assert max(event.self_cpu_memory_usage for event in profile.events()) < 2**26


def test_pruned_walks_of_a_pair_are_the_same_alone_and_among_all_pairs():
    context, pairs = context_and_pairs(random_graph(120, 1500))
    together = walks.walks(context, pairs, exact_steps=0, kept=8)
    alone = walks.walks(context, Pairs(pairs.index[:, 500:505], 120), exact_steps=0, kept=8)
    assert_close(alone, {name: values[500:505] for name, values in together.items()})
