"""The report's tables as floats for pdflatex, each small enough for one page.

Sizes are those of the class `article`, whose text is narrower and shorter than most templates'.
"""

import hashlib
import math
import re
from collections.abc import Iterator

from lp_bench.reports.formats import layout
from lp_bench.reports.formats.latex_text import escape
from lp_bench.reports.formats.legend import legend
from lp_bench.reports.glossary import GROUPS, metric_title
from lp_bench.reports.significance import Standing
from lp_bench.reports.tables import Report, Section, Table

PACKAGES_COMMENT = r"% Needs \usepackage{booktabs,tabularx}."

_MOST_COLUMNS = 4
_MOST_TIME_COLUMNS = 6
_MOST_LINES = 38  # For the header, the rows and the footnotes, between the caption and the legend.
_LETTERS_IN_A_LINE = 80
_LETTERS_FOR_SUMMARIES = 22
_LETTERS_IN_A_COLUMN = 10
_LETTERS_IN_A_WORD = 30  # In running text, where a line holds a much longer word than a cell does.
_WAITING_FLOATS = 16  # LaTeX stops with an error when too many floats wait for a page.

_WRAPPING_COLUMN = r">{\raggedright\arraybackslash}X"
_SUMMARY_COLUMN = r"@{\hspace{6pt}}r"
_WRAPPING_NUMBER_COLUMN = r">{\raggedleft\arraybackslash}X"


def latex(report: Report) -> str:
    """A fragment to `\\input`: all tables, and then the notes as a list."""
    floats = [one for group in floats_by_name(report).values() for one in group]
    blocks = [PACKAGES_COMMENT, join_floats(floats)]
    if report.notes:
        items = [rf"\item {prose(str(note))}" for note in report.notes]
        blocks.append("\n".join([r"\begin{itemize}\raggedright", *items, r"\end{itemize}"]))
    return "\n\n".join(blocks) + "\n"


def join_floats(floats: list[str]) -> str:
    """The floats one after another, with a page break wherever LaTeX needs one to go on."""
    groups = []
    for start in range(0, len(floats), _WAITING_FLOATS):
        groups.append("\n\n".join(floats[start : start + _WAITING_FLOATS]))
    return "\n\n\\clearpage\n\n".join(groups)


def floats_by_name(report: Report) -> dict[str, list[str]]:
    """Each table's floats, under a name such as `random-auc`. Their label is `tab:` and that name."""
    floats = {}
    for section in report.sections:
        prefix = section_name(section, report)
        for table in section.tables:
            name = f"{prefix}-{slug(table.metric)}"
            floats[name] = _floats(name, _caption(table), list(_score_bodies(table)))

        name = f"{prefix}-seconds"
        caption = f"{layout.SECONDS_TITLE}, under the split {section.protocol}."
        floats[name] = _floats(name, caption, list(_time_bodies(section)))

        name = f"{prefix}-settings"
        caption = f"{layout.SETTINGS_TITLE}, under the split {section.protocol}."
        floats[name] = _floats(name, caption, list(_settings_bodies(section)))
    return {name: group for name, group in floats.items() if group}


def section_name(section: Section, report: Report) -> str:
    """The split's name, with a hash of the protocol if the report has that split more than once."""
    name = slug(section.split)
    if sum(slug(other.split) == name for other in report.sections) == 1:
        return name
    return f"{name}-{hashlib.sha256(section.protocol.encode()).hexdigest()[:6]}"


def slug(text: str) -> str:
    """The text as a part of a file's name or of a label."""
    return re.sub("[^a-z0-9]+", "-", text.lower())


def prose(text: str) -> str:
    """Running text as LaTeX."""
    return escape(re.sub(r'"([^"]*)"', r"``\1''", text), _LETTERS_IN_A_WORD)


def _caption(table: Table) -> str:
    caption = f"Test {metric_title(table.metric)} (%)"
    group = table.metric.rpartition("/")[0]
    if group:
        caption += f" on {GROUPS.get(group, group)},"
    return f"{caption} under the split {table.protocol}."


def _floats(name: str, caption: str, bodies: list[str]) -> list[str]:
    floats = []
    for number, body in enumerate(bodies, start=1):
        part = f" Part {number} of {len(bodies)}." if len(bodies) > 1 else ""
        label = name if number == 1 else f"{name}-part-{number}"
        lines = [
            r"\begin{table*}[tp]",  # The star spans both columns in a template that has two.
            rf"\caption{{{prose(caption + part)}}}",
            rf"\label{{tab:{label}}}",
            r"\smallskip\footnotesize\setlength{\tabcolsep}{2pt}",
            body,
            r"\end{table*}",
        ]
        floats.append("\n".join(lines))
    return floats


def _score_bodies(table: Table) -> Iterator[str]:
    seed_counts = {len(cell.values) for cell in table.cells.values()}
    shared_seeds = seed_counts.pop() if len(seed_counts) == 1 else None
    table_legend = legend([table], seeds=shared_seeds)
    for grid in layout.score_grids(table, _MOST_COLUMNS):
        if shared_seeds:
            grid = _without_seeds(grid)
        for part in _page_sized(grid):
            small_print = r"\par ".join(map(prose, [*part.footnotes, table_legend]))
            tabular = _grid_tabular(part, _WRAPPING_COLUMN)
            yield "\n".join(
                [tabular, rf"\par\smallskip{{\scriptsize\raggedright {small_print}\par}}"]
            )


def _time_bodies(section: Section) -> Iterator[str]:
    for grid in layout.time_grids(section, _MOST_TIME_COLUMNS):
        for part in _page_sized(grid):
            yield _grid_tabular(part, _WRAPPING_NUMBER_COLUMN)


def _settings_bodies(section: Section) -> Iterator[str]:
    rows = [layout.settings_row(choice) for choice in layout.searched_choices(section)]
    columns = _WRAPPING_COLUMN * 2 + r"lr@{\quad}>{\raggedright\arraybackslash}p{0.4\linewidth}"
    letters_for_values = int(0.4 * _LETTERS_IN_A_LINE)
    heights = []
    for model, dataset, _, _, values in rows:
        name_lines = max(_lines(name, _LETTERS_IN_A_COLUMN) for name in (model, dataset))
        heights.append(max(name_lines, _lines(values, letters_for_values)))
    for page in _pages(heights, _MOST_LINES):
        cells = [list(map(_name, row)) for row in rows[page]]
        yield _tabular(columns, layout.SETTINGS_HEADER, cells)


def _without_seeds(grid: layout.Grid) -> layout.Grid:
    rows = {
        model: [entry._replace(seeds=None) for entry in row] for model, row in grid.rows.items()
    }
    return grid._replace(rows=rows)


def _page_sized(grid: layout.Grid) -> Iterator[layout.Grid]:
    """The grid in parts whose rows fit one page, by an estimate of how its cells wrap."""
    letters = (_LETTERS_IN_A_LINE - _LETTERS_FOR_SUMMARIES) // (len(grid.datasets) + 1)
    heights = []
    for model, row in grid.rows.items():
        texts = [model, *(f"{entry.value}±{entry.deviation}{entry.aside}" for entry in row)]
        footnotes = {entry.footnote for entry in row}
        footnote_lines = sum(_lines(footnote, _LETTERS_IN_A_LINE) for footnote in footnotes)
        heights.append(max(_lines(text, letters) for text in texts) + footnote_lines)

    header_lines = max(_lines(dataset, letters) for dataset in grid.datasets)
    rows = list(grid.rows.items())
    for page in _pages(heights, _MOST_LINES - header_lines):
        yield grid._replace(rows=dict(rows[page]))


def _lines(text: str, letters_in_a_line: int) -> int:
    return math.ceil(len(text) / letters_in_a_line)


def _pages(heights: list[int], most_lines: int) -> Iterator[slice]:
    """The rows of each page, given the lines that each row takes."""
    start = 0
    for row in range(1, len(heights)):
        if sum(heights[start : row + 1]) > most_lines:
            yield slice(start, row)
            start = row
    if heights:
        yield slice(start, len(heights))


def _grid_tabular(grid: layout.Grid, dataset_column: str) -> str:
    columns = _WRAPPING_COLUMN + dataset_column * len(grid.datasets)
    columns += _SUMMARY_COLUMN * len(grid.summaries)
    rows = [[_name(model), *map(_cell, row)] for model, row in grid.rows.items()]
    return _tabular(columns, grid.header, rows)


def _tabular(columns: str, header: list[str], rows: list[list[str]]) -> str:
    """A table as wide as the text, in which the X columns share what the others leave."""
    lines = [
        rf"\begin{{tabularx}}{{\linewidth}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        _row(list(map(_name, header))),
        r"\midrule",
        *map(_row, rows),
        r"\bottomrule",
        r"\end{tabularx}",
    ]
    return "\n".join(lines)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _name(text: str) -> str:
    return escape(text, _LETTERS_IN_A_COLUMN)


def _cell(entry: layout.Entry) -> str:
    text = prose(entry.value)
    if entry.standing is Standing.LEADS:
        text = rf"\textbf{{{text}}}"
    elif entry.is_second:
        text = rf"\underline{{{text}}}"
    if entry.deviation:
        text += rf"\allowbreak{{\scriptsize$\pm${entry.deviation}}}"
    if entry.mark:
        text += rf"\textsuperscript{{{prose(entry.mark)}}}"
    if entry.aside:
        text += rf" {{\scriptsize {prose(entry.aside)}}}"
    return text
