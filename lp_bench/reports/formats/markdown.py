"""The report as Markdown."""

import re
from collections.abc import Iterable

from lp_bench.reports.formats import layout
from lp_bench.reports.formats.legend import legend
from lp_bench.reports.glossary import explain_metric
from lp_bench.reports.significance import Standing
from lp_bench.reports.tables import Report, Section

# An underscore is markup only where it does not follow a letter or digit, so `cora_ml` stays.
_MARKUP = re.compile(r"[\\`*<>\[\]|&~$]|(?<![^\W_])_")


def markdown(report: Report) -> str:
    """The legend, the notes and each protocol's tables."""
    blocks = [legend(report.tables, second_style="Italic")]
    if report.notes:
        blocks.append("\n".join(f"- {_escape(str(note))}" for note in report.notes))
    for section in report.sections:
        blocks += _section(section)
    return "\n\n".join(block for block in blocks if block) + "\n"


def _section(section: Section) -> list[str]:
    blocks = [f"### {_escape(section.protocol)}", section.explanation]
    for table in section.tables:
        blocks.append(f"#### Test {_escape(table.metric)}")
        blocks.append(_escape(explain_metric(table.metric)))
        blocks += grid_blocks(layout.score_grids(table))
    time_grids = layout.time_grids(section)
    if time_grids:
        blocks.append(f"#### {layout.SECONDS_TITLE}")
        blocks += grid_blocks(time_grids)
    searched = layout.searched_choices(section)
    if searched:
        rows = [list(map(_escape, layout.settings_row(choice))) for choice in searched]
        blocks.append(f"#### {layout.SETTINGS_TITLE}")
        blocks.append(_table(layout.SETTINGS_HEADER, rows))
    return blocks


def grid_blocks(grids: Iterable[layout.Grid]) -> list[str]:
    """Each grid as a table, followed by its footnotes."""
    blocks = []
    for grid in grids:
        rows = [[_escape(model), *map(_cell, row)] for model, row in grid.rows.items()]
        blocks.append(_table(list(map(_escape, grid.header)), rows))
        blocks += map(_escape, grid.footnotes)
    return blocks


def _cell(entry: layout.Entry) -> str:
    figure = entry.figure
    if entry.standing is Standing.LEADS:
        figure = f"**{figure}**"
    elif entry.is_second:
        figure = f"*{figure}*"
    return f"{figure} {entry.aside}".strip()


def _table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def _escape(text: str) -> str:
    """Users' text on one line, with nothing that Markdown would read as markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
