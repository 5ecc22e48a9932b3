"""The views of direction and of time, against brute force, and the models that use them."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import lp_bench
from lp_bench.graph import Graph, Pairs
from lp_bench.graph.history import History
from lp_bench.graph.retrieval import Offer, Retriever
from lp_bench.graph.views import ViewContext
from lp_bench.graph.views.direction import levels, two_step_paths
from lp_bench.graph.views.time import activity, contacts, decayed_neighbours, decayed_similar_nodes
from lp_bench.sampling import Training
from lp_bench.sampling.examples import training_folds

NODES = 12
ROWS = 60
PAIRS = Pairs(torch.cartesian_prod(torch.arange(NODES), torch.arange(NODES)).T, NODES)
seeds = st.integers(0, 999)


def log_graph(seed, directed=True, repeats=False, nodes=NODES, rows=ROWS):
    rng = np.random.default_rng(seed)
    sources = rng.integers(nodes, size=rows)
    targets = (sources + rng.integers(1, nodes, size=rows)) % nodes
    history = History.of(torch.tensor(np.stack([sources, targets])), None, torch.arange(rows))
    graph = Graph.of(nodes, history.pairs, directed=directed).with_history(history)
    return replace(graph, repeats=repeats)


def decayed_rows(graph, lifetime):
    """[N, N] the decayed count of the rows from u to v, and the weight of the latest one."""
    total = torch.zeros(NODES, NODES)
    latest = torch.zeros(NODES, NODES)
    for row, (u, v) in enumerate(graph.history.pairs.T.tolist()):
        latest[u, v] = math.exp(-(ROWS - 1 - row) / ROWS / lifetime)
        total[u, v] += latest[u, v]
    return total, latest


def as_counts(column):
    return column.expm1().view(NODES, NODES) / 100


@given(seeds)
def test_two_step_paths_equal_matrix_products(seed):
    graph = log_graph(seed)
    out = graph.out_adjacency.to_dense()
    found = two_step_paths(ViewContext(graph), PAIRS)
    products = {"forward": (out, out), "backward": (out.T, out.T)}
    products |= {"shared_target": (out, out.T), "shared_source": (out.T, out)}
    for name, (first, second) in products.items():
        assert_close(found[name].expm1().view(NODES, NODES), first @ second)
        allocated = first / graph.degrees.clamp(min=1) @ second
        assert_close(as_counts(found[f"{name}_allocated"]), allocated)


@given(seeds)
def test_levels_solve_the_equations_of_springrank(seed):
    graph = log_graph(seed, rows=30)
    out = graph.out_adjacency.to_dense()
    springs = torch.diag(out.sum(0) + out.sum(1) + 0.2) - out - out.T
    level = torch.linalg.solve(springs, out.sum(0) - out.sum(1))
    climb = levels(ViewContext(graph), PAIRS)["climb"].view(NODES, NODES)
    assert_close(climb, level - level.unsqueeze(1), atol=0.1, rtol=0.1)


@given(seeds)
def test_activity_and_contacts_are_decayed_counts_of_rows(seed):
    graph = log_graph(seed, repeats=True)
    total, _ = decayed_rows(graph, 0.3)
    of_nodes = activity(ViewContext(graph), PAIRS, lifetimes=[0.3])
    assert_close(as_counts(of_nodes["first_source_0.3"])[:, 0], total.sum(1))
    assert_close(as_counts(of_nodes["second_target_0.3"])[0], total.sum(0))
    of_pairs = contacts(ViewContext(graph), PAIRS, lifetimes=[0.3])
    assert_close(as_counts(of_pairs["own_0.3"]), total)
    assert_close(as_counts(of_pairs["reverse_0.3"]), total.T)


@given(seeds, st.booleans())
def test_decayed_walks_equal_products_of_decayed_matrices(seed, directed):
    graph = log_graph(seed, directed)
    _, latest = decayed_rows(graph, 0.3)
    decayed = torch.maximum(latest, latest.T)
    degrees = graph.degrees.clamp(min=1)
    two = decayed_neighbours(ViewContext(graph), PAIRS, lifetimes=[0.3])["0.3"]
    assert_close(as_counts(two) / 10, decayed / degrees @ decayed)
    rows = graph.adjacency.to_dense() / degrees[:, None].sqrt()
    cosines = (rows @ rows.T).fill_diagonal_(0)
    three = decayed_similar_nodes(ViewContext(graph), PAIRS, lifetimes=[0.3])["first_0.3"]
    assert_close(as_counts(three), cosines @ decayed)


@given(seeds, st.booleans())
def test_with_times_a_fold_seeks_only_links_that_came_after_its_graph(seed, repeats):
    graph = log_graph(seed, repeats=repeats, nodes=20, rows=200)
    rows = [tuple(pair) for pair in graph.history.pairs.T.tolist()]
    folds = list(training_folds(Training(graph), 10))
    assert len(folds) > 3
    for fold in folds:
        cut = len(fold.graph.history)
        assert {tuple(edge) for edge in fold.graph.edges.T.tolist()} == set(rows[:cut])
        hidden = {tuple(edge) for edge in fold.hidden.edges.T.tolist()}
        assert hidden <= set(rows[cut:])
        assert repeats or not hidden & set(rows[:cut])


@pytest.mark.parametrize("repeats", [False, True])
def test_a_shortlist_has_those_who_link_to_the_source_and_with_repeats_its_own_targets(repeats):
    graph = log_graph(0, repeats=repeats, nodes=3000, rows=9000)
    sources = graph.present_nodes[:200]
    listed = Retriever(graph).shortlists(sources, Offer.of(graph), length=40)
    for source, row in zip(sources.tolist(), listed.tolist(), strict=True):
        own = set(graph.edges[1, graph.edges[0] == source].tolist())
        senders = set(graph.edges[0, graph.edges[1] == source].tolist())
        assert senders - own <= set(row)
        assert own & set(row) == (own if repeats else set())


def test_the_ranker_learns_that_messages_are_answered():
    """Only direction and time together tell who will write next: whoever was just written to."""
    rng = np.random.default_rng(0)
    first = rng.integers(300, size=(2, 1500))
    sent = np.arange(1500)
    answered = sent + rng.integers(1, 300, size=1500)
    log = pd.DataFrame(np.concatenate([first, first[::-1]], axis=1).T, columns=["source", "target"])
    log["time"] = np.concatenate([sent, answered])
    result = lp_bench.train(dataset=log, dataset__directed=True)
    recall = result.summary["test"]["recall@20"]["mean"]
    # A quarter of the test's rows answer a message from before the cut. The rest are chance.
    assert recall > 0.25 > 0.15 > result.beside["recent"]["summary"]["test"]["recall@20"]["mean"]
    assert result.counts["directed"]


def test_the_direction_metric_rewards_a_model_that_tells_the_ways_apart():
    ends = np.sort(np.random.default_rng(0).integers(150, size=(1200, 2)), axis=1)
    settings = {"dataset__directed": True, "beside": []}
    ranker = lp_bench.train("ranker", ends, **settings)
    assert ranker.summary["test"]["direction"]["mean"] > 0.85 and not ranker.warnings
    symmetric = lp_bench.train("simrank", ends, **settings)
    assert symmetric.summary["test"]["direction"]["mean"] == pytest.approx(0.5, abs=0.1)
    assert "same score" in symmetric.warnings[-1]
