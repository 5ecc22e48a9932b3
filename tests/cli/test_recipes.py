"""The papers' experiments."""

from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from lp_bench.runs.output.result import Result
from lp_bench.runs.settings.composing import CONF, composed
from lp_bench.runs.settings.config import job_and_folder


def results(folder):
    return {
        path.parent.name: Result.read(path.parent) for path in Path(folder).glob("*/result.json")
    }


@pytest.mark.parametrize("name", sorted(path.stem for path in (CONF / "experiment").glob("*.yaml")))
def test_every_recipe_composes(name):
    with composed([f"experiment={name}"]) as config:
        params = config.hydra.sweeper.params
    grid = {
        o.key_or_group: list(o.sweep_string_iterator())
        if o.is_sweep_override()
        else [o.get_value_element_as_str()]
        for o in OverridesParser.create().parse_overrides([f"{k}={v}" for k, v in params.items()])
    }
    for group in ("dataset", "model"):
        assert all((CONF / group / f"{choice}.yaml").exists() for choice in grid[group])
    job, _ = job_and_folder(
        [f"experiment={name}", *(f"{key}={values[-1]}" for key, values in grid.items())]
    )
    assert job.names["model"] == grid["model"][-1]


def test_cut_down_recipes_run(cli):
    small = ["dataset=cora", "trainer.max_epochs=2", "runs=1", "hydra.sweep.dir=sweep"]
    cli("experiment=grid", "model=sgcn", "layers=1", "lr=0.01", "hidden=16", *small)
    cli("experiment=figure1", *small)
    cli(
        "experiment=llp_ablation", "model.without=[label,rank]", "teacher=utgcn", "hidden=8", *small
    )
    by_model = {result.model: result for result in results("sweep").values()}
    assert by_model["sgcn"].valid_score == pytest.approx(sum(by_model["sgcn"].runs[0]["folds"]) / 3)
    assert "llp without" in cli("report", "runs=sweep", "out=report")
    assert (
        Path("report/tables.md").read_text(encoding="utf-8").count("| utgcn |") > 2
    )  # The teacher too.
    assert "Scores" in Path("report/index.html").read_text(encoding="utf-8")
