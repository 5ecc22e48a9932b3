"""The report as one HTML page that needs no network and runs no script."""

import base64
from html import escape

from lp_bench.report.candidates import Candidate
from lp_bench.report.formats import LEGEND, aside, grid, spread
from lp_bench.report.plots import plots
from lp_bench.report.tables import Cell, Table

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 1280px; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.5rem 0 0; border-bottom: 2px solid #1c2430 }
h2 small, p, td small { color: #5a6675; font-weight: normal }
h2 small { font-size: 0.65em } h3 { margin: 1.4rem 0 0.3rem; font-size: 1rem }
div { overflow-x: auto } img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 0.25rem 0.7rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #e3e7ec }
th:first-child { text-align: left } td.best { font-weight: bold; background: #e3f2e7 }
td small { display: block; line-height: 1 } td.close { background: #f3f9f4 } .problem { color: #a12622 }
"""


def _cell(cell: Cell) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in cell.chosen.settings.items())
    source = f"; published in Table {cell.published.table}" if cell.published else ""
    hint = escape(f"Best of {cell.tried} on validation: {settings}{source}")
    kind = "best" if cell.best else "close" if cell.close else ""
    return f'<td class="{kind}" title="{hint}">{spread(cell)} <small>{aside(cell)}</small></td>'


def _table(table: Table) -> str:
    rows = grid(table, lambda text: f"<th>{escape(text)}</th>", _cell)
    body = "".join(f"<tr>{''.join(row)}</tr>\n" for row in rows)
    return f"<h3>Test {escape(table.metric)}</h3><div><table>\n{body}</table></div>"


def page(tables: list[Table], candidates: list[Candidate], problems: list[str]) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>lp_bench report</title>',
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>',
        f"<h1>Link prediction results</h1><p>{escape(LEGEND)} Point at a cell for its settings.</p>",
        *(f'<p class="problem">Left out: {escape(problem)}</p>' for problem in problems),
    ]
    for protocol in dict.fromkeys(table.protocol for table in tables):
        own, (split, _, settings) = (
            [t for t in tables if t.protocol == protocol],
            protocol.partition(" "),
        )
        parts += [f"<h2>{escape(split)} <small>{escape(settings)}</small></h2>", *map(_table, own)]
        for title, picture in plots(own[0], candidates):
            source = f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
            parts.append(f'<h3>{title}</h3><img alt="{title}" src="{source}">')
    return "\n".join(parts) + "\n</html>\n"
