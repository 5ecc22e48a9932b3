"""The committed summaries, and the page of results that is made from them."""

import json
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from made_up_results import CODE, beside_entry, made_up_runs, write_result

from lp_bench.errors import LPBenchError

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts/results_page.py"))
EDITED = CODE | {"digest": "bbbbbbbbbbbbbbbb"}
LATER = "2026-06-01T00:00:00+00:00"
TABLE_2 = {"valid": 0.05, "test": 0.1, "valid_edges_at_test": True}
HEART = {"dataset": "citeseer", "split": "heart", "protocol": {"negatives": "files"}}


def write(folder, model, runs, settings=None, config=None, **parts):
    """A made-up result with all that its command needs."""
    settings = {"_target_": "Model"} | (settings or {})
    config = {"split": {}, "trainer": {}} | (config or {})
    write_result(folder, model, runs, settings, config, **parts)


def scored(metric, score, **others):
    return [run | {"valid": {metric: 0.5}} for run in made_up_runs([{metric: score} | others])]


def add_runs():
    """Summarise `runs/`, delete it, and return the page."""
    page = Path("docs/results.md")
    if not page.exists():
        page.parent.mkdir()
        page.write_text("# Results\n\n")
    SCRIPT["main"]([Path("runs")], page.parent)
    shutil.rmtree("runs")
    return page.read_text(encoding="utf-8")


def summaries():
    return {path: path.read_text() for path in Path("docs/summaries").rglob("*.json")}


def test_the_committed_page_is_what_the_committed_summaries_give():
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    assert page == SCRIPT["page_text"](ROOT / "docs"), "run python scripts/results_page.py"


def test_one_cell_can_be_replaced_alone_and_by_other_code():
    write("a", "sgcn", [0.9], {"lr": 1})
    write("b", "sgcn", [0.8], dataset="dblp")
    add_runs()
    before = summaries()
    write("a", "sgcn", made_up_runs([0.7], valid=0.1), {"lr": 2}, code=EDITED)
    assert "| sgcn | 70.00 (1) [95.30] | 80.00 (1) [97.10] | 1 |" in add_runs()
    after = summaries()
    assert after.keys() == before.keys()
    assert sum(after[path] != before[path] for path in before) == 1


def test_validation_chooses_and_a_rerun_keeps_the_search_that_it_came_from():
    write("a", "a", made_up_runs([0.9], valid=0.5), {"lr": 1})
    write("b", "a", made_up_runs([0.8], valid=0.6), {"lr": 2}, code=EDITED)
    assert "| a | 80.00 (1) | 2 |" in add_runs()
    write("again", "a", [0.81], {"lr": 2})
    assert "| a | 81.00 (1) | 2 |" in add_runs()
    write("other", "a", [0.82], {"lr": 3})
    assert "| a | 82.00 (1) | 1 |" in add_runs()


def test_seeds_of_two_code_versions_are_not_pooled(capsys):
    write("old", "a", [0.9])
    write("new", "a", made_up_runs([0.8], first_seed=1), code=EDITED, finished=LATER)
    assert "| a | 80.00 (1) | 1 |" in add_runs()
    assert "runs/old, since runs/new" in capsys.readouterr().out


def test_a_baseline_fills_an_empty_cell_but_replaces_none():
    write("ra", "ra", [0.7, 0.7])
    add_runs()
    beside = {name: beside_entry(made_up_runs([0.6])) for name in ("ra", "cn")}
    companions = {name: {"_target_": "Model"} for name in beside}
    write("a", "a", [0.9], beside=beside, companions=companions)
    page = add_runs()
    assert "70.00 ± 0.00" in page
    assert "| cn | 60.00? (1) |" in page


def test_a_real_cell_is_computed_again_by_its_command_and_names_no_folder(cli, files, tmp_path):
    words = ["model=sgcn", "lr=0.05", "seed=3", "runs=2", "trainer.max_epochs=3", "beside=[]"]
    cli(*files, *words, "hydra.run.dir=runs/a")
    add_runs()
    [text] = summaries().values()
    assert str(tmp_path) not in text
    summary = json.loads(text)
    assert summary["seeds"] == [3, 4]

    command = summary["command"].replace("DIR", str(tmp_path))
    cli(*shlex.split(command)[3:], "hydra.run.dir=runs/again")
    add_runs()
    [again] = map(json.loads, summaries().values())
    assert again["test"] == summary["test"]


def test_agreement_is_counted_with_celegans_apart_and_for_trained_rows_only():
    write("a", "gcn", [0.9206], dataset="usair", protocol=TABLE_2)  # Exactly 1.5 below.
    write("b", "sage", [0.9], dataset="usair", protocol=TABLE_2)
    write("c", "gcn", [0.8], dataset="celegans", protocol=TABLE_2)
    for model, score in {"gcn": 0.24, "mlp": 0.2, "seal": 0.3, "ra": 0.01}.items():
        config = {"split": {"files": "/data/heart/citeseer"}}
        write(model, model, scored("mrr", score), {}, config, monitor="mrr", **HEART)
    page = add_runs()
    assert "without Celegans | 1.5 | **1 of 2** (50%) | usair: `sage` -3.37 |" in page
    assert "Celegans | 1.5 | **0 of 1** (0%) | celegans: `gcn` -7.98 |" in page
    assert "citeseer | 2.5 | **2 of 3** (67%) | citeseer: `mlp` -2.62 |" in page
    assert "have not been run: `buddy`, `gat`," in page
    assert sum("split.files=DIR/citeseer" in text for text in summaries().values()) == 4


def test_production_has_its_breakdown_and_variants_have_their_own_table():
    runs = scored("hits@20", 0.5, **{"new_new/hits@20": 0.3})
    for label in (None, "no teacher"):
        write(str(label), "llp", runs, {}, {"label": label}, split="production", monitor="hits@20")
    write("dblp", "llp", runs, dataset="dblp", split="production", monitor="hits@20")
    headline, variants, breakdown = add_runs().split("**Test Hits@20")[1:]
    assert "no teacher" not in headline
    assert "two new nodes" in breakdown
    assert "| llp | 30.00 (1) |" in breakdown
    assert "| llp | **50.00** (1) |" in variants
    assert "| llp, no teacher | **50.00** (1) |" in variants


@pytest.mark.parametrize(("typed", "used"), [(None, "fusion"), ("none", None)])
def test_a_students_command_names_its_teacher_or_that_it_has_none(typed, used):
    write("a", "student", [0.9], {}, {"teacher": typed}, teacher=used)
    add_runs()
    [text] = summaries().values()
    assert f" teacher={used or 'none'}" in json.loads(text)["command"]


@pytest.mark.parametrize(("text", "advice"), [("{}", "is damaged"), ('{"format": 99}', "upgrade")])
def test_a_summary_that_cannot_be_read_is_named(text, advice):
    write("a", "a", [0.9])
    add_runs()
    [path] = summaries()
    path.write_text(text)
    with pytest.raises(LPBenchError, match=f"{path.name}.*{advice}"):
        SCRIPT["main"]([], Path("docs"))
