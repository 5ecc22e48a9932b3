"""From result folders to tables, plots and one HTML page.

`reading` finds the results, `candidates` pools their seeds, `selection` chooses each model's setting,
`significance` compares the models, `tables` holds the outcome, and `formats` shows it.
"""

from pathlib import Path

from lp_bench.errors import LPBenchError
from lp_bench.reports.candidates import gather
from lp_bench.reports.formats import terminal
from lp_bench.reports.tables import Report, build_report

PAGE_FILE = "index.html"


def make_report(folders: list[Path], out: Path | None, metrics: list[str] | None) -> None:
    """Print the tables for the results under `folders`, and write all formats into `out` if given.

    There is one table for each of `metrics`, or else for each metric that suits the protocol.
    """
    candidates, notes = gather(folders)
    if not candidates:
        problem = f"{', '.join(map(str, folders))} holds no usable result.json: check runs=."
        raise LPBenchError("\n".join([problem, *map(str, notes)]))

    report = build_report(candidates, notes, metrics)
    if out is not None:
        _write(report, out)
    terminal.show(report)
    if out is not None:
        print(f"Saved {out / PAGE_FILE}, with Markdown, LaTeX and CSV tables beside it.")


def _write(report: Report, out: Path) -> None:
    # These imports take seconds, which a report that is only printed should not wait for.
    from lp_bench.reports.formats.latex import latex
    from lp_bench.reports.formats.markdown import markdown
    from lp_bench.reports.formats.page import page
    from lp_bench.reports.formats.spreadsheets import write_spreadsheets
    from lp_bench.storage.writing import staged

    with staged(out, PAGE_FILE) as scratch:
        (scratch / "tables.md").write_text(markdown(report), encoding="utf-8")
        (scratch / "tables.tex").write_text(latex(report), encoding="utf-8")
        write_spreadsheets(report, scratch)
        (scratch / PAGE_FILE).write_text(page(report), encoding="utf-8")
