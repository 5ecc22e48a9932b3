"""What a notebook shows of a job, a result, a predictor and a report."""

import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from graphs import as_pyg, communities

import lp_bench
from lp_bench import LPBenchError


def train(model="cn", **settings):
    return lp_bench.train(model, as_pyg(communities()), metrics=["auc"], beside=[], **settings)


@pytest.mark.parametrize("shell", [SimpleNamespace(kernel=object()), SimpleNamespace(), None])
def test_training_shows_a_bar_only_under_a_kernel(monkeypatch, capsys, shell):
    ipython = SimpleNamespace(get_ipython=lambda: shell)
    monkeypatch.setattr(
        "lp_bench.progress.sys", SimpleNamespace(modules={"IPython": ipython}, stdout=sys.stdout)
    )
    train("sgcn", trainer={"max_epochs": 2})
    shown = capsys.readouterr()
    assert ("epochs without gain" in shown.out) == hasattr(shell, "kernel")
    assert not shown.err


def test_a_result_and_a_predictor_display_briefly():
    result = train(out="a&b")
    auc = f"{100 * result.summary['test']['auc']['mean']:.2f}"
    assert (
        repr(result) == f"<Result: cn on file, split=random, test auc {auc}%, in {result.folder}>"
    )
    assert f"<td>{auc}</td>" in result._repr_html_()
    assert "a&amp;b" in result._repr_html_()
    predictor = lp_bench.load(result)
    for shown in (repr(predictor), predictor._repr_html_()):
        assert f"120 nodes and {communities().num_edges} undirected edges" in shown


def test_a_report_takes_results_and_shows_tables_and_plots():
    import_module("lp_bench.reports.making")  # No import may take the function's name.
    results = [train("cn", label="<b>mine"), train("ra")]
    shown = lp_bench.report(results, out="out", metrics="auc")
    means = [result.summary["test"]["auc"]["mean"] for result in results]
    assert list(shown.table["mean"]) == means
    assert list(pd.read_csv(Path("out/tables.csv"))["mean"]) == pytest.approx(means)
    assert f"{100 * means[1]:.2f}" in repr(shown)
    html = shown._repr_html_()
    assert "&lt;b&gt;mine" in html and "<img" in html


@pytest.mark.parametrize(
    "call",
    [
        lambda: lp_bench.report("nowhere"),
        lambda: lp_bench.report("."),
        lambda: lp_bench.load("nowhere"),
        lambda: lp_bench.train("no_such_model", "cora"),
        lambda: lp_bench.train("cn", "cora", page="maybe"),
    ],
)
def test_bad_input_is_an_exception_and_no_exit(call):
    with pytest.raises(LPBenchError):
        call()
