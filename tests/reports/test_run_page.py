"""Each run's run.html says what result.json says, keeps names as text, and never costs the run."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from graphs import communities

import lp_bench
from lp_bench import LPBenchWarning
from lp_bench.metrics.calibration import Bin, reliability
from lp_bench.reports.run_page import samples, sections
from lp_bench.reports.run_page.drawings import reliability_plot

MARKUP = "<script>alert('&amp;')</script>"
QUICK = {"model": "cn", "metrics": ["auc", "recall@20"], "beside": [], "out": "run"}


@pytest.fixture
def without_run_pages():
    """Here the jobs write their pages."""


class Page(HTMLParser):
    """A run's page as a browser reads it: its tags, attributes, text and rows of cells."""

    def __init__(self, folder="run"):
        super().__init__()
        self.tags = set()
        self.attributes = set()
        self.text = ""
        self.rows = []
        self.in_cell = False
        self.feed(Path(folder, "run.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        if tag == "tr":
            self.rows.append([])
        if tag in ("th", "td"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self.in_cell = False

    def handle_data(self, text):
        self.text += text
        if self.in_cell:
            self.rows[-1][-1] += text


def links(prefix="n"):
    edges = pd.DataFrame(communities().edges.T.numpy(), columns=["source", "target"])
    return edges.map(lambda node: f"{prefix}{node}")


def test_the_page_agrees_with_the_result_and_the_predictor():
    result = lp_bench.train("cn", links(), metrics=["recall@20", "auc"], beside=["ra"], out="run")
    page = Page()
    for metric in ("recall@20", "auc"):
        means = [
            model["summary"]["test"][metric]["mean"] for model in (result, result.beside["ra"])
        ]
        assert [metric, *(f"{100 * mean:.2f}" for mean in means)] in page.rows
    for band, entry in result.runs[0]["by_degree"].items():
        [row] = [row for row in page.rows if row[0].startswith(f"{band} ({entry['links']} link")]
        assert row[1] == f"{100 * entry['auc']:.2f}"
    for point in reliability(result.runs[0]):
        shares = [f"{100 * share:.3f}" for share in (point.promised, point.observed)]
        assert [*shares, f"{point.pairs:,}"] in page.rows
    assert all(sentence in page.text for sentence in [*result.input, *result.warnings])

    nodes = re.findall(r"For (n\d+), with", page.text)
    lists = lp_bench.load(result).top_k(nodes, 5, explain=True)
    shown = [row for row in page.rows if re.match(r"n\d+", row[0])]
    assert len(nodes) == 3
    for row, offer in zip(shown, lists.itertuples(), strict=True):
        reason = f"via: {offer.via}" if offer.via else ""
        assert row[0] == offer.target + reason
        assert float(row[1]) == offer.score
        assert float(row[2].rstrip("%")) == pytest.approx(100 * offer.probability, rel=0.01)


def test_names_and_titles_stay_text_and_nothing_is_fetched():
    names = [f"{MARKUP}{node}" for node in range(120)]
    nodes = pd.DataFrame({"id": names, "title": [f"<img src=x> {n}" for n in range(120)]})
    nodes["size"] = [node % 7 / 2 for node in range(120)]
    lp_bench.train(dataset=links(MARKUP), features=nodes, **QUICK)
    page = Page()
    assert re.search(rf"For <img src=x> (\d+) \({re.escape(MARKUP)}\1\)", page.text)
    assert "; <img src=x>" in page.text  # The neighbours under via go by their titles too.
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href"}


def test_new_nodes_get_rows_of_their_own(cli, files):
    shown = cli(*files, "model=cn", "split=production", "hydra.run.dir=run")
    assert str(Path("run", "run.html")) in shown
    test = lp_bench.report("run").table.set_index(["model", "metric"])["mean"]
    [row] = [row for row in Page().rows if "a known and a new node" in row[0]]
    assert row[1:] == [f"{100 * test[model, 'old_new/auc']:.2f}" for model in ("cn", "ra")]


def test_each_job_of_a_sweep_has_a_page(cli, files):
    cli("-m", *files, "model=cn", "hydra.sweep.dir=sweep")
    [page] = Path("sweep").glob("*/run.html")
    assert "cn on edges.csv" in Page(page.parent).text


def test_page_false_leaves_no_page_of_an_earlier_run():
    lp_bench.train(dataset=links(), **QUICK)
    lp_bench.train(dataset=links(), page=False, **QUICK)
    assert not Path("run/run.html").exists()


@pytest.mark.parametrize(
    ("module", "step", "has_page"), [(samples, "load", True), (sections, "reliability", False)]
)
def test_a_failure_to_draw_is_a_warning_and_keeps_the_run(monkeypatch, module, step, has_page):
    monkeypatch.setattr(module, step, lambda *_: 1 / 0)
    with pytest.warns(LPBenchWarning, match="page.*ZeroDivisionError"):
        result = lp_bench.train(dataset=links(), **QUICK)
    assert Path("run/run.html").exists() == has_page
    assert len(lp_bench.load(result).top_k(["n0"], 3)) == 3


@pytest.mark.parametrize(("metric", "has_lists"), [("auc", False), ("recall@20", True)])
def test_only_a_job_with_list_metrics_ranks_samples(metric, has_lists):
    result = lp_bench.train("cn", links(), metrics=[metric], beside=[])
    assert ('class="lists"' in (result.folder / "run.html").read_text("utf-8")) == has_lists


def test_kept_promises_lie_on_the_diagonal_and_empty_groups_on_the_edge():
    plot = reliability_plot([Bin(0.01, 0.01, 100), Bin(1, 1, 5), Bin(0.1, 0, 9)])
    left, bottom, right, top = re.search(r'"ideal" d="M(\d+) (\d+)L(\d+) (\d+)', plot).groups()
    points = re.findall(r'circle class="(\w+)" cx="(\d+)\.0" cy="(\d+)\.0"', plot)
    middle = str((int(left) + int(right)) // 2)
    assert points == [("solid", left, bottom), ("solid", right, top), ("hollow", middle, bottom)]
