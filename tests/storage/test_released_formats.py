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
RELEASES = sorted((ROOT / "tests/fixtures").glob("format_*"))


def stored_folders(pattern):
    """Parametrise a test by the matching folders of all releases."""
    folders = [folder for release in RELEASES for folder in sorted(release.glob(pattern))]
    names = [f"{folder.parents[1].name}-{folder.name}" for folder in folders]
    return pytest.mark.parametrize("folder", folders, ids=names)


each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.fixture(autouse=True)
def example_model(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/custom_model")
    import mixhop  # noqa: F401


def assert_scores(predictor, rows):
    found = predictor.score([(source, target) for source, target, _ in rows])
    assert list(found) == pytest.approx([score for *_, score in rows], rel=1e-4, abs=1e-4)


@stored_folders("runs/[!o]*")  # `outside` holds scores of another program, and no model.
def test_a_stored_run_scores_and_recommends_as_it_did(folder):
    release = folder.parents[1]
    recorded = json.loads((release / "scores.json").read_text())[folder.name]
    predictor = lp_bench.load(folder)
    rows = recorded["lists"]
    assert_scores(predictor, rows)
    candidates = predictor.names.all[:60] if folder.name == "fusion_large" else None
    lists = predictor.top_k(predictor.names.all[:3], k=20, candidates=candidates)
    assert list(lists["score"]) == pytest.approx([score for *_, score in rows], rel=1e-4, abs=1e-4)
    if "new_nodes" in recorded:
        assert_scores(predictor.with_new_nodes(release / "new_nodes.csv"), recorded["new_nodes"])


@each_release
def test_every_stored_model_file_loads(release):
    paths = [*release.glob("runs/*/seed_*/model.safetensors"), *release.glob("runs/*/refit.*")]
    assert len(paths) == len(json.loads((release / "scores.json").read_text())) + 2
    for path in paths:
        assert not lp_bench.load_model(path).training


@stored_folders("runs/*")
def test_a_stored_result_keeps_all_that_it_recorded(folder):
    stored = json.loads((folder / "result.json").read_text())
    result = Result.read(folder)
    for key in stored.keys() - {"format", "beside"}:
        assert result[key] == stored[key]
    summaries = [part["summary"] for part in result.get("beside", {}).values()]
    assert summaries == [part["summary"] for part in stored.get("beside", {}).values()]


@each_release
def test_stored_results_make_a_report(cli, release):
    cli("report", f"runs={release / 'runs'}", "out=report")
    models = set(pd.read_csv("report/tables.csv")["model"])
    assert {"ra", "sgcn", "fusion", "mixhop", "theirs", "gcn", "llp from gcn"} <= models


@each_release
def test_a_stored_split_evaluates_outside_scores_alike(cli, release):
    words = [f"run={release / 'runs/heuristic'}", f"scores={release / 'outside.csv'}"]
    cli("evaluate", *words, "name=theirs", "out=again")
    assert Result.read("again").summary == Result.read(release / "runs/outside").summary


@stored_folders("exports/*")
def test_a_stored_export_is_made_again_in_its_place(cli, folder):
    shutil.copytree(folder, "export")
    cli("export", f"run={folder.parents[1] / 'runs' / folder.name}", "out=export")
    assert {path.name for path in Path("export").iterdir()} == {p.name for p in folder.iterdir()}
    for table in folder.glob("*embeddings.npy"):
        np.testing.assert_allclose(np.load(Path("export", table.name)), np.load(table), atol=1e-5)
    described = json.loads(Path("export/export.json").read_text())
    before = json.loads((folder / "export.json").read_text())
    assert described["nodes"] == before["nodes"]
    assert described.get("features", {}).get("columns") == before.get("features", {}).get("columns")
