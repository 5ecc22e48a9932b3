"""What `lp_bench.report` returns."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lp_bench.host import host_preserved
from lp_bench.reports.formats.document import notebook_fragment
from lp_bench.reports.formats.markdown import markdown
from lp_bench.reports.formats.spreadsheets import cell_table
from lp_bench.reports.making import read_report, write_report
from lp_bench.reports.tables import Report

Folder = str | os.PathLike


def report(
    runs: Folder | Sequence[Folder],
    out: Folder | None = None,
    metrics: str | Sequence[str] | None = None,
) -> "ReportView":
    """Compare finished runs. A notebook shows the answer as tables and plots.

    Args:
        runs: A folder that is searched for results, a result of `train`, or a list of either.
        out: A folder for index.html, the Markdown, LaTeX and CSV tables, and the plots as PDF.
        metrics: One table for each. The default is those that suit each protocol.
    """
    folders = [runs] if isinstance(runs, str | os.PathLike) else runs
    names = [metrics] if isinstance(metrics, str) else list(metrics or [])
    with host_preserved():
        content = read_report([Path(folder).expanduser() for folder in folders], names)
        if out is not None:
            write_report(content, Path(out).expanduser())
    return ReportView(content)


class ReportView:
    """A report that shows as tables and plots in a notebook, and prints as Markdown."""

    def __init__(self, content: Report) -> None:
        self._content = content

    @property
    def table(self) -> pd.DataFrame:
        """One row for each cell, with the columns of tables.csv."""
        return cell_table(self._content)

    def __repr__(self) -> str:
        return markdown(self._content)

    def _repr_html_(self) -> str:
        with host_preserved():
            from lp_bench.reports.formats.page import body  # It loads matplotlib.

            return notebook_fragment(body(self._content))
