"""Lists on graphs above and below the size at which shortlists begin."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import pytest
import torch
from graphs import model_for, random_graph
from torch.testing import assert_close

from lp_bench.graph import Graph, Stage
from lp_bench.models.lists import evaluate_lists
from lp_bench.models.recommend import EXACT_PAIRS, Recommender
from lp_bench.runs.training import fitting
from lp_bench.runs.training.hardware import Hardware
from lp_bench.sampling import Training

SIZE = 4200
HARDWARE = Hardware.of(
    {"max_epochs": None, "accelerator": "cpu", "devices": 1, "precision": "32-true"}
)
MODELS = {
    "fusion": {"examples": 1500},
    "ranker": {"examples": 1500},
    "mlp": {"hidden": 16, "step_factor": 4, "epochs": 4},
}


@cache
def graph_and_hidden_links():
    """Nodes link within groups of 30, which their features tell too."""
    generator = torch.Generator().manual_seed(0)
    first = torch.randint(SIZE, (17_000,), generator=generator)
    second = first // 30 * 30 + torch.randint(30, first.shape, generator=generator)
    centres = torch.randn(SIZE // 30, 16, generator=generator).repeat_interleave(30, dim=0)
    features = centres + 0.3 * torch.randn(SIZE, 16, generator=generator)
    whole = Graph.of(SIZE, torch.stack([first, second]), features=features)
    hidden = torch.arange(whole.num_edges) % 100 == 0
    return whole.keep_edges(~hidden), whole.edges[:, hidden]


@cache
def recommender_for(name):
    graph, _ = graph_and_hidden_links()
    with HARDWARE.seeded(0):
        model = model_for(name, graph, **MODELS[name])
        fitting.refit(model, Training(graph), HARDWARE, epochs=4)
    return Recommender(model, graph)


@pytest.mark.parametrize("name", ["fusion", "ranker"])
def test_shortlists_hold_nearly_all_of_the_exact_lists(name):
    recommender, nodes = recommender_for(name), torch.arange(0, SIZE, 400)
    assert recommender.uses_shortlist()
    _, found = recommender.top_k(nodes, 10)
    _, wanted = recommender.top_k(nodes, 10, exact=True)
    assert (wanted[:, :, None] == found[:, None]).any(2).float().mean() > 0.9


@pytest.mark.parametrize("name", MODELS)
def test_a_list_depends_neither_on_who_else_is_asked_for_nor_on_the_thread(name, monkeypatch):
    shared = Recommender(recommender_for(name).model, recommender_for(name).graph)
    nodes = torch.arange(0, SIZE, 50)
    decoded = []
    decode = shared.model.decode
    monkeypatch.setattr(shared.model, "decode", lambda e, p: decoded.append(len(p)) or decode(e, p))
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda node: shared.top_k(node, 10), nodes[:4].split(1)))
    assert max(decoded) < SIZE / 10
    scores, targets = recommender_for(name).top_k(nodes, 10)
    assert_close(torch.cat([part[0] for part in alone]), scores[:4], atol=1e-4, rtol=1e-4)
    assert torch.equal(torch.cat([part[1] for part in alone]), targets[:4])


@pytest.mark.parametrize("name", MODELS)
def test_without_edges_the_vectors_alone_retrieve_the_links(name):
    graph, _ = graph_and_hidden_links()
    nodes = torch.arange(300)
    cold = graph.keep_edges((graph.edges >= len(nodes)).all(0))
    assert Recommender(recommender_for(name).model, cold).retrieval_recall(graph, nodes, 10) > 0.8


def test_the_recall_of_the_retriever_is_recorded():
    (graph, hidden), model = graph_and_hidden_links(), recommender_for("mlp").model
    strays = torch.stack([torch.arange(100), torch.arange(100) + 2000])
    positives = torch.cat([hidden[:, :100], strays], dim=1)
    quality = evaluate_lists(model, Stage(graph, positives, strays.roll(1)), graph, ["recall@20"])
    assert quality.shortlisted
    assert quality.retrieval_recall == pytest.approx(0.53, abs=0.05)


def test_the_graph_and_the_candidates_decide_whether_there_is_a_shortlist():
    model = recommender_for("mlp").model
    graph, _ = graph_and_hidden_links()
    small = graph.subgraph(torch.arange(SIZE) < EXACT_PAIRS**0.5)
    assert not Recommender(model, small).uses_shortlist()
    assert not Recommender(model, graph).uses_shortlist(torch.arange(SIZE) < 3900)
    assert not Recommender(model_for("ra", graph), graph).uses_shortlist()


@pytest.mark.parametrize("exact", [False, True])
def test_nodes_that_do_not_exist_yet_are_never_offered(exact):
    graph, _ = graph_and_hidden_links()
    present = torch.arange(SIZE) % 30 > 0
    graph = replace(graph.keep_edges(present[graph.edges].all(0)), present=present)
    _, targets = Recommender(recommender_for("ranker").model, graph).top_k(
        torch.arange(1, 4), 40, exact=exact
    )
    assert present[targets].all()


@pytest.mark.parametrize("left", [None, 500])
def test_hubs_isolated_nodes_and_nodes_linked_to_everything_get_what_is_left(left):
    others = torch.arange(left or 1, 1000)
    everything = torch.stack([torch.zeros_like(others), others])
    nearly_everything = torch.stack([torch.ones_like(others), others])[:, :-3]
    rest = random_graph(1000, 1500, left=left).edges
    rest = rest[:, (rest > 2).all(0)]
    graph = Graph.of(1000, torch.cat([everything, nearly_everything, rest], dim=1), left=left)
    model = model_for("ranker", graph, examples=200)
    fitting.refit(model, Training(graph), HARDWARE, epochs=1)
    recommender = Recommender(model, graph)
    scores, _ = recommender.top_k(torch.arange(3), 10)
    assert recommender.uses_shortlist()
    assert scores.isfinite().sum(1).tolist() == [0, 3, 10]
    assert not recommender.top_k(torch.tensor([0]), 10)[0].isfinite().any()
    assert recommender.top_k(torch.arange(0), 10)[0].shape == (0, 10)
