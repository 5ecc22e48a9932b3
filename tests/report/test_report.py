import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from lp_bench.runs.output.result import summarize

PROTOCOL = {"valid": 0.1, "test": 0.2, "valid_edges_at_test": True}


def write(folder, model, valid, test, first_seed=0, protocol=PROTOCOL, dataset="cora", **settings):
    """A made-up result."""
    runs = [
        {
            "seed": s,
            "split_hash": f"h{s}",
            "seconds": {"fit": 1},
            "valid": {"auc": valid},
            "test": {"auc": float(t)},
        }
        for s, t in enumerate(test, first_seed)
    ]
    content = {
        "format": 1,
        "dataset": dataset,
        "graph": dataset,
        "split": "random",
        "model": model,
        "monitor": "auc",
    }
    content |= {
        "protocol": protocol,
        "config": {"dataset": {}, "model": settings},
        "runs": runs,
        "summary": summarize(runs),
    }
    Path("runs", folder).mkdir(parents=True)
    Path("runs", folder, "result.json").write_text(json.dumps(content))


def report(cli):
    shown = cli("report", "runs=runs", "out=out")
    return shown, pd.read_csv("out/tables.csv"), Path("out/index.html").read_text(encoding="utf-8")


def test_validation_chooses_settings_but_never_a_seed(cli):
    write("a", "sgcn", 0.9, [0.70], layers=1)
    write("b", "sgcn", 0.5, [0.80], first_seed=1, layers=1)
    write("c", "sgcn", 0.6, [0.99, 0.99], layers=2)
    _, cells, page = report(cli)
    assert cells[["mean", "seeds", "settings_tried", "published"]].to_numpy().tolist() == [
        [0.75, 2, 2, 0.953]
    ]
    assert "Depth" in page and "Accuracy against time" in page and "http" not in page


def test_protocols_never_share_a_table_or_a_published_figure(cli):
    write("a", "sgcn", 0.9, [0.9])
    write("b", "gcn", 0.9, [0.8], protocol=PROTOCOL | {"valid_edges_at_test": False})
    write("c", "gin", 0.9, [0.8], dataset="pubmed")
    _, cells, _ = report(cli)
    assert cells.groupby("protocol")["model"].apply(set).tolist() == [{"gcn"}, {"gin", "sgcn"}]
    assert cells.set_index("model")["published"].isna().to_dict() == {
        "gcn": True,
        "sgcn": False,
        "gin": False,
    }
    assert "| gin |  | 80.00 (1) [96.27] |" in Path("out/tables.md").read_text(encoding="utf-8")


def test_paired_tests_equal_scipy_with_holm(cli):
    rng = np.random.default_rng(1)
    base = rng.uniform(0.7, 0.9, 8)
    values = {
        name: base + gain + rng.normal(0, 0.005, 8)
        for name, gain in {"a": 0.02, "b": 0.02, "c": 0}.items()
    }
    for name, test in values.items():
        write(name, name, 0.9, test)
    shown, *_ = report(cli)
    tests = pd.read_csv("out/tests.csv")
    assert list(tests["p"]) == pytest.approx(
        [ttest_rel(values[t.first], values[t.second]).pvalue for t in tests.itertuples()]
    )
    assert list(tests["p_holm"]) == pytest.approx(np.maximum.accumulate(tests["p"] * [3, 2, 1]))
    assert shown.count("† (8)") == (tests["p_holm"] >= 0.05).sum() == 1


@pytest.mark.parametrize("damage", ["", "[]", '{"format": 1}', "edited"])
def test_a_damaged_result_is_named_and_left_out(cli, damage):
    write("good", "sgcn", 0.9, [0.9])
    write("bad", "gcn", 0.9, [0.8])
    path = Path("runs/bad/result.json")
    path.write_text(
        path.read_text().replace('"mean": 0.8', '"mean": 1.0') if damage == "edited" else damage
    )
    shown, cells, page = report(cli)
    assert str(path) in shown and str(path) in page and list(cells["model"]) == ["sgcn"]


def test_names_stay_text_in_every_format(cli):
    write("a", "=<script>$x_1|[b]", 0.9, [0.9])
    shown, cells, page = report(cli)
    assert (
        "=<script>$x_1|[b]" in shown
        and "<script>" not in page
        and cells["model"][0].startswith("'=")
    )
    assert r"\$x\_1\textbar{}" in Path("out/tables.tex").read_text(encoding="utf-8")
    assert r"\<script\>" in Path("out/tables.md").read_text(encoding="utf-8")
