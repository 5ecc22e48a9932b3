"""Tables for the terminal, Markdown, LaTeX and CSV."""

import json
import re
from collections.abc import Callable
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from lp_bench.report.tables import LEVEL, Cell, Table, Test

LEGEND = (
    "Percent, mean ± deviation (seeds) [published figure]. Each cell is the setting that is best on "
    "validation. Bold: the column's highest mean. †: not distinguishable from it (paired t-tests on "
    f"shared splits, Holm-corrected over the column, level {LEVEL})."
)
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "[": "{[}",
    "]": "{]}",
}


def spread(cell: Cell) -> str:
    deviation = "" if cell.std is None else f" ± {100 * cell.std:.2f}"
    return f"{100 * cell.mean:.2f}{deviation}{'†' * cell.close}"


def aside(cell: Cell) -> str:
    return f"({len(cell.values)})" + (f" [{cell.published.percent:.2f}]" if cell.published else "")


def grid(table: Table, text: Callable[[str], Any], cell: Callable[[Cell], Any]) -> list[list[Any]]:
    """The header and the rows. Cells that were not run stay empty."""
    rows = [[text(name) for name in ("model", *table.datasets)]]
    for model in table.models:
        found = (table.cells.get((model, dataset)) for dataset in table.datasets)
        rows.append([text(model), *(cell(c) if c else text("") for c in found)])
    return rows


def show(tables: list[Table]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)

    def cell(cell: Cell) -> Text:
        return Text.assemble(
            (spread(cell), "bold" if cell.best else ""), (f" {aside(cell)}", "dim")
        )

    for table in tables:
        header, *rows = grid(table, Text, cell)
        console.print(table.title, soft_wrap=True)
        fitting = max((console.width - max(map(len, table.models)) - 4) // 30, 1)
        for start in range(1, len(header), fitting):
            part = RichTable(
                *map(str, header[:1] + header[start : start + fitting]), box=box.SIMPLE_HEAD
            )
            for row in rows:
                if any(row[start : start + fitting]):
                    part.add_row(row[0], *row[start : start + fitting])
            console.print(part)
    console.print(LEGEND)


def markdown(tables: list[Table]) -> str:
    def text(words: str) -> str:
        return re.sub(r"([\\`*<>\[\]|&~$]|(?<![^\W_])_)", r"\\\1", " ".join(words.split()))

    def cell(cell: Cell) -> str:
        return f"{'**' * cell.best}{spread(cell)}{'**' * cell.best} {aside(cell)}"

    parts = [LEGEND]
    for table in tables:
        header, *rows = grid(table, text, cell)
        lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        parts += [f"### {text(table.title)}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def latex(tables: list[Table]) -> str:
    def text(words: str) -> str:
        return re.sub(r"[\\~^<>|±†\[\]&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), words)

    def cell(cell: Cell) -> str:
        value = rf"\textbf{{{text(spread(cell))}}}" if cell.best else text(spread(cell))
        return rf"{value} {{\scriptsize {text(aside(cell))}}}"

    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        header, *rows = (" & ".join(row) + r" \\" for row in grid(table, text, cell))
        lines += [r"\begin{table}", rf"\caption{{{text(f'{table.title}. {LEGEND}')}}}"]
        lines += [
            rf"\begin{{tabular}}{{l{'r' * len(table.datasets)}}}",
            r"\toprule",
            header,
            r"\midrule",
        ]
        lines += [*rows, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


def cell_frame(tables: list[Table]) -> pd.DataFrame:
    """Every cell, with its metrics as fractions."""
    return pd.DataFrame(
        {
            "protocol": table.protocol,
            "metric": table.metric,
            "dataset": dataset,
            "model": model,
            "mean": cell.mean,
            "std": cell.std,
            "seeds": len(cell.values),
            "seconds": cell.chosen.seconds,
            "published": cell.published and round(cell.published.percent / 100, 4),
            "published_table": cell.published and cell.published.table,
            "settings_tried": cell.tried,
            "settings": json.dumps(cell.chosen.settings),
            "folder": str(cell.chosen.result.folder),
        }
        for table in tables
        for (model, dataset), cell in table.cells.items()
    )


def test_frame(tables: list[Table]) -> pd.DataFrame:
    rows = [(table.protocol, table.metric, *test) for table in tables for test in table.tests]
    return pd.DataFrame(rows, columns=["protocol", "metric", *Test._fields])
