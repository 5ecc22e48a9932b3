"""Nothing stored is reused once the code that made it has changed."""

import importlib
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

from lp_bench.runs.output.result import Result
from lp_bench.storage import cache, code

MODEL = """
from lp_bench.models import EmbeddingModel
from lp_bench.nn.layers import Linear
from my_helper import activation

class Mine(EmbeddingModel):
    def __init__(self, shape, **settings):
        super().__init__(shape, **settings)
        self.{layer} = Linear(shape.width, self.hidden)

    def encode(self, graph):
        return activation(self.{layer}(self.inputs(graph)))
"""
QUICK = ["trainer.max_epochs=3", "--config-dir", "conf"]


@pytest.fixture
def write_plugin(monkeypatch):
    """Write the user's model and a module that it imports, as if before a new command."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/mine.yaml").write_text("_target_: my_model.Mine\nhidden: 8\n")

    def forget():
        for name in ("my_model", "my_helper"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    def write(activation="x", layer="linear"):
        Path("my_model.py").write_text(MODEL.format(layer=layer))
        Path("my_helper.py").write_text(f"def activation(x):\n    return {activation}\n")
        forget()

    yield write
    forget()


@pytest.mark.parametrize(
    "words", ["model=mine", "model=cn beside=[mine]", "model=llp teacher=mine"]
)
def test_a_sweep_runs_again_after_an_edit_to_a_plugin(cli, files, write_plugin, words):
    def is_reused():
        return "already done" in cli("-m", *files, *words.split(), "hydra.sweep.dir=sweep", *QUICK)

    write_plugin()
    assert [is_reused(), is_reused()] == [False, True]
    write_plugin(activation="x.tanh()")
    assert [is_reused(), is_reused()] == [False, True]


@pytest.mark.parametrize("edit", [{"activation": "x.sin() * 9"}, {"layer": "renamed"}])
def test_a_cached_baseline_is_trained_again_by_the_new_code(cli, files, write_plugin, edit):
    write_plugin()
    cli(*files, "model=cn", "beside=[mine]", *QUICK)
    write_plugin(**edit)
    cli(*files, "model=cn", "beside=[mine]", "hydra.run.dir=beside", *QUICK)
    cli(*files, "model=mine", "hydra.run.dir=alone", *QUICK)
    assert Result.read("beside").beside["mine"]["summary"] == Result.read("alone").summary


def test_predict_and_a_student_notice_that_a_plugin_has_changed(cli, files, write_plugin):
    predict = ["predict", "run=run", "plugin=my_model", "nodes=[0]"]
    write_plugin()
    cli(*files, "model=mine", "hydra.run.dir=run", *QUICK)
    assert "has changed" not in cli(*predict)
    write_plugin(activation="-x")
    assert "Warning: The code of my_model has changed" in cli(*predict)
    student = [*files, "model=llp", "teacher=./run", "plugin=my_model", *QUICK]
    assert "has changed" in cli(*student, fails=True)
    write_plugin(layer="renamed")
    assert "weights no longer fit" in cli(*predict, fails=True)


def test_a_report_never_pools_two_versions_of_a_plugin(cli, files, write_plugin):
    for seed, activation in enumerate(["x", "x.tanh()"]):
        write_plugin(activation)
        cli(*files, "model=mine", "beside=[]", f"seed={seed}", f"hydra.run.dir=runs/{seed}", *QUICK)
    cli("report", "runs=runs", "out=report")
    assert set(pd.read_csv("report/tables.csv")["seeds"]) == {1}


def test_an_edit_counts_only_once_the_module_is_reloaded(write_plugin):
    write_plugin()
    importlib.import_module("my_model")
    before = code.code_digest(["my_model.Mine"])
    Path("my_model.py").write_text(MODEL.format(layer="other"))
    assert code.code_digest(["my_model.Mine"]) == before
    importlib.reload(sys.modules["my_model"])
    assert code.code_digest(["my_model.Mine"]) != before


def test_our_own_digest_follows_the_code_that_computes(monkeypatch):
    shutil.copytree(code._PACKAGE, "package", ignore=shutil.ignore_patterns("*.npz", "*.pyc"))
    monkeypatch.setattr(code, "_PACKAGE", Path("package"))
    digests = [code.own_digest.__wrapped__()]
    for name in ("cli/usage.py", "data/splits/heart.py"):
        with Path("package", name).open("a") as file:
            file.write("changed = True\n")
        digests.append(code.own_digest.__wrapped__())
    assert digests[0] == digests[1] != digests[2]


def test_a_cache_entry_of_other_code_or_of_another_key_is_made_again(monkeypatch):
    def value_of(key, value):
        return cache.cached("test", key, lambda: ({"x": torch.tensor([value])}, {}))[0]["x"].item()

    assert [value_of("a", 1), value_of("b", 2), value_of("a", 3)] == [1, 2, 1]
    folder = cache.cache_folder() / "test"
    shutil.copy(folder / "b.safetensors", folder / "a.safetensors")
    assert value_of("a", 4) == 4
    monkeypatch.setattr(cache, "own_digest", lambda: "other code")
    assert value_of("a", 5) == 5
