import pytest
from made_up_results import CODE, PROTOCOL, Written, beside_entry, made_up_runs, write_result

EDITED = CODE | {"digest": "bbbbbbbbbbbbbbbb"}
LATER = "2026-06-01T00:00:00+00:00"


def test_validation_chooses_settings_but_never_a_seed(cli):
    write_result("a", "sgcn", made_up_runs([0.7], valid=0.9), {"layers": 1})
    write_result("b", "sgcn", made_up_runs([0.8], valid=0.5, first_seed=1), {"layers": 1})
    write_result("c", "sgcn", made_up_runs([0.99, 0.99], valid=0.6), {"layers": 2})
    report = Written(cli)
    cell = report.cells.loc["sgcn"]
    assert list(cell[["mean", "seeds", "settings_tried", "validation"]]) == [0.75, 2, 2, 0.7]
    assert "| sgcn | cora | auc 70.00 | 2 | model.layers=1 |" in report.markdown
    assert "Depth" in report.page


def test_protocols_never_share_a_table(cli):
    write_result("a", "sgcn", [0.9])
    write_result("b", "gcn", [0.8], protocol=PROTOCOL | {"valid_edges_at_test": False})
    write_result("c", "gin", [0.8], dataset="pubmed")
    report = Written(cli)
    models = report.cells.reset_index().groupby("protocol")["model"].apply(set)
    assert list(models) == [{"gcn"}, {"gin", "sgcn"}]
    assert "| gin |  | 80.00 (1) [96.27] |" in report.markdown


@pytest.mark.parametrize(("older", "newer"), ["ab", "ba"])
def test_the_newer_of_two_equal_jobs_counts_and_the_older_is_named(cli, older, newer):
    write_result(newer, "sgcn", [0.8], finished=LATER)
    write_result(older, "sgcn", [{"auc": 0.7, "hits@100": 0.1}])
    report = Written(cli)
    assert list(report.cells["mean"]) == [0.8]
    assert report.says_everywhere(f"seed 0 of runs/{older}, since runs/{newer}")


def test_a_repeat_that_scores_alike_keeps_the_older_runs_other_metrics(cli):
    write_result("a", "ra", [{"auc": 0.7, "hits@100": 0.1}])
    write_result("b", "ra", [{"auc": 0.7, "recall@20": 0.2}], finished=LATER)
    assert list(Written(cli).cells["mean"]) == [0.7, 0.1, 0.2]


def test_overlapping_folders_count_a_result_once(cli):
    write_result("a", "ra", [0.7])
    assert "Left out" not in cli("report", "runs=[runs,runs/a]")


@pytest.mark.parametrize("settings", [{"lr": 0.1}, {"lr": 0.2}])
def test_versions_of_the_code_are_neither_pooled_nor_rivals(cli, settings):
    write_result("a", "mine", [0.915], {"lr": 0.1})
    write_result("b", "mine", made_up_runs([0.899], first_seed=1), settings, code=EDITED)
    write_result("c", "ra", [0.7])
    assert Written(cli).cells["mean"].to_dict() == {
        "mine (code 0.2.0 aaaaaa)": 0.915,
        "mine (code 0.2.0 bbbbbb)": 0.899,
        "ra": 0.7,
    }


def test_baselines_of_two_versions_are_kept_apart(cli):
    old = beside_entry(made_up_runs([0.6]))
    new = beside_entry(made_up_runs([0.7], first_seed=1)) | {"code": EDITED}
    write_result("a", "sgcn", [0.9], beside={"mine": old})
    write_result("b", "sgcn", made_up_runs([0.8], first_seed=1), beside={"mine": new})
    assert sorted(Written(cli).cells["mean"]) == pytest.approx([0.6, 0.7, 0.85])


def test_a_label_never_pools_models(cli):
    write_result("a", "ra", [0.7], config={"label": "gcn"})
    write_result("b", "sgcn", [0.8], config={"label": "gcn"})
    write_result("c", "gcn", [0.9])
    cells = Written(cli).cells
    assert cells["mean"].to_dict() == {"gcn": 0.9, "gcn (ra)": 0.7, "gcn (sgcn)": 0.8}
    assert list(cells["published"].dropna().index) == ["gcn"]


def test_the_teacher_and_each_baseline_have_their_own_names(cli):
    beside = {
        "teacher": beside_entry(made_up_runs([0.6])),
        "gcn": beside_entry(made_up_runs([0.7])),
    }
    write_result("a", "llp", [0.8], config={"teacher": "gcn"}, teacher="gcn", beside=beside)
    means = Written(cli).cells["mean"].to_dict()
    assert means == {"gcn": 0.7, "llp from gcn": 0.8, "teacher": 0.6}


def test_a_student_is_named_by_its_teacher_unless_that_is_the_usual_one(cli):
    for teacher in ("fusion", "teacher", None):
        write_result(str(teacher), "student", [0.8], config={"teacher": teacher}, teacher=teacher)
    rows = ["student", "student from teacher", "student without a teacher"]
    assert list(Written(cli).cells.index) == rows


def write_setting(lr, valid, test):
    runs = [made_up_runs([test], score, seed)[0] for seed, score in enumerate(valid)]
    write_result(f"lr{lr}", "sgcn", runs, {"lr": lr})


@pytest.mark.parametrize("strays", [1, 5])
def test_a_setting_with_too_few_seeds_is_named_and_costs_the_others_nothing(cli, strays):
    write_setting(1, [0.9, 0.5, 0.5], test=0.6)
    write_setting(2, [0.8, 0.8, 0.8], test=0.7)
    for stray in range(strays):
        write_setting(3 + stray, [0.99], test=0.5)
    report = Written(cli)
    assert list(report.cells.loc["sgcn", ["mean", "seeds"]]) == pytest.approx([0.7, 3])
    assert report.says_everywhere("model.lr=3 (runs/lr3) has seed 0")


def test_more_seeds_for_one_setting_leave_the_others_in(cli):
    write_setting(1, [0.5, 0.5, 0.5, 1, 1, 1, 1, 1], test=0.6)
    write_setting(2, [0.7, 0.7, 0.7], test=0.7)
    report = Written(cli)
    assert report.cells.loc["sgcn", "mean"] == pytest.approx(0.7)
    assert "Left out" not in report.shown
