"""The report in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from lp_bench.reports.formats import layout
from lp_bench.reports.formats.legend import legend
from lp_bench.reports.significance import Standing
from lp_bench.reports.tables import Report, Table

# In characters.
_PADDING = 3
_SUMMARIES_WIDTH = 30
_SECONDS_WIDTH = 14


def show(report: Report) -> None:
    """Print the tables, then the legend and the notes, which so stay in view."""
    console = Console(markup=False, highlight=False, emoji=False)
    for section in report.sections:
        for table in section.tables:
            console.print(table.title, soft_wrap=True)
            _print_grids(console, layout.score_grids(table, _fitting_columns(console, table)))
        time_grids = layout.time_grids(section, max(console.width // _SECONDS_WIDTH - 1, 1))
        if time_grids:
            console.print(layout.SECONDS_TITLE)
            _print_grids(console, time_grids)
        searched = layout.searched_choices(section)
        if searched:
            console.print(layout.SETTINGS_TITLE)
            settings = _empty_table(layout.SETTINGS_HEADER)
            for choice in searched:
                settings.add_row(*map(Text, layout.settings_row(choice)))
            console.print(settings)
    console.print(legend(report.tables))
    for note in report.notes:
        console.print(str(note), soft_wrap=True)


def _empty_table(header: list[str]) -> RichTable:
    columns = [Column(Text(name), overflow="fold") for name in header]
    return RichTable(*columns, box=box.SIMPLE_HEAD)


def _fitting_columns(console: Console, table: Table) -> int:
    """How many datasets fit beside each other, and at least one."""
    entries = layout.score_entries(table)
    name_width = _PADDING + max(len(model) for model, _ in entries)
    cell_width = _PADDING + max(len(_styled(entry)) for entry in entries.values())
    return max((console.width - name_width - _SUMMARIES_WIDTH) // cell_width, 1)


def _print_grids(console: Console, grids: Iterable[layout.Grid]) -> None:
    for grid in grids:
        table = _empty_table(grid.header)
        for model, row in grid.rows.items():
            table.add_row(Text(model), *map(_styled, row))
        console.print(table)
        for footnote in grid.footnotes:
            console.print(footnote, soft_wrap=True)


def _styled(entry: layout.Entry) -> Text:
    style = ""
    if entry.standing is Standing.LEADS:
        style = "bold"
    elif entry.is_second:
        style = "underline"
    if not entry.aside:
        return Text(entry.figure, style)
    return Text.assemble((entry.figure, style), " ", (entry.aside, "dim"))
