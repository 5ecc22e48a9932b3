"""`search=`."""

from collections import Counter
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from lp_bench.runs.output.result import Result


def results(folder):
    return {
        path.parent.name: Result.read(path.parent) for path in Path(folder).glob("*/result.json")
    }


@pytest.mark.parametrize("sampler", ["random", "tpe"])
def test_search_maximises_validation(cli, files, sampler):
    space = [
        "lr=tag(log,interval(0.001,0.1))",
        "hydra.sweeper.n_trials=3",
        "trainer.max_epochs=3",
        "beside=[]",
    ]
    cli(*files, "model=sgcn", f"search={sampler}", *space, "hydra.sweep.dir=sweep")
    scores = {result.config["lr"]: result.valid_score for result in results("sweep").values()}
    best = yaml.safe_load(Path("sweep/optimization_results.yaml").read_text())["best_params"]["lr"]
    assert len(scores) == 3 and scores[best] == max(scores.values())


SPACE = ["search=tpe", "lr=tag(log,interval(0.001,0.1))", "trainer.max_epochs=1", "beside=[]"]


def test_each_cell_gets_a_study_of_its_own_with_equal_trials(cli, files):
    cells = ["model=sgcn,gcn", "split=random,production", "hydra.sweeper.n_trials=2"]
    shown = cli("-m", *files, *SPACE, *cells, "hydra.sweep.dir=sweep")
    trials = Counter((result.model, result.split) for result in results("sweep").values())
    assert sorted(trials.values()) == [2, 2, 2, 2]
    assert len(list(Path("sweep").glob("*optimization_results.yaml"))) == 4
    assert shown.count("Sweep in") == 1


def test_trials_run_as_many_at_once_as_the_launcher_has_workers(cli, files, monkeypatch):
    batches = []

    def launch(launcher, job_overrides, initial_job_idx):
        batches.append(len(job_overrides))
        return [SimpleNamespace(return_value=0.5) for _ in job_overrides]

    monkeypatch.setattr(
        import_module("hydra_plugins.hydra_joblib_launcher._core"), "launch", launch
    )
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=3", "hydra.sweeper.n_trials=6"]
    cli(*files, "model=sgcn", *SPACE, *launcher)
    assert batches == [3, 3]


def test_the_task_itself_cannot_be_searched(cli, files):
    words = [*files, "model=sgcn", *SPACE, "split.test=interval(0.1,0.3)"]
    assert "changes the task" in cli(*words, fails=True)
