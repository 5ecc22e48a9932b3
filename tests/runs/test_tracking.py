"""Weights & Biases, offline."""

from pathlib import Path
from unittest.mock import MagicMock

import pytest

from lp_bench.runs.output.result import Result


def results(folder):
    return {
        path.parent.name: Result.read(path.parent) for path in Path(folder).glob("*/result.json")
    }


def test_offline_wandb_jobs_stay_separate(cli, files, monkeypatch):
    import wandb

    runs, init = [], wandb.init

    def watched(**settings):
        run = init(**settings)
        finish, seen = run.finish, {"id": run.id, "group": run.group, "config": dict(run.config)}
        run.finish = lambda **how: (
            seen.update(how, summary=set(run.summary.keys())),
            finish(**how),
        )
        runs.append(seen)
        return run

    monkeypatch.setattr(wandb, "init", watched)
    try:
        cli(
            "-m",
            *files,
            "model=sgcn",
            "lr=0.01,-1,0.1",
            "++model.monitor=hits@10",
            "logger=wandb",
            "logger.mode=offline",
            "trainer.max_epochs=3",
            "hydra.sweep.dir=sweep",
            fails=True,
        )
    finally:
        wandb.teardown()
    assert len({run["id"] for run in runs}) == len(list(Path("sweep").rglob("*.wandb"))) == 3
    assert len({run["group"] for run in runs}) == 1
    assert [(run["config"]["model_settings"]["lr"], run["exit_code"]) for run in runs] == [
        (0.01, 0),
        (-1, 1),
        (0.1, 0),
    ]
    logged = runs[0]["summary"]
    assert {"final/test/hits_at_20", "valid/hits_at_10", "train/loss", "results"} <= logged
    assert not [name for name in (*logged, *runs[0]["config"]) if {"@", "."} & set(name)]
    assert runs[0]["config"]["model"] == "sgcn"


def test_the_dashboard_builds_without_a_server():
    from lp_bench.reports.dashboard import workspace

    spec = workspace("team", "project", "mrr")._to_model().model_dump_json()
    assert all(
        word in spec for word in ("Leaderboard", "final/test/mrr", "final/seconds", "hidden")
    )


@pytest.mark.parametrize("words", [[], ["logger.artifact=true"]])
def test_the_graph_is_uploaded_only_when_asked_for(cli, files, monkeypatch, words):
    import wandb

    uploaded = []
    monkeypatch.setattr(wandb.Artifact, "add_file", lambda _, path, *a, **k: uploaded.append(path))
    monkeypatch.setattr(wandb, "init", lambda **_: MagicMock(id="run"))
    cli(*files, "model=cn", "logger=wandb", *words)
    assert any(path.endswith("graph.safetensors") for path in uploaded) == bool(words)
    assert bool(uploaded) == bool(words)
