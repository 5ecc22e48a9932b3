"""The report in a real browser and through pdflatex. `make layout` runs these, and `make test` does not."""

import contextlib
import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from crowded_report import LABELS, LONG_FILE, MANY_MODELS, write_crowded_results

import lp_bench

pytestmark = pytest.mark.layout

PHONE_PIXELS = 390
A4_PIXELS = 718  # 210 mm, less a printer's margins of 10 mm.
SMALLEST_TEXT_PIXELS = 9

# Returns each piece of text that leaves the screen or its own cell, or is too small to read.
MISPLACED_TEXT = """(smallest) => {
  const misplaced = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const text = walker.currentNode;
    const holder = text.parentElement.closest("td, th, figure, body").getBoundingClientRect();
    const right = Math.min(holder.right, document.documentElement.clientWidth);
    const size = parseFloat(getComputedStyle(text.parentElement).fontSize);
    const range = document.createRange();
    range.selectNode(text);
    for (const box of text.data.trim() ? range.getClientRects() : []) {
      if (box.left < holder.left - 1 || box.right > right + 1 || size < smallest) {
        misplaced.push(text.data);
      }
    }
  }
  return misplaced;
}"""

# Returns each cell of scores that does not stand under its column's heading.
CELLS_OUT_OF_COLUMN = """() => [...document.querySelectorAll(".scores td")].filter(cell => {
  const heading = cell.closest("table").rows[0].cells[cell.cellIndex];
  return Math.abs(heading.getBoundingClientRect().right - cell.getBoundingClientRect().right) > 1;
}).map(cell => cell.textContent)"""


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not installed: the Makefile names the packages for `make layout`."
    return path


def output_of(name, *arguments, folder=None):
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The folder of a report on the crowded results."""
    folder = tmp_path_factory.mktemp("crowded")
    with contextlib.chdir(folder):
        write_crowded_results()
        lp_bench.report("runs", out="out")
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def opened(browser, report, width, media):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.emulate_media(media=media)
    page.goto((report / "index.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    return page


def scores_missing_from(pdf, report):
    text = output_of("pdftotext", "-raw", pdf, "-")
    scores = [f"{100 * mean:.2f}" for mean in pd.read_csv(report / "tables.csv")["mean"]]
    return [score for score in scores if text.count(score) < scores.count(score)]


@pytest.mark.parametrize(
    ("width", "media"), [(PHONE_PIXELS, "screen"), (A4_PIXELS, "print"), (1280, "screen")]
)
def test_all_text_of_the_page_can_be_read(browser, report, width, media):
    page = opened(browser, report, width, media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(MISPLACED_TEXT, SMALLEST_TEXT_PIXELS) == []
    assert page.evaluate(CELLS_OUT_OF_COLUMN) == []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for name in (*LABELS, LONG_FILE):
        assert page.locator(".scores th", has_text=name).first.is_visible()


def test_the_page_prints_every_score_on_a4(browser, report):
    page = opened(browser, report, A4_PIXELS, "print")
    page.pdf(path="page.pdf", format="A4")
    assert scores_missing_from("page.pdf", report) == []


def compile_strictly(name, folder):
    """Run pdflatex, and fail if anything sticks out of a line or a page."""
    output_of("pdflatex", "-interaction=nonstopmode", "-halt-on-error", name, folder=folder)
    log = (folder / f"{name}.log").read_text(errors="replace")
    assert (
        re.findall(r"Overfull.*|Float too large.*|Missing character.*|.*multiply defined", log)
        == []
    )
    return folder / f"{name}.pdf"


@pytest.mark.parametrize("options", ["letterpaper", "a4paper,twocolumn", "a4paper,11pt"])
def test_the_tables_compile_and_fit_the_page(report, options):
    shutil.copy(report / "tables.tex", ".")
    lines = [
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,tabularx}}",
        r"\begin{document}\input{tables}\end{document}",
    ]
    Path("paper.tex").write_text("\n".join(lines))
    pdf = compile_strictly("paper", Path.cwd())
    assert scores_missing_from(pdf, report) == []


def test_the_preview_compiles_with_every_table_and_plot(report):
    pdf = compile_strictly("preview", report / "for_paper")
    assert scores_missing_from(pdf, report) == []
    plots = list(report.glob("for_paper/plot-*.pdf"))
    assert len(re.findall(r"Figure \d+:", output_of("pdftotext", pdf, "-"))) == len(plots) > 0


def word_boxes(pdf):
    """The page's width and height, and each word as (left, top, right, bottom, text)."""
    page = ElementTree.fromstring(output_of("pdftotext", "-bbox", pdf, "-")).find(".//{*}page")
    corners = ("xMin", "yMin", "xMax", "yMax")
    words = [(*(float(word.get(corner)) for corner in corners), word.text) for word in page]
    return float(page.get("width")), float(page.get("height")), words


def test_plots_are_vectors_whose_words_neither_overlap_nor_leave_the_figure(report):
    slack = 2  # Points. A word's box is higher than its letters.
    for pdf in report.glob("for_paper/plot-*.pdf"):
        assert "image" not in output_of("pdfimages", "-list", pdf)
        assert "Type 3" not in output_of("pdffonts", pdf)
        width, height, words = word_boxes(pdf)
        for left, top, right, bottom, text in words:
            assert min(left, top, width - right, height - bottom) > -slack, (pdf.name, text)
        for one, other in combinations(words, 2):
            shared_width = min(one[2], other[2]) - max(one[0], other[0])
            shared_height = min(one[3], other[3]) - max(one[1], other[1])
            assert min(shared_width, shared_height) < slack, (pdf.name, one, other)


def test_a_plots_legend_names_every_model(report):
    text = output_of("pdftotext", report / "for_paper/plot-heart-accuracy-against-time.pdf", "-")
    assert set(MANY_MODELS) <= set(text.split())
    text = output_of("pdftotext", report / "for_paper/plot-random-accuracy-against-time.pdf", "-")
    assert all(name in text for name in ("_first", "β = 0.5 & 10% dropout", "U+56FE"))
