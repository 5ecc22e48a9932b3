"""Whatever failed, is missing or is not exact is named in every output."""

import json
from pathlib import Path

import pytest
from made_up_results import Written, beside_entry, made_up_runs, write_result


@pytest.mark.parametrize("damage", ["", "[]", '{"format": 1}', "edited"])
def test_a_damaged_result_is_named_and_left_out(cli, damage):
    write_result("good", "sgcn", [0.9])
    path = write_result("bad", "gcn", [0.8])
    edited = path.read_text().replace('"mean": 0.8', '"mean": 1.0')
    path.write_text(edited if damage == "edited" else damage)
    report = Written(cli)
    assert report.says_everywhere(str(path))
    assert list(report.cells.index) == ["sgcn"]


@pytest.mark.parametrize(
    "damage",
    [{"runs": []}, {"runs": 3}, {"runs": [{"seed": 0, "valid": {}, "test": {"auc": "x"}}]}],
)
def test_a_damaged_baseline_is_named(cli, damage):
    write_result("good", "sgcn", [0.9])
    entry = beside_entry(made_up_runs([0.7])) | damage
    path = write_result("bad", "gcn", [0.8], beside={"ra": entry})
    report = Written(cli)
    assert report.says_everywhere(str(path), "damaged")
    assert "ra" not in report.cells.index


def test_failed_and_unfinished_jobs_are_named_with_their_reasons(cli):
    write_result("good", "sgcn", [0.9])
    for job in ("new", "old", "killed/.partial-1"):
        Path("runs", job).mkdir(parents=True)
    failure = {"dataset": "cora", "split": "random", "model": "gat", "reason": "Out of memory."}
    Path("runs/new/error.json").write_text(json.dumps(failure))
    Path("runs/new/error.txt").write_text("Traceback")
    Path("runs/old/error.txt").write_text("Traceback\n  File\nKeyError: weights\n")
    assert Written(cli).says_everywhere(
        "gat on cora", "Out of memory.", "runs/old: KeyError: weights", "runs/killed has not"
    )


def test_a_folder_of_failures_is_refused_with_their_reasons(cli):
    Path("runs/job").mkdir(parents=True)
    Path("runs/job/error.txt").write_text("MemoryError")
    assert "MemoryError" in cli("report", "runs=runs", fails=True)


def test_an_unknown_metric_is_refused_beside_a_valid_one(cli):
    write_result("a", "sgcn", [{"auc": 0.9, "hits@10": 0.5}])
    message = cli("report", "runs=runs", "metrics=[auc,hit@10]", "out=out", fails=True)
    assert "Did you mean hits@10?" in message
    assert not Path("out").exists()


def test_a_model_without_the_tables_metric_is_named(cli):
    write_result("a", "sgcn", [{"auc": 0.9, "recall@20": 0.5}])
    write_result("b", "ra", [0.8])
    assert Written(cli).says_everywhere("ra on cora under split=random lacks recall@20")


def test_warnings_are_shown(cli):
    write_result("a", "sgcn", [0.2], warnings=["It scores below chance."])
    assert Written(cli).says_everywhere("sgcn on cora", "It scores below chance.")


def test_approximations_and_shortlists_are_marked(cli):
    scores = [{"auc": 0.9, "recall@20": 0.5}]
    katz = beside_entry(made_up_runs(scores)) | {"approximations": ["Walks stop at 3 steps."]}
    write_result("a", "ncn", made_up_runs(scores, shortlist=True), beside={"katz": katz})
    write_result("b", "ra", scores)
    report = Written(cli)
    marked = report.cells[report.cells["approximate"]]
    assert set(zip(marked.index, marked["metric"], strict=True)) == {
        ("katz", "auc"),
        ("katz", "recall@20"),
        ("ncn", "recall@20"),
    }
    assert report.markdown.count("≈50.00") == 2
    assert report.says_everywhere("Walks stop at 3 steps.", "shortlists")


@pytest.mark.parametrize(
    ("negatives", "valid_edges", "shown"),
    [("files", False, True), (500, False, False), ("files", True, False)],
)
def test_published_heart_figures_need_its_files_and_its_graph(cli, negatives, valid_edges, shown):
    protocol = {"negatives": negatives, "valid_edges_at_test": valid_edges}
    runs = made_up_runs([{"mrr": 0.1}])
    runs[0]["valid"] = {"mrr": 0.1}
    write_result("a", "ra", runs, split="heart", protocol=protocol, monitor="mrr")
    report = Written(cli)
    assert ("[11.81]" in report.markdown) == shown
    assert ("Qarkaxhija, Wegner and Scholtes), Table 11" in report.page) == shown


def test_a_users_file_with_a_benchmarks_name_gets_no_published_figure(cli):
    write_result("a", "sgcn", [0.9], config={"dataset": {"edges": "data/cora"}}, dataset="file")
    assert Written(cli).cells["published"].isna().all()
