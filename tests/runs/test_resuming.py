"""An interrupted job loses nothing that it had finished."""

import os

import pandas as pd

from lp_bench.runs import seeds
from lp_bench.runs.output.result import Result
from lp_bench.runs.training import selection


def test_an_interrupted_job_resumes_to_the_same_result(cli, files, monkeypatch):
    words = [
        *files,
        "model=teacher",
        "hidden=8",
        "runs=2",
        "trainer.max_epochs=12",
        "model.batch_size=99",
    ]
    cli(*words, "hydra.run.dir=whole")
    cli(*files, "model=cn", "hydra.run.dir=run")
    monkeypatch.setattr(selection, "CHECKPOINT_SECONDS", -1)
    validate, calls = selection.Selection.validate, []

    def interrupted(self, *args):
        calls.append((self.seed, self.epochs))
        self.next_save = 0
        if len(calls) == 12 + 6:
            raise KeyboardInterrupt
        return validate(self, *args)

    monkeypatch.setattr(selection.Selection, "validate", interrupted)
    assert cli(*words, "hydra.run.dir=run", fails=True) == "130"
    assert Result.read("run").model == "cn"
    cli(*words, "hydra.run.dir=run")
    assert calls[18:] == [(1, epoch) for epoch in range(6, 13)]
    assert Result.read("run").summary == Result.read("whole").summary
    assert len(pd.read_csv("run/seed_1/curves.csv")) == 12
    assert sorted(os.listdir("run")) == sorted(os.listdir("whole"))


def test_a_full_disk_keeps_the_finished_seeds(cli, files, monkeypatch):
    save, calls = seeds.save_model, []

    def limited(path, *args):
        calls.append(path.parent.name)
        if len(calls) == 2:
            raise OSError(28, "No space left on device")
        save(path, *args)

    monkeypatch.setattr(seeds, "save_model", limited)
    words = [*files, "model=utgcn", "runs=2", "hydra.run.dir=run"]
    assert "No space left" in cli(*words, fails=True)
    cli(*words)
    assert calls == ["seed_0", "seed_1", "seed_1"]
