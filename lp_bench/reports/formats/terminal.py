"""The report in the terminal."""

from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from lp_bench.reports.formats import layout
from lp_bench.reports.significance import Standing
from lp_bench.reports.tables import Place, Report

_CELL_WIDTH = 34  # Characters for the longest entry and its padding.
_MARGINS = 4


def show(report: Report) -> None:
    """Print the tables, then the legend and the notes, which so stay in view."""
    console = Console(markup=False, highlight=False, emoji=False)
    for section in report.sections:
        for table in section.tables:
            console.print(table.title, soft_wrap=True)
            _print_grids(console, layout.score_entries(table))
        if section.seconds:
            console.print(layout.SECONDS_TITLE)
            _print_grids(console, layout.time_entries(section))
        searched = layout.searched_choices(section)
        if searched:
            console.print(layout.SETTINGS_TITLE)
            settings = _empty_table(layout.SETTINGS_HEADER)
            for choice in searched:
                settings.add_row(*map(Text, layout.settings_row(choice)))
            console.print(settings)
    console.print(layout.legend(report.tables))
    for note in report.notes:
        console.print(str(note), soft_wrap=True)


def _empty_table(header: list[str]) -> RichTable:
    columns = [Column(Text(name), overflow="fold") for name in header]
    return RichTable(*columns, box=box.SIMPLE_HEAD)


def _print_grids(console: Console, entries: Mapping[Place, layout.Entry]) -> None:
    name_width = max(len(model) for model, _ in entries)
    fitting_columns = max((console.width - name_width - _MARGINS) // _CELL_WIDTH, 1)
    for grid in layout.grids(entries, fitting_columns):
        table = _empty_table(["model", *grid.datasets])
        for model, row in grid.rows.items():
            table.add_row(Text(model), *map(_styled, row))
        console.print(table)


def _styled(entry: layout.Entry) -> Text:
    style = "bold" if entry.standing is Standing.LEADS else ""
    return Text.assemble((entry.figure, style), " ", (entry.aside, "dim"))
