"""The files that go into a paper: one for each table and plot, and a document that shows them all."""

from pathlib import Path

from lp_bench.reports.formats import latex
from lp_bench.reports.formats.figures import pdf_figures
from lp_bench.reports.formats.plots import assign_looks
from lp_bench.reports.tables import Report

_FOLDER = "for_paper"
_PREVIEW_FILE = "preview.tex"
#: The files of an earlier report in the same folder, which would pass for current if they stayed.
PAPER_FILES = (f"{_FOLDER}/table-*.tex", f"{_FOLDER}/plot-*.pdf")


def write_paper_files(report: Report, out: Path) -> None:
    """Write them into a new folder in `out`."""
    folder = out / _FOLDER
    folder.mkdir()
    blocks = [*_write_tables(report, folder), *_write_plots(report, folder)]
    lines = [
        r"\documentclass[a4paper]{article}",
        r"\usepackage{booktabs,tabularx,graphicx}",
        r"\begin{document}",
        latex.join_floats(blocks),
        r"\end{document}",
    ]
    (folder / _PREVIEW_FILE).write_text("\n".join(lines) + "\n", encoding="utf-8")


def _write_tables(report: Report, folder: Path) -> list[str]:
    """Return the LaTeX that includes each file."""
    inputs = []
    for name, floats in latex.floats_by_name(report).items():
        text = f"{latex.PACKAGES_COMMENT}\n{latex.join_floats(floats)}\n"
        (folder / f"table-{name}.tex").write_text(text, encoding="utf-8")
        inputs.append(rf"\input{{table-{name}}}\clearpage")
    return inputs


def _write_plots(report: Report, folder: Path) -> list[str]:
    """Return a float for each file. The plots of a protocol show its first table."""
    looks = assign_looks(report)
    floats = []
    for section in report.sections:
        if not section.tables:
            continue
        for title, pdf in pdf_figures(section.tables[0], looks).items():
            name = f"{latex.section_name(section, report)}-{latex.slug(title)}"
            (folder / f"plot-{name}.pdf").write_bytes(pdf)
            floats.append(_figure_float(name, f"{title}, under the split {section.protocol}."))
    return floats


def _figure_float(name: str, caption: str) -> str:
    size = r"width=\linewidth,height=0.85\textheight,keepaspectratio"
    lines = [
        r"\begin{figure*}[tp]",
        r"\centering",
        rf"\includegraphics[{size}]{{plot-{name}.pdf}}",
        rf"\caption{{{latex.prose(caption)}}}",
        rf"\label{{fig:{name}}}",
        r"\end{figure*}",
    ]
    return "\n".join(lines)
