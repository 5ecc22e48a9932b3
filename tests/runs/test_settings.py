"""From words and YAML files to a job."""

import numpy as np
import pandas as pd
import pytest
from graphs import MODELS, communities, settings_of
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

import lp_bench
from lp_bench.models import EmbeddingModel
from lp_bench.runs.building import target_of
from lp_bench.runs.settings.config import job_and_folder
from lp_bench.runs.settings.overrides import literal, protect_text
from lp_bench.signatures import setting_parameters


def test_settings_files_and_presets_apply_unless_overridden():
    def model(*words):
        return job_and_folder(["model=llp", "dataset=cora", *words])[0].config["model"]

    untuned = job_and_folder(["model=llp", "dataset=power"])[0].config["model"]
    assert model() != model("tuned=none") == untuned
    splits = ("random", "production", "cold_start")
    assert [model("preset=paper", f"split={split}")["rate"] for split in splits] == [1, 3, 3]
    assert model("preset=paper", "split=production", "model.rate=7")["rate"] == 7
    assert (model("model.dropout=0.7")["dropout"], model("lr=0.5")["lr"]) == (0.7, 0.5)
    assert job_and_folder(["model=sgcn", "dataset=dblp", "preset=paper"])[0].config["lr"] == 0.2


def test_the_command_line_beats_a_preset():
    words = ["model=gcn", "dataset=cora", "preset=paper"]
    rates = [job_and_folder([*words, *w])[0].config["lr"] for w in ([], ["lr=2"], ["model.lr=3"])]
    assert rates == [0.001, 2, 3]


def test_a_setting_that_only_other_models_read_is_named_as_ignored(cli, files):
    shown = cli(*files, "model=cn", "lr=0.1", "teacher=gcn", "negatives=corrupted")
    assert "cn has no setting lr: ignored" in shown
    assert "cn has no use for teacher or negatives here: ignored" in shown


@pytest.mark.parametrize("name", MODELS)
def test_a_default_stands_in_the_yaml_or_in_the_class_but_not_in_both(name):
    settings = settings_of(name)
    cls = target_of("model", settings)
    for_plugins = setting_parameters(EmbeddingModel)
    for key, parameter in setting_parameters(cls).items():
        inherited = parameter == for_plugins.get(key)
        if key in settings and not inherited:
            assert parameter.default in (parameter.empty, None), key


@given(st.text(st.sampled_from("ab\\'\"${}[],= "), max_size=8))
def test_any_text_survives_hydras_grammar(text):
    [override] = OverridesParser.create().parse_overrides([f"key={literal(text)}"])
    assert OmegaConf.create({"key": override.value()}).key == text


def test_filters_and_paths_reach_the_reader_as_typed():
    words = ["dataset.edges=a (1).csv", "dataset.where=[rating>=4,kind==a b]"]
    settings = job_and_folder([protect_text(word) for word in words])[0].dataset.settings
    assert (settings["edges"], settings["where"]) == ("a (1).csv", ["rating>=4", "kind==a b"])


def test_times_select_the_temporal_split_unless_a_split_is_named():
    edges = pd.DataFrame(communities().edges.T.numpy(), columns=["source", "target"])
    edges["timestamp"] = np.random.default_rng(0).permutation(len(edges)) + 10**9
    assert lp_bench.train("cn", edges, split__test=0.3).protocol["test"] == 0.3
    assert lp_bench.train("cn", edges).split == "temporal"
    assert lp_bench.train("cn", edges, split="random").split == "random"
    assert lp_bench.train("cn", edges, dataset__time=False).split == "random"
