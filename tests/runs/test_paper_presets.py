"""The first paper's settings, and those that validation put in their place."""

import csv

import pytest

from lp_bench.runs.settings.composing import CONF
from lp_bench.runs.settings.config import job_and_folder, with_model
from lp_bench.runs.settings.presets import settings_tried

TUNED_CELL = ["dataset=router", "model=ssage", "preset=paper_tuned"]


def rows_of(preset):
    with (CONF / f"presets/{preset}.csv").open() as file:
        rows = list(csv.DictReader(file))
    filled = [{column: text for column, text in row.items() if text} for row in rows]
    return {(row["dataset"], row["model"]): row for row in filled}


def test_a_row_differs_from_the_paper_only_where_it_records_a_search():
    paper = rows_of("paper")
    for cell, row in rows_of("paper_tuned").items():
        assert "tried" in row or row == paper[cell]


def test_a_cell_of_the_paper_without_a_row_has_a_settings_file():
    for dataset, model in rows_of("paper").keys() - rows_of("paper_tuned").keys():
        assert (CONF / f"tuned/{model}/{dataset}.yaml").exists()


@pytest.mark.parametrize(
    ("typed", "sampler"), [([], "LinkedNegatives"), (["negatives=uniform"], "UniformNegatives")]
)
def test_a_preset_chooses_the_negatives_unless_they_are_typed(typed, sampler):
    job, _ = job_and_folder([*TUNED_CELL, *typed])
    assert job.negatives.target == f"lp_bench.sampling.{sampler}"
    for settings in (job.model.settings, with_model(job, "gcn").model.settings):
        assert settings["weight_decay"] > 0
        assert not {"negatives", "tried"} & settings.keys()


def test_only_a_searched_row_says_how_many_settings_were_tried():
    searched, _ = job_and_folder(TUNED_CELL)
    printed, _ = job_and_folder([*TUNED_CELL[:2], "preset=paper"])
    assert settings_tried(searched) == int(rows_of("paper_tuned")["router", "ssage"]["tried"])
    assert settings_tried(printed) is None


def test_the_short_runs_do_not_mix_their_settings_with_a_settings_file():
    job, _ = job_and_folder(["experiment=table10", "dataset=cora", "model=ssage"])
    assert job.model.settings["lr"] == 0.2
    assert job.model.settings["normalize"] == "l2"
