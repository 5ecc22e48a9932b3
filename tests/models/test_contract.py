"""What every model in conf/model/ must do. It runs on CUDA too, where there is a GPU."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from directed_graphs import groups_in_a_circle, ordered_pairs
from graphs import MODELS, all_pairs, as_pyg, communities, model_for, random_graph, settings_of
from torch.testing import assert_close

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import (
    ColdStartSplit,
    HeartSplit,
    ProductionSplit,
    RandomSplit,
    TemporalSplit,
)
from lp_bench.graph import Graph, Stage
from lp_bench.models import MLP
from lp_bench.models.protocols import NeedsTeacher
from lp_bench.models.recommend import Recommender
from lp_bench.models.sampled import SAMPLED_FORMS
from lp_bench.models.saving import pack, unpack
from lp_bench.runs.training import fitting
from lp_bench.runs.training.evaluation import evaluate
from lp_bench.runs.training.hardware import Hardware
from lp_bench.sampling import Training

TRAINER = {"max_epochs": 2, "accelerator": "auto", "devices": 1, "precision": "32-true"}
HARDWARE = Hardware.of(TRAINER)
NEED_TIMES = ("recent", "last_contact")
NEED_NO_TIMES = [name for name in MODELS if name not in NEED_TIMES]
#: Settings that keep the models of a pair's structure quick.
STRUCTURAL = {
    "seal": {"hops": 1, "layers": 2, "pooled_nodes": 10, "batch_size": 64},
    "buddy": {"permutations": 16},
    "neognn": {},
    "nbfnet": {"layers": 2, "batch_size": 128},
    "peg": {"dimensions": 6, "folds": 3},
}
SYMMETRIC = ("ncn", "ncnc", "sncnc", "node2vec", "simrank", *STRUCTURAL)


def small_settings(name):
    small = {"hidden": 8, "examples": 50, "walks": 2, "width": 16}
    if "block" in settings_of(name) or "inner_product_start" in settings_of(name):
        small["step_factor"] = 0.1
    small |= STRUCTURAL.get(name, {})
    return {key: value for key, value in small.items() if key in settings_of(name)}


def fitted(name, split, hardware=HARDWARE, **settings):
    settings = small_settings(name) | settings
    with hardware.seeded(split.seed):
        model = model_for(name, split.stages.train, **settings)
        if isinstance(model, NeedsTeacher):
            model.learn_from(model_for("sgcn", split.stages.train))
        fitting.fit(model, Training(split.stages.train, split.arrivals), split, hardware)
    return model


@pytest.mark.parametrize("name", NEED_NO_TIMES)
def test_trains_saves_loads_and_recommends(name):
    graph, settings = communities(), settings_of(name)
    small = {"hidden": 32, "patience": 99, "lr": 0.01} if "patience" in settings else {}
    epochs = 60
    has_many_steps = "output_layers" in settings or "views" in settings or name in STRUCTURAL
    if has_many_steps:
        epochs = 8
    if "step_factor" in settings:
        small |= {"hidden": 32, "model.step_factor": 0.1}
    small |= {f"model.{key}": value for key, value in STRUCTURAL.get(name, {}).items()}
    result = lp_bench.train(
        name,
        as_pyg(graph),
        out="run",
        beside=[],
        metrics=["auc"],
        teacher="sgcn",
        trainer={"max_epochs": epochs},
        **small,
    )
    [run] = result["runs"]
    if name != "popularity":  # The degrees of this graph are all alike.
        assert run["test"]["auc"] > 0.65

    model, split = lp_bench.load_model(result.model_path), RandomSplit(Dataset(graph))
    assert run["split_hash"] == split.hash
    test = split.stages.test
    assert evaluate(test, model.score_stage(test), ["auc"])["auc"] == pytest.approx(
        run["test"]["auc"], abs=2e-3
    )

    pairs = all_pairs(graph)[:, :600]
    scores, tolerance = model.score(graph, pairs), {"atol": 1e-4, "rtol": 1e-4}
    assert torch.equal(scores, model.score(graph, pairs.flip(0)))
    assert_close(model.score(graph, pairs[:, 130:131]), scores[130:131], **tolerance)
    assert_close(model.score(graph, pairs[:, ::7]), scores[::7], **tolerance)

    top = lp_bench.load("run").top_k(["0", "1"], k=5)
    for node in (0, 1):
        others = torch.stack([torch.full((120,), node), torch.arange(120)])
        others = others[:, ~graph.has_edges(others) & (others[1] != node)]
        brute = dict(
            zip(map(str, others[1].tolist()), model.score(graph, others).tolist(), strict=True)
        )
        own = top[top["source"] == str(node)]
        assert list(own["score"]) == pytest.approx(
            sorted(brute.values())[:-6:-1], abs=1e-4, rel=1e-4
        )
        assert list(own["score"]) == pytest.approx(
            [brute[t] for t in own["target"]], abs=1e-4, rel=1e-4
        )


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA's sums are not repeatable to the bit")
@pytest.mark.parametrize("name", NEED_NO_TIMES)
def test_the_seed_decides_the_weights_and_test_edges_do_not(name):
    first, second = (RandomSplit(Dataset(communities(48))) for _ in range(2))
    valid, test, _ = second.stages
    second.stages = second.stages._replace(test=Stage(valid.graph, test.negatives, test.positives))
    second.dataset = None
    scores = [fitted(name, split).score_stage(valid) for split in (first, second)]
    assert torch.equal(*scores)


@pytest.mark.parametrize("name", NEED_NO_TIMES)
def test_runs_on_every_kind_of_graph_or_refuses(name):
    graph = communities(60)
    splits = {
        "no features": RandomSplit(Dataset(random_graph(weighted=True))),
        "bipartite": RandomSplit(Dataset(random_graph(40, 90, features=4, left=15))),
        "heart": HeartSplit(Dataset(graph), negatives=6),
        "production": ProductionSplit(Dataset(graph), new=0.3),
        "cold start": ColdStartSplit(Dataset(replace(graph, features=None)), new=0.3),
    }
    graph_free = isinstance(model_for(name, graph), MLP)
    for kind, split in splits.items():
        featureless = split.stages.train.features is None
        if (graph_free and featureless) or (kind == "bipartite" and name in ("jaccard", "simrank")):
            with pytest.raises(LPBenchError):
                fitted(name, split)
            continue
        if split.arrivals and model_for(name, split.stages.train).why_not_new_nodes():
            assert featureless or name in ("mf", "node2vec")
            continue
        [scores] = fitting.predict(fitted(name, split), [split.stages.test], HARDWARE)
        assert scores.shape == split.stages.test.pairs.shape[1:]
        assert scores.isfinite().all()


@pytest.mark.parametrize("directed", [False, True], ids=["undirected", "directed"])
@pytest.mark.parametrize("name", MODELS)
def test_on_a_log_it_saves_lists_and_says_whether_it_tells_direction(name, directed):
    split = TemporalSplit(groups_in_a_circle(directed=directed))
    trained = fitted(name, split)
    settings = settings_of(name) | small_settings(name)
    del settings["_target_"]
    model = unpack(*pack(trained, settings))
    graph = split.stages.test.graph
    pairs = ordered_pairs(graph.num_nodes)[:, :118]  # Those of the sources 0 and 1.
    scores = model.score(graph, pairs)
    tolerance = {"atol": 1e-4, "rtol": 1e-4}
    assert_close(trained.score(graph, pairs).cpu(), scores, **tolerance)
    assert_close(model.score(graph, pairs[:, ::7]), scores[::7], **tolerance)

    is_symmetric = torch.equal(scores, model.score(graph, pairs.flip(0)))
    assert is_symmetric != (directed and model.tells_direction)
    if "views" not in settings and name != "heuristic":  # What these use decides it.
        assert model.tells_direction == (directed and name not in SYMMETRIC)

    # A link that exists only the other way round may be offered.
    offered = scores.masked_fill(graph.has_edges(pairs), -torch.inf).view(2, -1)
    best, targets = Recommender(model, graph).top_k(torch.arange(2), k=5, exact=True)
    assert_close(best, offered.topk(5).values, **tolerance)
    listed = torch.stack([torch.arange(2).repeat_interleave(5), targets.flatten()])
    assert_close(model.score(graph, listed), best.flatten(), **tolerance)


@pytest.mark.parametrize("name", STRUCTURAL)
def test_a_structural_model_trains_on_a_single_edge_and_scores_without_any(name):
    graph = Graph.of(4, torch.tensor([[0], [1]]))
    settings = {"loss": "pairwise", "negatives_per_positive": 2, "step_factor": 3, "epochs": 1}
    model = model_for(name, graph, **small_settings(name), **settings).train()
    model.prepare(graph)
    losses = [model.loss(batch) for batch in model.sampler(Training(graph))]
    assert len(losses) == 3
    assert torch.stack(losses).isfinite().all()
    no_edges = graph.with_edges(graph.edges[:, :0])
    assert model.eval().score(no_edges, torch.tensor([[0, 2], [1, 2]])).isfinite().all()


def test_a_new_process_knows_the_class_of_every_saved_model():
    code = "from lp_bench.models.saving import LinkPredictor; print(*LinkPredictor.subclasses)"
    known = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    classes = {settings_of(name)["_target_"].rpartition(".")[2] for name in MODELS}
    classes |= {cls.__name__ for cls in SAMPLED_FORMS.values()}
    assert classes <= set(known)


@pytest.mark.parametrize("precision", ["bf16-mixed", "64-true"])
@pytest.mark.parametrize(
    "name", ["gcn", "gat", "sgcn", "utgcn", "llp", "student", "sncnc", "fusion", "ra", *STRUCTURAL]
)
def test_other_precisions(name, precision):
    split = RandomSplit(Dataset(communities(48)))
    hardware = Hardware.of(TRAINER | {"precision": precision})
    [scores] = fitting.predict(fitted(name, split, hardware), [split.stages.test], hardware)
    assert scores.isfinite().all()
    assert scores.std() > 0


@pytest.mark.parametrize("name", ["sgcn", "gcn", "utgcn", "fusion"])
def test_a_random_graph_scores_near_chance(name):
    graph = random_graph(500, 4000, features=20, density=0.3)
    result = lp_bench.train(name, as_pyg(graph), beside=[], patience=20)
    assert result.summary["test"]["auc"]["mean"] == pytest.approx(0.5, abs=0.045)


@pytest.mark.parametrize("layer", ["TransformerConv", "GraphConv"])
def test_any_pyg_layer_with_either_decoder(layer):
    split = RandomSplit(Dataset(communities()))
    model = fitted("gcn", split, layer=layer, decoder="mlp", layers=2)
    assert type(model.layers[1].conv).__name__ == layer
    assert model.score_stage(split.stages.test).isfinite().all()
