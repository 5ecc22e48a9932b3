"""Embeddings and ONNX files."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from directed_graphs import ordered_pairs, random_digraph
from graphs import model_for
from named_graph import EDGES, GRAPH, NODES, QUICK

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset
from lp_bench.serving.export import write_export
from lp_bench.serving.predictor import Predictor


def test_exported_embeddings_give_the_scores(cli):
    predictor = lp_bench.load(lp_bench.train("sgcn", EDGES, out="run", **QUICK))
    cli("export", "run=run", "out=export")
    z, names = (
        np.load("export/embeddings.npy"),
        json.loads(Path("export/export.json").read_text())["nodes"],
    )
    assert z[5] @ z[9] == pytest.approx(predictor.score([(names[5], names[9])])[0], rel=1e-4)
    Path("nodes.csv").write_text("mine")
    assert "not from an export" in cli("export", "run=run", "out=.", fails=True)
    Path("pairs.txt").write_text("typo n7 1\nn8 n9 0\nn10 n11 1\n".replace(" ", ","))
    assert "line 1" in cli("predict", "run=run", "pairs=pairs.txt", fails=True)
    Path("pairs.txt").write_text("n6 n7\nn8 n9\n")
    assert len(predictor.score("pairs.txt")) == 2
    assert "'=1+1" in Path("export/nodes.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "settings", [{"normalize": "none"}, {"normalize": "l2", "model__decoder": "dot"}]
)
def test_onnx_runs_without_torch_and_equals_it(cli, settings):
    predictor = lp_bench.load(
        lp_bench.train("mlp", EDGES, features=NODES, out="run", **QUICK, **settings)
    )
    cli("export", "run=run", "out=.")
    np.save("x.npy", predictor.graph.features.to_dense())
    code = """
import sys; sys.modules["torch"] = None
import numpy as np, onnxruntime
x = np.load("x.npy")
whole, encoder, decoder = (onnxruntime.InferenceSession(f"{n}.onnx") for n in ("model", "encoder", "decoder"))
[z] = encoder.run(None, {"features": x})
scores = [m.run(None, {"source": v[:1], "target": v})[0] for m, v in ((whole, x), (decoder, z))]
np.save("s.npy", scores)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    wanted = predictor.score([(predictor.names.all[0], name) for name in predictor.names.all])
    assert np.abs(np.load("s.npy") - wanted).max() < 1e-5
    assert [
        c["name"] for c in json.loads(Path("export.json").read_text())["features"]["columns"]
    ] == ["group", "size"]


def test_a_layer_that_the_exporter_does_not_know_is_refused():
    model = model_for("mlp", GRAPH)
    model.encoder.append(torch.nn.LayerNorm(model.hidden))
    with pytest.raises(LPBenchError, match="does not know the layer LayerNorm"):
        write_export(Predictor(model, Dataset(GRAPH)), Path("export"))
    assert not list(Path("export").iterdir())


@pytest.mark.parametrize("name", ["sgcn", "utgcn", "mf"])
def test_a_directed_model_exports_source_and_target_vectors(name):
    graph = random_digraph(features=4)
    undirected = graph.undirected
    write_export(Predictor(model_for(name, undirected), Dataset(undirected)), Path("export"))
    assert json.loads(Path("export/export.json").read_text())["format"] == 1

    model = model_for(name, graph)
    write_export(Predictor(model, Dataset(graph)), Path("export"))
    assert json.loads(Path("export/export.json").read_text())["format"] == 2
    assert not Path("export/embeddings.npy").exists()
    table = np.load("export/source_embeddings.npy") @ np.load("export/target_embeddings.npy").T
    pairs = ordered_pairs(30)
    wanted = model.score(graph, pairs).numpy()
    assert table[tuple(pairs)] == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("decoder", ["dot", "mlp"])
def test_onnx_tells_direction_as_the_model_does(decoder):
    from onnxruntime import InferenceSession

    graph = random_digraph(features=4)
    model = model_for("mlp", graph, decoder=decoder, hidden=16)
    write_export(Predictor(model, Dataset(graph)), Path())
    x = graph.features.numpy()
    pairs = ordered_pairs(30)
    u, v = pairs.numpy()
    wanted = pytest.approx(model.score(graph, pairs).numpy(), abs=1e-5)
    assert InferenceSession("model.onnx").run(None, {"source": x[u], "target": x[v]})[0] == wanted

    halves = ["source_embedding", "target_embedding"]
    sources, targets = InferenceSession("encoder.onnx").run(halves, {"features": x})
    assert sources == pytest.approx(np.load("source_embeddings.npy"), abs=1e-5)
    ends = {"source": sources[u], "target": targets[v]}
    assert InferenceSession("decoder.onnx").run(None, ends)[0] == wanted
