import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from directed_graphs import ordered_pairs, table_scores
from graphs import model_for, random_graph

from lp_bench import LPBenchError
from lp_bench.graph import Graph, History

NODES = 12
KINDS = {"undirected": {}, "directed": {"directed": True}, "bipartite": {"left": 5}}


def log(kind):
    """A graph with a history, and its rows (u, v, time). Times are tied, and too large for floats."""
    rng = np.random.default_rng(0)
    left = KINDS[kind].get("left")
    ends = [rng.integers(left or NODES - 1, size=80), rng.integers(left or 0, NODES - 1, size=80)]
    ends = torch.from_numpy(np.stack(ends))
    history = History.of(ends, None, torch.from_numpy(2**60 + rng.integers(30, size=80)))
    graph = Graph.of(NODES, ends, **KINDS[kind]).with_history(history)
    return graph, list(zip(*history.pairs.tolist(), history.times.tolist(), strict=True))


def age(time, rows):
    return sum(other > time for *_, other in rows) / len(rows)


def assert_scores(name, graph, definition):
    pairs = ordered_pairs(NODES)
    wanted = pytest.approx([definition(u, v) for u, v in pairs.T.tolist()], rel=1e-3, abs=1e-11)
    model = model_for(name, graph)
    assert model.score(graph, pairs).tolist() == wanted
    assert table_scores(model, graph, pairs).tolist() == wanted


@pytest.mark.parametrize("kind", KINDS)
def test_recent_multiplies_the_decayed_activity_of_both_ends(kind):
    graph, rows = log(kind)

    def activity(node, end):
        ends = slice(end, end + 1) if kind == "directed" else slice(2)
        return sum(math.exp(-age(row[2], rows) / 0.05) for row in rows if node in row[ends])

    assert_scores("recent", graph, lambda u, v: activity(u, 0) * activity(v, 1))


def test_an_idle_source_gets_the_list_of_every_other():
    graph, _ = log("directed")
    model = model_for("recent", graph)
    idle, active = model.against_all(model.encode(graph), torch.tensor([NODES - 1, 0]))
    assert torch.equal(idle.argsort(), active.argsort())


@pytest.mark.parametrize("kind", KINDS)
def test_last_contact_rises_with_the_pairs_latest_row(kind):
    graph, rows = log(kind)

    def latest(u, v):
        ways = [(u, v)] if kind == "directed" else [(u, v), (v, u)]
        return max((1 - age(row[2], rows) for row in rows if row[:2] in ways), default=0)

    assert_scores("last_contact", graph, latest)


@pytest.mark.parametrize("name", ["recent", "last_contact"])
def test_a_graph_without_times_is_refused_with_the_remedy(name):
    graph = random_graph()
    with pytest.raises(LPBenchError, match=r"dataset\.time=COLUMN"):
        model_for(name, graph).check_graph(graph)


def test_last_contact_is_refused_where_only_new_links_are_sought():
    graph, _ = log("directed")
    model = model_for("last_contact", graph)
    model.check_graph(replace(graph, repeats=True))
    with pytest.raises(LPBenchError, match=r"split\.repeats=true"):
        model.check_graph(graph)
