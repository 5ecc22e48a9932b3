"""The report as CSV files, with metrics as fractions."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from lp_bench.data.files.output import write_table
from lp_bench.reports.commands import rerun_command
from lp_bench.reports.significance import Comparison
from lp_bench.reports.tables import Cell, Report, Table


def write_spreadsheets(report: Report, folder: Path) -> None:
    """Write every cell to tables.csv, the paired tests to tests.csv and the notes to notes.csv."""
    write_table(cell_table(report), folder / "tables.csv")

    tests = []
    for table in report.tables:
        for dataset, comparisons in table.comparisons.items():
            tests += [(table.protocol, table.metric, dataset, *test) for test in comparisons]
    columns = ["protocol", "metric", "dataset", *Comparison._fields]
    write_table(pd.DataFrame(tests, columns=columns), folder / "tests.csv")

    notes = [(str(note.topic), note.text) for note in report.notes]
    write_table(pd.DataFrame(notes, columns=["topic", "note"]), folder / "notes.csv")


def cell_table(report: Report) -> pd.DataFrame:
    """One row for each cell of each table."""
    cells = [_cell_row(table, cell) for table in report.tables for cell in table.cells.values()]
    return pd.DataFrame(cells)


def _cell_row(table: Table, cell: Cell) -> dict[str, Any]:
    chosen = cell.choice.chosen
    return {
        "protocol": table.protocol,
        "metric": table.metric,
        "dataset": chosen.dataset,
        "model": chosen.model,
        "mean": cell.mean,
        "std": cell.std,
        "seeds": len(cell.values),
        "seconds": chosen.seconds,
        "published": round(cell.published.percent / 100, 4) if cell.published else None,
        "published_table": cell.published.table if cell.published else None,
        "settings_tried": cell.choice.budget.settings,
        "settings": json.dumps(chosen.settings),
        "folder": str(chosen.result.folder),
        "standing": str(cell.standing),
        "approximate": cell.approximate,
        "setup_seconds": chosen.setup_seconds,
        "validation_metric": cell.choice.monitor,
        "validation": cell.choice.score,
        "code": chosen.code,
        "command": rerun_command(chosen),
        "best_published": round(cell.best_published / 100, 4) if cell.best_published else None,
        "second": cell.is_second,
        "average_rank": table.average_ranks.get(chosen.model),
        "tuning_seconds": cell.choice.budget.seconds,
        "tried_more": cell.choice.budget.has_more,
    }
