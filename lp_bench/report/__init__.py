"""From result folders to tables, plots and one HTML page."""

import sys
from pathlib import Path

from lp_bench.errors import require
from lp_bench.report import formats
from lp_bench.report.candidates import Candidate, gather
from lp_bench.report.tables import Table, make_tables


def make_report(folders: list[Path], out: Path | None, metrics: list[str] | None) -> None:
    candidates, problems = gather(folders)
    for problem in problems:
        print(f"Left out: {problem}", file=sys.stderr)
    require(candidates, f"{', '.join(map(str, folders))} holds no result.json: check runs=.")
    tables = make_tables(candidates, metrics)
    require(tables, f"No result has {' or '.join(metrics or [])}: check metrics=.")
    if out is not None:
        _write(out, tables, candidates, problems)
    formats.show(tables)
    if out is not None:
        print(f"Saved {out / 'index.html'}, with Markdown, LaTeX and CSV tables beside it.")


def _write(
    out: Path, tables: list[Table], candidates: list[Candidate], problems: list[str]
) -> None:
    from lp_bench.data.files.output import write_table
    from lp_bench.report.page import page
    from lp_bench.storage.writing import staged

    with staged(out, "index.html") as scratch:
        (scratch / "tables.md").write_text(formats.markdown(tables), encoding="utf-8")
        (scratch / "tables.tex").write_text(formats.latex(tables), encoding="utf-8")
        write_table(formats.cell_frame(tables), scratch / "tables.csv")
        write_table(formats.test_frame(tables), scratch / "tests.csv")
        (scratch / "index.html").write_text(page(tables, candidates, problems), encoding="utf-8")
