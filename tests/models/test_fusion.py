import pytest
import torch
from graphs import all_pairs, as_pyg, communities, dense, model_for, random_graph
from torch.nn.functional import cosine_similarity
from torch.testing import assert_close

import lp_bench
from lp_bench.graph import Pairs
from lp_bench.graph.similarity.views import StructureViews, structure
from lp_bench.graph.stage import Arrivals
from lp_bench.models.fusion import Views


@pytest.fixture(autouse=True)
def short(monkeypatch):
    monkeypatch.setattr("lp_bench.models.fusion._LEAST_STEPS", 60)


@pytest.mark.parametrize("arrivals", [None, Arrivals(0.3, 0.0)])
def test_no_positive_is_in_the_graph_that_its_views_come_from(monkeypatch, arrivals):
    graph, calls, compute = communities(), [], Views.__call__
    monkeypatch.setattr(Views, "__call__", lambda v, p: calls.append((v, p)) or compute(v, p))
    model = model_for("fusion", graph)
    model.arrivals = arrivals
    model.prepare(graph)
    assert sum(int(graph.has_edges(pairs.index).sum()) for _, pairs in calls) == graph.num_edges
    for views, pairs in calls:
        assert views.content.graph is views.structure.graph
        assert not views.structure.graph.has_edges(pairs.index).any()
        assert ((views.structure.degrees == 0).sum() > 15) == bool(arrivals)


def test_walk_views_equal_matrix_powers(monkeypatch):
    monkeypatch.setattr(structure, "_PRUNED_MASS", 1e-4)
    graph = random_graph(15, 25, weighted=True)
    pairs, matrix = Pairs(all_pairs(graph), 15), dense(graph)
    scale = matrix.sum(1).clamp(min=1e-9).rsqrt()
    wanted = torch.stack(
        [(scale[:, None] * matrix * scale).matrix_power(k)[tuple(pairs.index)] for k in range(2, 9)]
    )
    assert_close(StructureViews(graph, 8)._exact_walks(pairs), wanted.float())
    assert_close(StructureViews(graph, 0)._pruned_walks(pairs), wanted.float(), atol=2e-3, rtol=0)


def test_feature_views_equal_dense_cosines():
    graph = communities(48)
    model, pairs = model_for("fusion", graph), Pairs(all_pairs(graph), 48)
    model.prepare(graph)
    content, x = model.encode(graph).content, torch.randn(48, 300)
    twice = content.smooth @ (content.smooth @ x)
    [found] = content._cosines(x, ((0, 2),), pairs)
    assert_close(found, cosine_similarity(x[pairs.u], twice[pairs.v]))


@pytest.mark.parametrize("length", [0, 16])
def test_explanations_add_up_and_leave_out_unused_views(monkeypatch, length):
    monkeypatch.setattr("lp_bench.models.fusion.walk_length", lambda _: length)
    graph = communities()
    model, pairs = (
        model_for("fusion", graph, without=["own_features"]),
        Pairs(all_pairs(graph)[:, :99], 120),
    )
    model.prepare(graph)
    views = model.encode(graph)
    shares = model.contributions(views, pairs, steps=200)
    typical = model.head(model.learned["typical"][None]).item()
    assert_close(sum(shares.values()), model.decode(views, pairs) - typical, atol=0.1, rtol=0.02)
    assert not shares["own_features"].any()


def test_it_is_the_default_for_a_users_graph_explains_and_teaches(cli):
    data = as_pyg(communities())
    assert lp_bench.train(dataset=data, out="run").model == "fusion"
    assert "features +" in cli("predict", "run=run", "nodes=[3]", "explain=true")
    student = lp_bench.train(
        "llp", data, teacher="fusion", split="cold_start", trainer={"max_epochs": 2}
    )
    assert student.beside["teacher"]["summary"]["test"]["auc"]["mean"] > 0.75
