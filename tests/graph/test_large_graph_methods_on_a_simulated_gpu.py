"""What large graphs compute from sparse rows stays on the GPU, and equals the host's result."""

import pytest
import torch
from directed_graphs import groups_in_a_circle, random_digraph
from graphs import random_graph
from simulated_gpu import GPU, simulated_gpu
from torch.testing import assert_close

from lp_bench.data.splits import TemporalSplit
from lp_bench.graph import Csr, Graph, Pairs
from lp_bench.graph.retrieval import Offer, Retriever
from lp_bench.graph.similarity import heuristics, powers
from lp_bench.graph.similarity.heuristics import base
from lp_bench.graph.similarity.neighbours import most_similar
from lp_bench.graph.views.context import ViewContext
from lp_bench.graph.views.walks import thresholded_walks, walks


def on_both(compute, graph, monkeypatch):
    """`compute(graph)` on the GPU, where SciPy is out of reach, and on the host."""
    with simulated_gpu(), monkeypatch.context() as patch:
        patch.setattr(Csr, "to_scipy", None)
        found = compute(graph.to(GPU))
        assert found.is_cuda
    return found, compute(graph)


def some_pairs(graph):
    sources = torch.arange(graph.num_nodes - 1, device=graph.device)
    return Pairs(torch.stack([sources // 2, sources + 1]), graph.num_nodes)


@pytest.mark.parametrize("graph", [random_graph(60, 100), random_digraph(60, 150)])
@pytest.mark.parametrize(
    "similarity",
    [
        lambda graph: heuristics.Katz(graph, 0.1, 5),
        lambda graph: heuristics.PageRank(graph, 0.3, 1e-3),
        heuristics.Closeness,
    ],
)
def test_heuristics(monkeypatch, similarity, graph):
    monkeypatch.setattr(powers, "DENSE_WORK", 0)
    monkeypatch.setattr(base, "SPARSE_ENTRY_WORK", 0)

    def scores(graph):
        pairs, scorer = some_pairs(graph), similarity(graph)
        return torch.cat([scorer.pairs(pairs), scorer.columns(pairs.v[:2]).flatten()])

    assert_close(*on_both(scores, graph, monkeypatch))


def test_distances_along_a_long_path(monkeypatch):
    path = Graph.of(80, torch.stack([torch.arange(79), torch.arange(1, 80)]))
    found, wanted = on_both(
        lambda graph: heuristics.Closeness(graph).columns(graph.edges[0, :1]), path, monkeypatch
    )
    assert_close(found, wanted)
    assert found[-1] == pytest.approx(1 / 79)


@pytest.mark.parametrize(
    ("view", "settings"), [(walks, {"exact_steps": 0, "kept": 4}), (thresholded_walks, {})]
)
def test_pruned_walks(monkeypatch, view, settings):
    def columns(graph):
        return torch.stack(list(view(ViewContext(graph), some_pairs(graph), **settings).values()))

    assert_close(*on_both(columns, random_graph(60, 200), monkeypatch))


def test_similar_nodes_break_ties_alike(monkeypatch):
    found, wanted = on_both(
        lambda graph: most_similar(graph, 3, 0.0).nodes, random_graph(60, 200), monkeypatch
    )
    assert torch.equal(found, wanted)


@pytest.mark.parametrize(
    "graph",
    [random_graph(80, 200, left=30), TemporalSplit(groups_in_a_circle()).stages.test.graph],
)
def test_shortlists(monkeypatch, graph):
    def shortlists(graph):
        return Retriever(graph).shortlists(graph.present_nodes, Offer.of(graph), length=8)

    assert torch.equal(*on_both(shortlists, graph, monkeypatch))
