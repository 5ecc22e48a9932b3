"""A run folder belongs to one job, and keeps what is not that job's."""

import os
import shutil
from pathlib import Path

import pytest
from graphs import as_pyg, communities

import lp_bench
from lp_bench import LPBenchError
from lp_bench.runs import seeds


def test_a_run_replaces_its_own_files_only(cli, files):
    mine = [Path("run/seed_0/notes.txt"), Path("run/seed_2024_nodes.csv")]
    mine[0].parent.mkdir(parents=True)
    for path in mine:
        path.write_text("mine")
    cli(*files, "model=cn", "runs=2", "save=[split]", "hydra.run.dir=run")
    cli(*files, "model=cn", "hydra.run.dir=run")
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert sorted(os.listdir("run/seed_0")) == ["model.safetensors", "notes.txt"]
    assert not Path("run/seed_1").exists()


def test_a_read_only_folder_keeps_its_result(cli, files, monkeypatch):
    cli(*files, "model=cn", "runs=2", "hydra.run.dir=run")
    monkeypatch.setattr(os, "access", lambda path, *_, **__: Path(path).name != "seed_1")
    assert "seed_1" in cli(*files, "model=ra", "hydra.run.dir=run", fails=True)
    assert lp_bench.load("run").model.weighting == "cn"


def test_a_second_job_in_the_same_folder_is_refused_at_once(cli, files, monkeypatch):
    words = [*files, "model=cn", "hydra.run.dir=run"]
    save_model = seeds.save_model
    refusals = []

    def save_while_a_rival_starts(*arguments):
        monkeypatch.setattr(seeds, "save_model", save_model)
        with pytest.raises(LPBenchError) as refusal:
            lp_bench.train("cn", "edges.csv", out="run")
        refusals.append(str(refusal.value))
        save_model(*arguments)

    monkeypatch.setattr(seeds, "save_model", save_while_a_rival_starts)
    cli(*words)
    assert "Another job is running" in refusals[0]
    assert lp_bench.load("run").model.weighting == "cn"


@pytest.mark.parametrize(
    "name", ["graph.safetensors", "seed_0/model.safetensors", "result.json", "refit.safetensors"]
)
def test_a_file_of_another_run_is_refused_by_name(name):
    refit = name.startswith("refit")
    for seed, folder in enumerate(["run", "other"]):
        graph = as_pyg(communities(seed=seed))
        lp_bench.train("sgcn", graph, out=folder, refit=refit, beside=[], trainer={"max_epochs": 1})
    shutil.copy(Path("other", name), Path("run", name))
    with pytest.raises(LPBenchError, match="belongs to another run") as refusal:
        lp_bench.load("run")
    assert str(Path("run", name)) in str(refusal.value)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("fusion_bipartite/graph.safetensors", "graph.safetensors"),
        ("heuristic/graph.safetensors", "graph.safetensors"),
        ("trained/seed_0/model.safetensors", "seed_0/model.safetensors"),
        ("ncnc/graph.safetensors", "seed_0/model.safetensors"),
    ],
)
def test_a_foreign_file_in_a_run_of_the_first_release_is_refused(source, target):
    stored = Path(__file__).parents[1] / "fixtures/format_1/runs"
    shutil.copytree(stored / "pyg_layer", "run")
    shutil.copy(stored / source, Path("run", target))
    with pytest.raises(LPBenchError, match=Path(target).name):
        lp_bench.load("run")
