"""How the report shows directed graphs, repeated links and DirLinkBench's figures."""

import shlex

import pytest
from graphs import settings_of
from made_up_results import Written, made_up_runs, write_result

from lp_bench.runs.settings.config import job_and_folder

DIRECTED = {"counts": {"directed": True}, "graph": "with arrows"}
DIRLINKBENCH = {
    "dataset": "cora_ml",
    "split": "connected",
    "protocol": {"valid": 0.05, "test": 0.15, "valid_edges_at_test": False},
    **DIRECTED,
}


def test_a_directed_graph_has_its_own_column_and_none_of_the_undirected_figures(cli):
    write_result("plain", "gcn", [0.9])
    write_result("directed", "gcn", [{"auc": 0.8, "direction": 0.7}], **DIRECTED)
    report = Written(cli)
    cells = report.cells.set_index(["metric", "dataset"])
    assert cells["mean"].to_dict() == {
        ("auc", "cora"): 0.9,
        ("auc", "cora directed"): 0.8,
        ("direction", "cora directed"): 0.7,
    }
    assert list(cells["published"].dropna().index) == [("auc", "cora")]
    assert "above their reverse" in report.page
    assert "lacks" not in report.notes


def test_the_command_of_a_directed_benchmark_keeps_its_direction_and_views(cli):
    config = {"split": {}, "trainer": {}}
    write_result("a", "ranker", [0.9], settings_of("ranker"), config, dataset="cora_ml", **DIRECTED)
    words = shlex.split(Written(cli).cells["command"].item())[3:]
    job, _ = job_and_folder(words)
    assert job.config["dataset"]["directed"]
    assert job.config["model"] == settings_of("ranker")


def test_new_and_repeated_pairs_get_explained_tables(cli):
    scores = {"auc": 0.8, "old_new/auc": 0.5, "repeated/auc": 0.7, "new_pairs/auc": 0.6}
    protocol = {"repeats": True, "shift": 0.1}
    write_result("a", "recent", [scores], split="temporal", protocol=protocol)
    report = Written(cli)
    assert list(report.cells["metric"]) == ["auc", "new_pairs/auc", "repeated/auc", "old_new/auc"]
    for phrase in ("were not linked before", "did not recur", "links again", "its cut moves"):
        assert phrase in report.page


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({}, True),
        ({"counts": {"directed": False}}, False),
        ({"split": "random"}, False),
        ({"protocol": {"valid": 0.05, "test": 0.15, "valid_edges_at_test": True}}, False),
        ({"protocol": {"valid": 0.05, "test": 0.1, "valid_edges_at_test": False}}, False),
        ({"config": {"dataset": {"sample": 500}}}, False),
        ({"dataset": "file", "config": {"dataset": {"edges": "cora_ml"}}}, False),
    ],
)
def test_dirlinkbenchs_best_figure_appears_only_under_its_protocol(cli, change, shown):
    runs = made_up_runs([{"auc": 0.9, "hits@100": 0.8}])
    write_result("a", "gcn", runs, **(DIRLINKBENCH | change))
    report = Written(cli)
    for text in (" ".join(report.shown.split()), report.page, report.markdown, report.latex):
        assert ("90.37" in text) == shown
        assert ("published in DirLinkBench" in text) == shown
    assert report.cells["best_published"].dropna().tolist() == ([0.9037] if shown else [])
