import json
import re
import shlex
import warnings
from pathlib import Path

import pytest
from made_up_results import Written, beside_entry, made_up_runs, write_result


def test_names_stay_text_in_every_format(cli):
    name = "=<script>$x_1|[b]"
    write_result("a", name, [0.9], warnings=[name])
    report = Written(cli)
    assert name in report.shown
    assert "<script>" not in report.page
    assert "http" not in report.page
    assert report.cells.index[0].startswith("'=")
    assert r"\$x\_1\textbar{}" in report.latex
    assert r"\<script\>" in report.markdown


def test_latex_is_ascii_and_splits_wide_tables(cli):
    for dataset in "abcde":
        write_result(dataset, "β λ é 图", [0.9], dataset=dataset)
    latex = Written(cli).latex
    assert latex.isascii()
    assert r"$\beta$ $\lambda$ \'{e} {\tiny U+56FE}" in latex
    assert r"model & a & b & c & time" in latex
    assert "model & d & e & time" in latex


def test_a_model_keeps_its_name_and_colour_in_every_plot(cli):
    write_result("a", "_first", [0.9])
    write_result("b", "图神经网络", [0.8])
    write_result("c", "图神经网络", [0.8], split="temporal")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        page = Written(cli).page
    keys = re.findall(r'color: (#\w+)">.</b> ([^<]+)', page)
    assert [name for _, name in keys] == ["_first", "图神经网络", "图神经网络"]
    assert keys[1] == keys[2]
    assert keys[0][0] != keys[1][0]


def test_each_model_has_its_own_time_with_set_up_apart(cli):
    timed = beside_entry(made_up_runs([0.7], seconds={"fit": 4, "test": 1}))
    untimed = beside_entry(made_up_runs([0.7], seconds={}))
    runs = made_up_runs([0.8], seconds={"prepare": 30, "teacher": 5, "fit": 2, "test": 0.5})
    write_result("a", "llp", runs, teacher="teacher", beside={"teacher": timed, "ra": untimed})
    report = Written(cli)
    assert report.cells["seconds"].dropna().to_dict() == {"llp": 2.5, "teacher": 5}
    assert report.cells.loc["llp", "setup_seconds"] == 35
    assert "| llp | **80.00** (1) | 2.50 |" in report.markdown


@pytest.mark.parametrize("split", ["production", "cold_start", "temporal"])
def test_old_and_new_nodes_are_shown_and_explained_by_default(cli, split):
    scores = {"auc": 0.8, "new_new/auc": 0.6, "old_new/auc": 0.7, "old_old/auc": 0.9, "ap": 0.5}
    pairs = {"test": {"new_new": {"positives": 12, "negatives": 12}}}
    write_result("a", "sgcn", made_up_runs([scores], pairs=pairs), split=split)
    report = Written(cli)
    assert list(report.cells["metric"]) == ["auc", "old_old/auc", "old_new/auc", "new_new/auc"]
    assert "only for pairs of two new nodes" in report.page
    assert "| sgcn | 60.00 (1) 12 links |" in report.markdown
    assert "50 is guessing" in report.page


def test_lists_come_first_for_a_users_own_graph(cli):
    scores = {"auc": 0.8, "ndcg@20": 0.2, "precision@20": 0.1, "recall@20": 0.3, "recall@5": 0.1}
    config = {"dataset": {"edges": "ratings.csv"}}
    write_result("a", "ra", [scores], config=config, dataset="file", split="given")
    metrics = list(Written(cli).cells["metric"])
    assert metrics == ["recall@5", "recall@20", "ndcg@20", "precision@20", "auc"]


def test_settings_that_a_model_chose_itself_are_shown(cli):
    runs = made_up_runs([0.8, 0.8], chosen={"order": 8, "rank": 64, "flatness": 2})
    runs[1]["chosen"] = {"order": 8, "rank": 128, "flatness": 2}
    write_result("a", "cheby", runs, {"order": 8, "rank": None, "flatness": None})
    assert r"| model.rank=\[64, 128\], model.flatness=2 |" in Written(cli).markdown


def test_a_cells_command_computes_it_again(cli, files):
    settings = ["model=sgcn", "lr=0.05", "layers=2", "split.test=0.15", "seed=3", "beside=[ra]"]
    cli(*files, *settings, "label='my run, 2'", "trainer.max_epochs=3", "hydra.run.dir=runs/a")
    cells = Written(cli, "metrics=[auc]").cells
    assert len(cells) == 2
    for number, (command, mean) in enumerate(zip(cells["command"], cells["mean"], strict=True)):
        words = shlex.split(command.removeprefix("python -m lp_bench "))
        cli(*words, f"hydra.run.dir=again{number}")
        again = json.loads(Path(f"again{number}/result.json").read_text())
        assert again["summary"]["test"]["auc"]["mean"] == pytest.approx(mean)
