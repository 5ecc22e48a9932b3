"""`popularity`, `ease`, `cheby`, `rp3beta` and `heuristic`."""

import numpy as np
import pytest
import torch
from graphs import all_pairs, as_pyg, communities, dense, model_for, random_graph
from scipy.interpolate import BarycentricInterpolator
from sklearn.linear_model import Ridge
from torch.testing import assert_close

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import RandomSplit
from lp_bench.graph import Graph, Stage
from lp_bench.graph.similarity.filters.ease import MOST_TARGETS
from lp_bench.graph.similarity.filters.nearest import MOST_LINKS
from lp_bench.models import tuning
from lp_bench.models.recommend import Recommender

NAMES = ["popularity", "ease", "cheby", "rp3beta", "heuristic"]
GRAPHS = {"bipartite": random_graph(45, 130, left=25), "one kind": random_graph(30, 45)}


def star(leaves):
    targets = torch.arange(1, leaves + 1)
    return Graph.of(2 * MOST_TARGETS, torch.stack([targets * 0, targets]), left=1)


def interactions(graph):
    """R, over all sources and targets."""
    matrix = dense(graph)
    if graph.space.bipartite:
        sources = len(graph.space.sources)
        return matrix[:sources, sources:].numpy()
    return (matrix + matrix.sum(0).clamp(max=1).diag()).numpy()


def assert_scores(model, graph, wanted):
    """Pairs, and the lists of nodes on either side, against the [S, T] scores R F."""
    table = torch.zeros(graph.num_nodes, graph.num_nodes)
    table[: len(wanted), -wanted.shape[1] :] = torch.from_numpy(wanted)
    table = table + table.T if graph.space.bipartite else (table + table.T) / 2
    pairs = all_pairs(graph)
    assert_close(model.score(graph, pairs), table[tuple(pairs)], atol=2e-4, rtol=1e-3)
    nodes = torch.randperm(graph.num_nodes)
    assert_close(model.against_all(model.encode(graph), nodes), table[nodes], atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", GRAPHS)
def test_ease_is_a_ridge_regression_of_each_target_on_the_others(kind):
    graph = GRAPHS[kind]
    links = interactions(graph)
    wanted = np.zeros_like(links)
    for target in range(links.shape[1]):
        others = np.delete(links, target, axis=1)
        regression = Ridge(alpha=3, fit_intercept=False).fit(others, links[:, target])
        wanted[:, target] = regression.predict(others)
    assert_scores(model_for("ease", graph, regularization=3), graph, wanted)


@pytest.mark.parametrize("order", [1, 8])
@pytest.mark.parametrize("kind", GRAPHS)
def test_cheby_equals_its_filter_on_the_dense_spectrum(kind, order):
    graph = GRAPHS[kind]
    links = interactions(graph)
    source_degrees = links.sum(1, keepdims=True).clip(min=1)
    target_degrees = links.sum(0).clip(min=1)
    normalized = links / np.sqrt(source_degrees * target_degrees)
    values, vectors = np.linalg.eigh(normalized.T @ normalized)

    points = np.cos(np.pi * (np.arange(order + 1) + 0.5) / (order + 1))
    heights = (1 - np.sign(points) * np.abs(points) ** 1.5) / 2
    gains = BarycentricInterpolator(points, heights)(1 - 2 * values)
    gains[-6:] += 0.2
    wanted = (links / target_degrees**0.4) @ (vectors * gains) @ vectors.T * target_degrees**0.4

    settings = {"flatness": 1.5, "low_rank_weight": 0.2, "rank": 6, "degree_power": 0.4}
    assert_scores(model_for("cheby", graph, order=order, **settings), graph, wanted)


@pytest.mark.parametrize("kind", GRAPHS)
def test_rp3beta_with_all_neighbours_is_a_walk_of_three_steps(kind):
    graph = GRAPHS[kind]
    links = interactions(graph)
    target_degrees = links.sum(0).clip(min=1)
    to_targets = links / links.sum(1, keepdims=True).clip(min=1)
    wanted = (links / target_degrees) @ links.T @ to_targets / target_degrees**0.4
    assert_scores(model_for("rp3beta", graph, neighbours=100, beta=0.4), graph, wanted)


@pytest.mark.parametrize("kind", GRAPHS)
def test_rp3betas_sparse_lists_hold_the_best_unlinked_nodes(kind):
    graph = GRAPHS[kind]
    model = model_for("rp3beta", graph, neighbours=4)
    encoding = model.encode(graph)
    nodes = torch.randperm(graph.num_nodes)
    table = graph.mask_links(model.against_all(encoding, nodes), nodes, 0)
    scores, targets = model.best_unlinked(encoding, nodes, 5)
    assert_close(scores, table.topk(5).values, rtol=1e-3, atol=0)
    assert_close(table.gather(1, targets)[scores > 0], scores[scores > 0])


@pytest.mark.parametrize("kind", GRAPHS)
@pytest.mark.parametrize("k", [2, 8])
def test_rp3betas_lists_keep_to_what_may_be_offered(kind, k):
    graph = GRAPHS[kind]
    model = model_for("rp3beta", graph, neighbours=4)
    nodes = torch.randperm(graph.num_nodes)
    allowed = torch.rand(graph.num_nodes) < 0.8
    known = random_graph(graph.num_nodes, 40, seed=1, left=graph.space.left)
    table = model.against_all(model.encode(graph), nodes).masked_fill(~allowed, -torch.inf)
    for links in (graph, known):
        links.mask_links(table, nodes, -torch.inf)
    scores, targets = Recommender(model, graph).top_k(nodes, k, allowed, known)
    assert_close(scores, table.topk(k).values, rtol=1e-3, atol=0)
    assert_close(table.gather(1, targets), scores)


def test_rp3beta_says_when_it_cuts_a_hub():
    for leaves, sentences in ((MOST_LINKS, 0), (MOST_LINKS + 1, 1)):
        graph = star(leaves)
        assert len(model_for("rp3beta", graph).approximations(graph)) == sentences


def test_the_best_heuristic_takes_three_steps_where_links_close_no_triangles():
    two_sided = communities()
    halves = two_sided.edges < 60
    two_sided = two_sided.keep_edges(halves[0] != halves[1])
    valid = RandomSplit(Dataset(two_sided)).stages.valid
    model = model_for("heuristic", two_sided)
    model.choose_settings(valid, "ndcg@20")
    assert model.saved_settings() == {"kind": "l3"}

    matrix = dense(two_sided)
    step = matrix / matrix.sum(0).clamp(min=1).sqrt()
    assert_scores(model, two_sided, (step @ step @ matrix).numpy())

    fixed = model_for("heuristic", two_sided, kind="aa")
    fixed.choose_settings(valid, "ndcg@20")
    assert fixed.saved_settings() == {"kind": "aa"}


def test_popularity_lists_the_best_linked_nodes_for_everyone():
    graph = Graph.of(6, torch.tensor([[0, 0, 0, 1], [1, 2, 3, 2]]))
    model = model_for("popularity", graph)
    table = model.against_all(model.encode(graph), torch.arange(6))
    assert table.argmax(1).tolist() == [0] * 6
    pairs = all_pairs(graph)
    assert torch.equal(model.score(graph, pairs), table[tuple(pairs)])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("left", [None, 1])
@pytest.mark.parametrize("leaves", [0, 1, 40])
def test_stars_and_isolated_nodes_get_finite_scores(name, left, leaves):
    spokes = torch.stack([torch.zeros(leaves, dtype=torch.int64), torch.arange(1, leaves + 1)])
    graph = Graph.of(50, spokes, left=left)
    model = model_for(name, graph)
    assert model.against_all(model.encode(graph), torch.arange(50)).isfinite().all()


def test_ease_past_its_size_is_refused_and_isolated_nodes_do_not_count():
    model = model_for("ease", star(1))
    model.check_graph(star(MOST_TARGETS))
    for use in (model.check_graph, model.encode):
        with pytest.raises(LPBenchError, match="model=cheby"):
            use(star(MOST_TARGETS + 1))


def test_the_search_follows_a_ridge_and_tries_each_point_once():
    tried = []

    def score(values):
        tried.append((values["x"], values["y"]))
        return -((values["x"] - values["y"]) ** 2) - 4 * (values["y"] - 7) ** 2

    best = tuning.climb(score, {"x": range(10), "y": range(10)}, {"x": 2, "y": 2, "fixed": 1})
    assert best == {"x": 7, "y": 7, "fixed": 1}
    assert len(tried) == len(set(tried))


def test_only_unset_settings_are_chosen_and_the_saved_model_keeps_them():
    graph = communities()
    valid = RandomSplit(Dataset(graph)).stages.valid
    result = lp_bench.train("cheby", as_pyg(graph), beside=[], model__rank=4, model__flatness=1.2)
    saved = lp_bench.load_model(result.model_path)
    assert (saved.values["rank"], saved.values["flatness"], saved.unset) == (4, 1.2, [])

    chosen = saved.validation_score(valid, "ndcg@20")
    assert chosen == pytest.approx(result["runs"][0]["valid"]["ndcg@20"])
    untuned = model_for("cheby", graph, rank=4, flatness=1.2)
    assert chosen > untuned.validation_score(valid, "ndcg@20")


@pytest.mark.parametrize("own_negatives", [False, True])
def test_a_large_validation_stage_is_cut_to_some_sources_with_all_their_links(own_negatives):
    graph = random_graph(9000, 100, left=8000)
    positives = random_graph(9000, 12_000, seed=1, left=8000).edges
    negatives = positives.unsqueeze(2).expand(-1, -1, 3) if own_negatives else positives
    sample = tuning.with_few_sources(Stage(graph, positives, negatives), 4096)
    sources = sample.positives[0].unique()
    assert len(sources) == 4096
    assert torch.equal(sample.positives, positives[:, torch.isin(positives[0], sources)])
    if own_negatives:
        assert torch.equal(sample.negatives[:, :, 0], sample.positives)
