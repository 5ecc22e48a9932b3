"""The report as one HTML page that needs no network and runs no script."""

import base64
from collections.abc import Iterable
from html import escape

from lp_bench.markup import bullets, element, header_row
from lp_bench.reports.candidates import describe_settings
from lp_bench.reports.commands import rerun_command
from lp_bench.reports.formats import layout
from lp_bench.reports.formats.document import document
from lp_bench.reports.formats.legend import legend
from lp_bench.reports.formats.plots import Look, Plot, assign_looks, plots
from lp_bench.reports.glossary import explain_metric
from lp_bench.reports.selection import Choice
from lp_bench.reports.tables import Report, Section

_MOST_COLUMNS = 5  # Datasets that fit beside the models' names on a phone and on A4.


def page(report: Report) -> str:
    """The whole document, with its style and its plots inside."""
    return document("Link prediction results", body(report))


def body(report: Report) -> str:
    """The legend, the notes and each protocol's tables and plots."""
    parts = [element("p", legend(report.tables))]
    parts.append(bullets(map(str, report.notes), "notes"))

    looks = assign_looks(report)
    for section in report.sections:
        parts += _section(section, looks)
    return "\n".join(parts)


def _section(section: Section, looks: dict[str, Look]) -> list[str]:
    split, _, settings = section.protocol.partition(" ")
    parts = [
        f"<h2>{escape(split)} {element('small', settings)}</h2>",
        element("p", section.explanation),
    ]
    for table in section.tables:
        parts.append(element("h3", f"Test {table.metric}"))
        parts.append(element("p", explain_metric(table.metric)))
        parts += _grids(layout.score_grids(table, _MOST_COLUMNS))
    time_grids = layout.time_grids(section, _MOST_COLUMNS)
    if time_grids:
        parts.append(element("h3", layout.SECONDS_TITLE))
        parts.append(
            element("p", "Each model's own time, without loading, splitting or its teacher.")
        )
        parts += _grids(time_grids)
    if section.tables:
        for plot in plots(section.tables[0], looks):
            parts += _plot(plot, looks)
    return parts + _settings(section)


def _grids(grids: Iterable[layout.Grid]) -> list[str]:
    lines = []
    for grid in grids:
        header = [element("th", "model")]
        header += [element("th", dataset) for dataset in grid.datasets]
        header += [element("th", name, "summary") for name in grid.summaries]
        lines.append(f'<table class="scores"><thead><tr>{"".join(header)}</tr></thead>')
        for model, row in grid.rows.items():
            scores = row[: len(grid.datasets)]
            summaries = row[len(grid.datasets) :]
            cells = [element("th", model), *map(_cell, scores)]
            cells += [element("td", entry.figure, "summary") for entry in summaries]
            lines.append(f"<tr>{''.join(cells)}</tr>")
        lines.append("</table>")
        lines += [element("p", footnote, "footnote") for footnote in grid.footnotes]
    return lines


def _cell(entry: layout.Entry) -> str:
    style = entry.standing.name.lower()
    text = entry.figure.replace("± ", "±\N{NO-BREAK SPACE}")
    figure = element("u" if entry.is_second else "span", text)
    return f'<td class="{style}">{figure} {element("small", entry.aside)}</td>'


def _settings(section: Section) -> list[str]:
    lines = [element("h3", layout.SETTINGS_TITLE)]
    lines.append(f'<table class="settings">{header_row(layout.SETTINGS_HEADER)}')
    for choice in section.choices.values():
        *texts, differing = layout.settings_row(choice)
        cells = "".join(element("td", text) for text in texts)
        lines.append(f"<tr>{cells}<td>{escape(differing)}{_details(choice)}</td></tr>")
    return [*lines, "</table>"]


def _details(choice: Choice) -> str:
    chosen = choice.chosen
    origin = f"In {chosen.result.folder}, by code {chosen.code}."
    if chosen.setup_seconds:
        origin += f" Set-up took {layout.format_seconds(chosen.setup_seconds)} s in all."
    parts = [
        element("summary", "All settings and the command"),
        element("p", describe_settings(chosen.settings)),
        element("p", origin),
        element("code", rerun_command(chosen)),
    ]
    return f"<details>{''.join(parts)}</details>"


def _plot(plot: Plot, looks: dict[str, Look]) -> list[str]:
    """The browser sets the names, since it wraps them and has fonts for every script."""
    key = ""
    for model in plot.models:
        look = looks[model]
        key += f'<span><b style="color: {look.colour}">{look.symbol}</b> {escape(model)}</span> '
    lines = [element("h3", plot.title), f'<p class="key">{key}</p>']
    for dataset, svg in plot.panels.items():
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        image = f'<img alt="{plot.title}" src="{source}">'
        lines.append(f"<figure>{element('figcaption', dataset)}{image}</figure>")
    return lines
