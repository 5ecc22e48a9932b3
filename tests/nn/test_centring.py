"""`model.centre`, against a model that is given features from which the mean was subtracted."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch
from graphs import all_pairs, model_for, random_graph, settings_of
from onnxruntime import InferenceSession
from torch.testing import assert_close

from lp_bench.data.dataset import Dataset
from lp_bench.graph import Csr
from lp_bench.models.saving import pack, unpack
from lp_bench.nn.centring import LEAST_SHARE
from lp_bench.serving.export import write_export
from lp_bench.serving.predictor import Predictor

GRAPH = random_graph(20, 120, features=6)  # No node is isolated.
PAIRS = all_pairs(GRAPH)


def prepared(name, graph, **settings):
    model = model_for(name, graph, hidden=8, **settings)
    model.prepare(graph)
    return model


@pytest.mark.parametrize("as_stored", [torch.clone, Csr.from_dense], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", ["mlp", "teacher"])
def test_scores_and_gradients_are_those_on_centred_features(name, as_stored):
    graph = replace(GRAPH, features=as_stored(GRAPH.features))
    model = prepared(name, graph)
    rows = model.input_scale * torch.nn.functional.normalize(GRAPH.features)
    centred = replace(GRAPH, features=rows - rows.mean(0))
    plain = prepared(name, centred, centre=False, normalize="none", input_scale=1)
    plain.load_state_dict(model.state_dict(), strict=False)

    assert_close(model.score(graph, PAIRS), plain.score(centred, PAIRS))
    model.encode(graph).square().mean().backward()
    plain.encode(centred).square().mean().backward()
    for weight_name, weight in plain.named_parameters():
        assert_close(model.get_parameter(weight_name).grad, weight.grad)


@pytest.mark.parametrize("share", [0.9 * LEAST_SHARE, 1.1 * LEAST_SHARE])
def test_under_auto_the_share_of_the_mean_decides(share):
    signs = torch.tensor([1.0, -1.0]).repeat(10)
    rows = torch.stack([torch.full((20,), share**0.5), signs * (1 - share) ** 0.5], dim=1)
    graph = replace(GRAPH, features=rows)
    for centre in ("auto", True, False):
        is_centred = prepared("mlp", graph, centre=centre).encoder[0].centre is not None
        assert is_centred == (share > LEAST_SHARE if centre == "auto" else centre)


@pytest.mark.parametrize("name", ["mlp", "teacher"])
def test_a_saved_model_keeps_its_centre(name):
    model = prepared(name, GRAPH)
    settings = settings_of(name) | {"hidden": 8}
    del settings["_target_"]
    assert torch.equal(
        unpack(*pack(model, settings)).score(GRAPH, PAIRS), model.score(GRAPH, PAIRS)
    )


def test_the_export_has_the_centre():
    model = prepared("mlp", GRAPH)
    write_export(Predictor(model, Dataset(GRAPH)), Path())
    source, target = GRAPH.features[PAIRS].numpy()
    [scores] = InferenceSession("model.onnx").run(None, {"source": source, "target": target})
    assert scores == pytest.approx(model.score(GRAPH, PAIRS).numpy(), abs=1e-5)
