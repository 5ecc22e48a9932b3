"""BUDDY's estimates against exact counts from networkx."""

import networkx as nx
import pytest
import torch
from graphs import all_pairs, as_networkx, model_for, random_graph

from lp_bench.graph import Graph, Pairs
from lp_bench.graph.sketches import sketch
from lp_bench.models import Buddy


def exact_counts(distances, u, v, hops):
    from_u = distances[u].clamp(1, hops + 1)
    from_v = distances[v].clamp(1, hops + 1)
    near = range(1, hops + 1)
    cells = [(i, j) for i in near for j in range(1, hops + 2)] + [(hops + 1, j) for j in near]
    return [((from_u == i) & (from_v == j)).sum().item() for i, j in cells]


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_the_counts_are_near_the_exact_ones(hops):
    graph = random_graph(40, 55)
    distances = torch.tensor(nx.floyd_warshall_numpy(as_networkx(graph)))
    pairs = all_pairs(graph)[:, ::13]
    found = Buddy.counts(sketch(graph, hops, 2048), Pairs(pairs, graph.num_nodes))
    for estimates, ordered in zip(found, (pairs, pairs.flip(0)), strict=True):
        exact = torch.tensor([exact_counts(distances, u, v, hops) for u, v in ordered.T])
        errors = (estimates - exact).abs()
        assert errors.mean() < 0.25
        assert errors.max() < 2.5


@pytest.mark.parametrize("size", [10, 400, 900, 20_000])  # Linear counting ends at 640.
def test_a_ball_of_any_size_is_estimated_within_three_standard_errors(size):
    leaves = torch.arange(1, size)
    star = Graph.of(size, torch.stack([torch.zeros_like(leaves), leaves]))
    assert sketch(star, 1, 1).sizes[0].item() == pytest.approx(size, rel=0.2)


def test_without_features_nothing_is_learned_about_single_nodes():
    small = model_for("buddy", random_graph(30))
    large = model_for("buddy", random_graph(300))
    large.load_state_dict(small.state_dict())
    assert large.why_not_new_nodes() is None
