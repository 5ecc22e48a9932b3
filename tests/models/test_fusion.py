from dataclasses import replace

import pytest
import torch
from graphs import all_pairs, as_pyg, communities, model_for, random_graph
from torch.testing import assert_close

import lp_bench
from lp_bench import LPBenchError
from lp_bench.graph import Graph, Pairs
from lp_bench.graph.stage import Arrivals
from lp_bench.graph.views import node_view, registry, view
from lp_bench.graph.views.walks import affordable_steps
from lp_bench.metrics import Ranks
from lp_bench.models.saving import load_model, save_model
from lp_bench.runs.training import fitting
from lp_bench.runs.training.hardware import Hardware
from lp_bench.sampling import Training

QUICK = {"trainer": {"max_epochs": 3}, "beside": []}


def trained(graph, epochs=3, **settings):
    torch.manual_seed(0)
    model = model_for("fusion", graph, **settings)
    hardware = Hardware.of(
        {"max_epochs": None, "accelerator": "cpu", "devices": 1, "precision": "32-true"}
    )
    fitting.refit(model, Training(graph), hardware, epochs)
    return model


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_VIEWS", dict(registry._VIEWS))


@pytest.mark.parametrize("name", ["fusion", "ranker"])
@pytest.mark.parametrize("arrivals", [None, Arrivals(0.3, 0.0)])
def test_no_positive_is_in_the_graph_that_its_views_come_from(own_registry, name, arrivals):
    @view("leaks")
    def leak(context, pairs):
        isolated = (context.graph.degrees == 0).sum().expand(len(pairs))
        return {
            "visible": context.graph.has_edges(pairs.index),
            "link": graph.has_edges(pairs.index),
            "isolated": isolated,
        }

    graph = communities()
    model = model_for(name, graph, views=["leak"])
    model.prepare(graph)
    examples = model.make_examples(Training(graph, arrivals))
    visible, link, isolated = examples.views.T
    assert not visible.any()
    assert torch.equal(link, examples.labels)
    assert link.sum() >= graph.num_edges
    assert (isolated.mean() > 15) == bool(arrivals)


def test_accuracy_on_a_dense_graph_is_the_same_on_both_sides_of_the_size_limit():
    """Users of 8 kinds rate 40% of their own kind's items and 10% of the others."""
    torch.manual_seed(0)
    users, items = torch.arange(800), torch.arange(800)
    chance = torch.where(users[:, None] % 8 == items % 8, 0.4, 0.1)
    links = (torch.rand(800, 800) < chance).nonzero().T + torch.tensor([[0], [800]])
    hidden = torch.rand(links.shape[1]) < 0.02
    negatives = Graph.of(1600, links, left=800).non_edges.sample(2000)
    aucs = {}
    for size in (1600, 32_000):  # Nodes that do not exist yet take the graph past the limit.
        graph = replace(
            Graph.of(size, links[:, ~hidden], left=800), present=torch.arange(size) < 1600
        )
        model = trained(graph, examples=3000)
        ranks = Ranks(model.score(graph, links[:, hidden]), model.score(graph, negatives))
        aucs[affordable_steps(graph)] = ranks.metric("auc")
        assert bool(model.approximations(graph)) == (size > 1600)
    assert aucs[16] > 0.6
    assert aucs[0] == pytest.approx(aucs[16], abs=0.02)


@pytest.mark.parametrize("name", ["fusion", "ranker"])
def test_explanations_add_up_and_leave_out_unused_views(name):
    graph = communities()
    model = model_for(name, graph, without=["common_neighbours"], examples=100)
    model.prepare(graph)
    model.sampler(Training(graph))
    pairs, context = Pairs(all_pairs(graph)[:, :99], 120), model.encode(graph)
    shares = model.contributions(context, pairs, steps=200)
    typical = model.head(model.statistics["typical"][None]).item()
    assert_close(sum(shares.values()), model.decode(context, pairs) - typical, atol=5e-3, rtol=0.02)
    assert not shares["common_neighbours"].any()
    assert shares["degrees"].any()


def test_it_explains_and_teaches(cli):
    data = as_pyg(communities())
    lp_bench.train("fusion", data, out="run", **QUICK)
    assert "features +" in cli("predict", "run=run", "nodes=[3]", "explain=true")
    student = lp_bench.train(
        "llp", data, teacher="fusion", split="cold_start", model__step_factor=1, **QUICK
    )
    assert student.beside["fusion"]["summary"]["test"]["auc"]["mean"] > 0.75


def test_a_saved_model_scores_alike_when_its_views_gain_columns_and_new_defaults(
    own_registry, tmp_path
):
    @view("mine")
    def degree_gap(context, pairs, *, power=1.0):
        u, v = context.graph.degrees[pairs.index] ** power
        return {"gap": v - u, "sum": u + v}

    graph = random_graph(60, 200)
    settings = {"hidden": 8, "examples": 60, "without": [], "first_end": "side"}
    model = trained(graph, extra_views=["degree_gap"], **settings)
    save_model(tmp_path / "model", model, settings)
    before = model.score(graph, all_pairs(graph))

    @view("mine")
    def degree_gap(context, pairs, *, power=2.0):  # noqa: F811
        u, v = context.graph.degrees[pairs.index] ** power
        return {"product": u * v, "sum": u + v, "gap": v - u}

    assert torch.equal(load_model(tmp_path / "model").score(graph, all_pairs(graph)), before)

    del registry._VIEWS["degree_gap"]
    with pytest.raises(LPBenchError, match=r"plugin=MODULE.*Unknown view 'degree_gap'"):
        load_model(tmp_path / "model")


def test_a_view_from_outside_the_package_is_used_and_explained(
    own_registry, cli, tmp_path, monkeypatch
):
    (tmp_path / "own_views.py").write_text(
        "from lp_bench.graph.views import view\n"
        "@view('parity')\n"
        "def same_group(context, pairs, *, groups=2):\n"
        "    return pairs.u % groups == pairs.v % groups\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    model = {"views": ["degree"], "extra_views": [{"name": "same_group", "groups": 6}]}
    words = ["model.views=[degree]", "model.extra_views=[{name:same_group,groups:6}]"]
    with (tmp_path / "edges.csv").open("w") as file:
        file.write("source,target\n")
        file.writelines(f"{u},{v}\n" for u, v in communities().edges.T.tolist())
    cli("model=fusion", "dataset.edges=edges.csv", "plugin=own_views", *words, "hydra.run.dir=run")
    saved = lp_bench.load("run").model.saved_settings()["views"]
    assert saved[1] == model["extra_views"][0] | {"columns": ["value"]}
    assert "parity +" in cli("predict", "run=run", "nodes=[3]", "explain=true", "plugin=own_views")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"extra_views": ["degre"]}, "Did you mean degree"),
        ({"extra_views": "degree"}, r"must be a list"),
        ({"extra_views": [{"name": "walks", "keep": 3}]}, "Did you mean kept"),
        ({"extra_views": [{"kept": 3}]}, "has no name"),
        ({"extra_views": ["feature_cosine"]}, "needs its setting form"),
        ({"extra_views": [{"name": "walks", "kept": 0}]}, "whole number"),
        ({"extra_views": ["too_short"]}, "one number a pair"),
        ({"extra_views": ["undefined"]}, r"undefined\.first is NaN"),
        ({"without": ["walk"]}, "Did you mean walks"),
        ({"views": ["degree"], "without": ["degrees"]}, "No view is left"),
    ],
)
def test_a_wrong_view_is_refused_with_its_cause(own_registry, settings, message):
    @view("mine")
    def too_short(context, pairs):
        return torch.zeros(1)

    @node_view("mine")
    def undefined(context):
        return torch.full((context.graph.num_nodes,), torch.nan)

    with pytest.raises(LPBenchError, match=message):
        trained(random_graph(), **settings)
