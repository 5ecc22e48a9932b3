"""What stands beside a score: the second best, average ranks, time, tuning and failures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up_results import PROTOCOL, Written, made_up_runs, write_failure, write_result

import lp_bench
from lp_bench.reports.formats.figures import pdf_figures
from lp_bench.reports.ranks import average_ranks


def markdown():
    return repr(lp_bench.report("runs"))


def test_the_best_and_the_second_are_marked_in_every_format(cli):
    for model, score in {"a": 0.7, "b": 0.9, "c": 0.8}.items():
        write_result(model, model, [score])
    report = Written(cli)
    assert report.cells["second"].to_dict() == {"a": False, "b": False, "c": True}
    assert "| b | **90.00** (1) |" in report.markdown
    assert "| c | *80.00?* (1) |" in report.markdown
    assert r"b & \textbf{90.00} &" in report.latex
    assert r"c & \underline{80.00}" in report.latex
    assert report.page.count("<u>") == report.page.count("<u>80.00?</u>") == 1


@pytest.mark.parametrize(
    ("scores", "seconds"), [([0.9, 0.8, 0.800001, 0.7], [1, 2]), ([0.9, 0.900001, 0.8], [])]
)
def test_ties_share_their_place(scores, seconds):
    for number, score in enumerate(scores):
        write_result(f"m{number}", f"m{number}", [score])
    cells = lp_bench.report("runs").table
    assert list(cells.index[cells["second"]]) == seconds


@pytest.mark.parametrize("seed", range(5))
def test_average_ranks_equal_those_of_pandas(seed):
    scores = np.random.default_rng(seed).integers(4, size=(6, 5)) / 10  # Many ties.
    frame = pd.DataFrame(scores, columns=list("abcde"))
    expected = frame.rank(axis="columns", ascending=False).mean()
    assert average_ranks(frame.to_dict("records")) == pytest.approx(expected.to_dict())


def test_only_models_that_ran_on_every_contested_graph_are_ranked():
    columns = [{"a": 0.7, "b": 0.8, "partial": 0.9}, {"a": 0.7, "b": 0.6}, {"alone": 0.5}]
    assert average_ranks(columns) == {"a": 1.5, "b": 1.5}
    assert average_ranks(columns[:1]) == {}
    assert average_ranks([*columns, {"a": 0.1, "b": 0.2, "more": 0.9, "partial ones": 0.9}]) == {}


def test_rank_time_and_tuning_stand_beside_the_scores():
    for lr, valid in [(1, 0.9), (2, 0.5), (3, 0.5)]:
        runs = made_up_runs([0.8], valid, seconds={"fit": 2 * lr})
        write_result(f"x{lr}", "a", runs, {"lr": lr}, dataset="x")
    write_result("y", "a", made_up_runs([0.8], seconds={"fit": 6}), dataset="y")
    write_result("bx", "b", [0.7], dataset="x")
    write_result("by", "b", [0.6], dataset="y")
    text = markdown()
    assert "| model | x | y | rank | time (s) | tried |" in text
    assert "| a | **80.00** (1) | **80.00** (1) | 1.00 | 4.00 | 1–3 |" in text
    assert "| a | 2.00 | 6.00 |" in text
    cell = lp_bench.report("runs").table.iloc[0]
    assert list(cell[["average_rank", "settings_tried", "tuning_seconds"]]) == [1, 3, 12]


@pytest.mark.parametrize(
    ("origin", "tried"),
    [
        ({"tuned": "none"}, "1"),
        ({"tuned": "a/cora"}, "1+"),
        ({"preset": "heart"}, "1+"),
        ({"preset": "heart", "tried": 18}, "18"),
    ],
)
def test_stored_settings_never_pass_for_untuned_ones(origin, tried):
    write_result("a", "a", [0.8], **origin)
    assert f"| a | 80.00 (1) | 1.00 | {tried} |" in markdown()


def test_a_failed_job_leaves_its_cell_empty_with_the_reason(cli):
    write_result("a", "gcn", [0.9], dataset="x")
    write_failure("b", "nbfnet", "Too many nodes.", dataset="x")
    write_failure("c", "gcn", "Out of <memory>.", dataset="y")
    report = Written(cli)
    assert "| gcn | 90.00 (1) | – note 1 |" in report.markdown
    assert "| nbfnet | – note 2 |  |" in report.markdown
    assert "Note 1: Out of &lt;memory&gt;." in report.page
    for text in (report.shown, report.page, report.markdown, report.latex):
        assert "Note 2: Too many nodes." in text
    assert list(report.cells.index) == ["gcn"]


def test_a_failure_goes_into_the_table_of_its_own_protocol_only():
    small = {"split": {"test": 0.1}}
    write_result("a", "gcn", [0.9], config=small, protocol=PROTOCOL | {"test": 0.1})
    write_result("b", "gcn", [0.8], config={"split": {"test": 0.2}})
    write_failure("c", "seal", "No.", small)
    write_failure("d", "peg", "No.", {"split": {"test": 0.3}})
    write_failure("e", "gcn", "One setting diverged.", small)
    _, first, second = markdown().split("\n### ")
    assert "| seal | – note 1 |" in first
    assert first.count("– note") == 1
    assert "– note" not in second


def test_a_sweep_reports_the_cell_of_a_model_that_cannot_run(cli, files):
    edges = files[0]
    words = ["-m", edges, "metrics=[auc]", "beside=[]", "hydra.sweep.dir=runs", "model=ra,recent"]
    cli(*words, fails=True)
    reason = json.loads(next(Path("runs").glob("*/error.json")).read_text())["reason"]
    text = markdown().replace("\\", "")
    assert "| recent | – note 1 |" in text
    assert f"Note 1: {reason}" in text


def test_the_official_heart_graph_keeps_its_published_figures_beside_our_copy_of_it():
    write_result("ours", "gcn", [0.9], dataset="citeseer")
    official = {"split": "heart", "protocol": {"negatives": "files"}, "graph": "theirs"}
    rows = {"seal": 13.16, "buddy": 22.84, "neognn": 17.34, "nbfnet": 14.29, "peg": 21.01}
    for row in [*rows, "gcn heart", "gcn mine"]:
        model = row.partition(" ")[0]
        write_result(row, model, [{"mrr": 0.2}], {}, {"label": row}, dataset="citeseer", **official)
    cells = lp_bench.report("runs", metrics="mrr").table.set_index("model")
    figures = (100 * cells["published"]).dropna().to_dict()
    assert figures == pytest.approx(rows | {"gcn heart": 21.09})


def test_plots_are_written_as_pdf_without_a_warning_on_any_name(monkeypatch, recwarn):
    monkeypatch.setattr("lp_bench.reports.formats.paper.pdf_figures", pdf_figures)
    write_result("a", "图神经网络", [0.9])
    lp_bench.report("runs", "out")
    pdf = Path("out/for_paper/plot-random-accuracy-against-time.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Subtype /Image" not in pdf
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_a_new_report_removes_only_its_own_earlier_files():
    write_result("a", "gcn", made_up_runs([{"auc": 0.9, "hits@100": 0.5}], seconds={}))
    lp_bench.report("runs", "out")
    Path("out/for_paper/mine.tex").touch()
    lp_bench.report("runs", "out", "auc")
    names = {path.name for path in Path("out/for_paper").iterdir()}
    assert names == {"mine.tex", "preview.tex", "table-random-auc.tex"}
