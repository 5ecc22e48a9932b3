"""What earlier releases stored opens whole and scores alike."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lp_bench
from lp_bench.runs.output.result import Result

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/fixtures/format_1"
SCORES = json.loads((STORED / "scores.json").read_text())


@pytest.fixture(autouse=True)
def example_model(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/custom_model")
    import mixhop  # noqa: F401


def assert_scores(predictor, rows):
    found = predictor.score([(source, target) for source, target, _ in rows])
    assert list(found) == pytest.approx([score for *_, score in rows], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("name", SCORES)
def test_a_stored_run_scores_and_recommends_as_it_did(name):
    predictor = lp_bench.load(STORED / "runs" / name)
    rows = SCORES[name]["lists"]
    assert_scores(predictor, rows)
    candidates = predictor.names.all[:60] if name == "fusion_large" else None
    lists = predictor.top_k(predictor.names.all[:3], k=20, candidates=candidates)
    assert list(lists["score"]) == pytest.approx([score for *_, score in rows], rel=1e-4, abs=1e-4)
    if "new_nodes" in SCORES[name]:
        assert_scores(predictor.with_new_nodes(STORED / "new_nodes.csv"), SCORES[name]["new_nodes"])


def test_every_stored_model_file_loads():
    paths = [*STORED.glob("runs/*/seed_*/model.safetensors"), *STORED.glob("runs/*/refit.*")]
    assert len(paths) == len(SCORES) + 2
    for path in paths:
        assert not lp_bench.load_model(path).training


@pytest.mark.parametrize("name", [*SCORES, "outside"])
def test_a_stored_result_keeps_all_that_it_recorded(name):
    stored = json.loads((STORED / "runs" / name / "result.json").read_text())
    result = Result.read(STORED / "runs" / name)
    for key in stored.keys() - {"format", "beside"}:
        assert result[key] == stored[key]
    summaries = [part["summary"] for part in result.get("beside", {}).values()]
    assert summaries == [part["summary"] for part in stored.get("beside", {}).values()]


def test_stored_results_make_a_report(cli):
    cli("report", f"runs={STORED / 'runs'}", "out=report")
    models = set(pd.read_csv("report/tables.csv")["model"])
    assert {"ra", "sgcn", "fusion", "mixhop", "theirs", "gcn", "llp from gcn"} <= models


def test_a_stored_split_evaluates_outside_scores_alike(cli):
    words = [f"run={STORED / 'runs/heuristic'}", f"scores={STORED / 'outside.csv'}"]
    cli("evaluate", *words, "name=theirs", "out=again")
    assert Result.read("again").summary == Result.read(STORED / "runs/outside").summary


@pytest.mark.parametrize("name", ["simplified", "student"])
def test_a_stored_export_is_made_again_in_its_place(cli, name):
    stored = STORED / "exports" / name
    shutil.copytree(stored, "export")
    cli("export", f"run={STORED / 'runs' / name}", "out=export")
    assert {path.name for path in Path("export").iterdir()} == {p.name for p in stored.iterdir()}
    embeddings = np.load("export/embeddings.npy")
    np.testing.assert_allclose(embeddings, np.load(stored / "embeddings.npy"), atol=1e-5)
    described = json.loads(Path("export/export.json").read_text())
    before = json.loads((stored / "export.json").read_text())
    assert described["nodes"] == before["nodes"]
    assert described.get("features", {}).get("columns") == before.get("features", {}).get("columns")
