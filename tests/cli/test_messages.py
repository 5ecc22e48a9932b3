"""What the command line shows, for good input and for bad."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from graphs import MODELS


def test_a_job_prints_and_records_each_seed(cli):
    shown = cli(
        "model=sgcn",
        "dataset=cora",
        "runs=2",
        "seed=3",
        "trainer.max_epochs=20",
        "hydra.run.dir=a (1)",
    )
    assert (
        "2,708 nodes" in shown
        and "1,055 target edges" in shown
        and "±" in shown
        and "a (1)" in shown
    )
    result = json.loads(Path("a (1)/result.json").read_text())
    assert (result["dataset"], result["split"], result["model"]) == ("cora", "random", "sgcn")
    assert result["counts"] == {"nodes": 2708, "edges": 5278, "directed": False, "bipartite": False}
    assert [(run["seed"], run["epochs"]) for run in result["runs"]] == [(3, 20), (4, 20)]
    aucs = [run["test"]["auc"] for run in result["runs"]]
    assert result["summary"]["test"]["auc"] == {
        "mean": statistics.fmean(aucs),
        "std": statistics.stdev(aucs),
    }
    assert result["runs"][0]["split_hash"] != result["runs"][1]["split_hash"]
    assert sorted(os.listdir("a (1)")) == ["graph.safetensors", "result.json", "seed_3", "seed_4"]


def test_help_and_a_typo_do_not_import_torch():
    code = "import sys; sys.modules['torch'] = None; from lp_bench.cli.main import main; main()"
    shown, typo = (
        subprocess.run([sys.executable, "-c", code, word], capture_output=True, text=True)
        for word in ("--help", "model=sgcnn")
    )
    assert all(name in shown.stdout for name in [*MODELS, "pubmed", "cold_start", "predict"])
    assert typo.returncode == 1 and typo.stderr.startswith(
        "Error: Unknown model 'sgcnn'. Did you mean sgcn?"
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dataset=nowhere", "Unknown dataset"),
        ("dataset=edges.csv", "write dataset.edges=edges.csv"),
        ("dataset=my/edges", "write dataset.edges=my/edges"),
        ("lrr=1", "Unknown setting 'lrr'. Did you mean lr?"),
        ("+model.layer=3", "Unknown setting 'model.layer'. Did you mean model.layers?"),
        ("model.hiden=3", "Did you mean model.hidden?"),
        ("+colour=red", "Unknown setting 'colour'"),
        ("+dataset.oriented=true", "Unknown setting 'dataset.oriented'"),
        ("+split.folds=3", "Unknown setting 'split.folds'"),
        ("+logger.project=x", "Unknown setting 'logger.project'"),
        ("model=ra +model.lr=0.1", "Unknown setting 'model.lr'"),
        ("model=utgcn +model.patience=3", "Unknown setting 'model.patience'"),
        ("model=mf +model.input_dropout=0.5", "reads none"),
        ("model=gcn +model.options.heads=2", "is for PyG's convolutions"),
        ("model=ncn +model.dropout.output=0.1", "Unknown setting in model.dropout"),
        ("model=ncn model.dropout.tail=0.1", "only after untrained steps"),
        ("model=sncnc model.layer=sage", "untrained steps replace"),
        ("dataset.sample_seed=3", "only with dataset.sample"),
        ("split.valid_edges_at_test=3", "true or false"),
        ("plugin=nowhere", "Cannot import plugin=nowhere"),
        ("trainer.accelerator=mps", "do not run on 'mps'"),
        ("lr=0", "lr=0 is not possible"),
        ("lr=fast", "lr=fast is not possible"),
        ("lr=0.1,0.2", "add -m"),
        ("layers=1.5", "whole number"),
        ("hidden=-3", "whole number from 1"),
        ("runs=0", "runs=0"),
        ("normalize=l3", "Unknown normalize"),
        ("metrics=[hits@0]", "Unknown metric"),
        ("split.valid=0.6 split.test=0.5", "no training edges"),
        ("split.valid=0.0001", "too small to split"),
        ("split=ogb", "official split"),
        ("split=temporal", "dataset.time"),
        ("split=heart folds=3", "needs split=random"),
        ("split=production model=mf", "cannot score the new nodes"),
        ("split=cold_start model=node2vec", "cannot score the new nodes"),
        ("split=cold_start dataset.features=null", "has no features"),
        ("trainer.max_epochs=0", "max_epochs"),
        ("trainer.accelerator=abacus", "trainer settings"),
        ("trainer.precision=bf16-true", "Unknown trainer.precision"),
        ("model=gcn model.layer=NoConv", "Unknown model.layer"),
        ("model=gin layers=4 lr=1e20", "diverged"),
        ("model=ncn model.dropout=0.3", "several rates"),
        ("+trainer.limit_train_batches=0", "no training step"),
        ("sgcn", "KEY=VALUE"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(cli, files, words, message):
    error = cli(*files, "model=sgcn", *words.split(), "hydra.run.dir=run", fails=True)
    assert message in error and "\n" not in error
    assert not list(Path("run").rglob("*.*"))


def test_a_mistyped_command_gets_the_nearest(cli):
    assert "Did you mean predict?" in cli("predcit", "run=run", fails=True)


@pytest.mark.parametrize(
    ("words", "plugin", "extra"),
    [
        ("search=tpe lr=0.1,0.2", "hydra_optuna_sweeper", "search"),
        ("-m hydra/launcher=joblib", "hydra_joblib_launcher", "sweep"),
        ("-m hydra/launcher=slurm", "hydra_submitit_launcher", "sweep"),
    ],
)
def test_a_missing_extra_is_named(words, plugin, extra):
    code = f"""
import pkgutil
walk = pkgutil.walk_packages  # Hydra finds its plugins with it.
pkgutil.walk_packages = lambda *a, **k: (m for m in walk(*a, **k) if "{plugin}" not in m.name)
from lp_bench.cli.main import main
main()
"""
    ended = subprocess.run(
        [sys.executable, "-c", code, *words.split()], capture_output=True, text=True
    )
    assert f"pip install 'lp-bench[{extra}]'" in ended.stderr
