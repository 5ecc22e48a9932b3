"""A report from start to end: read the results, print the tables, write the files."""

from pathlib import Path

from lp_bench.errors import LPBenchError
from lp_bench.reports.candidates import gather
from lp_bench.reports.formats import terminal
from lp_bench.reports.reading import read_failures
from lp_bench.reports.tables import Report, build_report

PAGE_FILE = "index.html"


def make_report(folders: list[Path], out: Path | None, metrics: list[str] | None) -> None:
    """Print the tables for the results under `folders`, and write all formats into `out` if given.

    There is one table for each of `metrics`, or else for each metric that suits the protocol.
    """
    report = read_report(folders, metrics)
    if out is not None:
        write_report(report, out)
    terminal.show(report)
    if out is not None:
        print(f"Saved {out / PAGE_FILE}, with Markdown, LaTeX, CSV and PDF files beside it.")


def read_report(folders: list[Path], metrics: list[str] | None) -> Report:
    """The tables and notes for the results under `folders`."""
    candidates, notes = gather(folders)
    if not candidates:
        problem = f"{', '.join(map(str, folders))} holds no usable result.json: check runs=."
        raise LPBenchError("\n".join([problem, *map(str, notes)]))
    return build_report(candidates, read_failures(folders), notes, metrics)


def write_report(report: Report, out: Path) -> None:
    """Write the page, the Markdown, LaTeX and CSV tables and the plots into the folder `out`."""
    # These imports take seconds, which a report that is only printed should not wait for.
    from lp_bench.reports.formats.latex import latex
    from lp_bench.reports.formats.markdown import markdown
    from lp_bench.reports.formats.page import page
    from lp_bench.reports.formats.paper import PAPER_FILES, write_paper_files
    from lp_bench.reports.formats.spreadsheets import write_spreadsheets
    from lp_bench.storage.writing import staged

    with staged(out, PAGE_FILE, own=PAPER_FILES) as scratch:
        (scratch / "tables.md").write_text(markdown(report), encoding="utf-8")
        (scratch / "tables.tex").write_text(latex(report), encoding="utf-8")
        write_spreadsheets(report, scratch)
        write_paper_files(report, scratch)
        (scratch / PAGE_FILE).write_text(page(report), encoding="utf-8")
