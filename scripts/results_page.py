"""Rewrite the tables of docs/results.md from result folders: results_page.py DIR [DIR ...]"""

import sys
from pathlib import Path

from lp_bench.reports.candidates import Candidate, gather
from lp_bench.reports.formats.markdown import markdown
from lp_bench.reports.tables import Cell, Place, Report, build_report

PAGE = Path(__file__).parents[1] / "docs/results.md"
MARK = "<!-- scripts/results_page.py writes what follows. -->"
TOLERANCE = 1.5  # Percentage points.
PAPER_TABLES = (2, 4)
MISPRINTED_DEPTH = ("utgin", "usair")
SEARCHED_SETTINGS = ("layers", "lr", "hidden")


def paper_cells(candidates: list[Candidate]) -> dict[Place, Cell]:
    """The cells that have a figure in one of `PAPER_TABLES`."""
    cells = {}
    for table in build_report(candidates, []).tables:
        for place, cell in table.cells.items():
            in_paper = cell.published and cell.published.table in PAPER_TABLES
            if in_paper and place != MISPRINTED_DEPTH:
                cells[place] = cell
    return cells


def gap(cell: Cell) -> float:
    """Our percentage minus the published one."""
    assert cell.published
    return 100 * cell.mean - cell.published.percent


def count_close(cells: dict[Place, Cell]) -> str:
    """How many cells are within the tolerance or above it, and their share."""
    close = [cell for cell in cells.values() if gap(cell) >= -TOLERANCE]
    return f"{len(close)} ({len(close) / len(cells):.0%})"


def shortfall_row(place: Place, before: Cell, after: Cell) -> str:
    """A cell's gap before and after the search, and the setting that the search chose."""
    model, dataset = place
    start = f"| {dataset} | `{model}` | {gap(before):+.2f} |"
    if len(after.choice.compared) == 1:
        return f"{start} | |"
    config = after.choice.chosen.config
    words = [f"{key}={config[key]}" for key in SEARCHED_SETTINGS if config[key] is not None]
    return f"{start} {gap(after):+.2f} | `{' '.join(words)}` |"


def agreement(candidates: list[Candidate]) -> str:
    """The section that compares our cells with the first paper's."""
    # scripts/search_grid.py runs its jobs with tuned=none.
    without_search = [c for c in candidates if c.result.get("tuned") != "none"]
    before = paper_cells(without_search)
    after = paper_cells(candidates)
    lines = [
        "## Agreement with the first paper\n",
        f"Of the {len(after)} measured cells of its Tables 2 and 4, **{count_close(after)}** are "
        f"within {TOLERANCE} points of the published figure or above it, and {count_close(before)} "
        "without the search. These cells were further below:\n",
        "| Graph | Model | Gap | Gap after the search | Best on validation |",
        "|---|---|---|---|---|",
    ]
    for place in sorted(before, key=lambda place: (place[1], place[0])):
        if gap(before[place]) < -TOLERANCE:
            lines.append(shortfall_row(place, before[place], after[place]))
    return "\n".join(lines)


def main(folders: list[Path]) -> None:
    """Replace what follows `MARK` on the page."""
    candidates, notes = gather(folders)
    if notes:
        sys.exit("\n".join(map(str, notes)))
    report = build_report(candidates, [])
    # The notes name folders of this machine, so they go to the terminal and not into the docs.
    for note in report.notes:
        print(note)
    tables = markdown(Report(report.sections, notes=[]))
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    parts = [introduction + MARK, agreement(candidates), "## Tables", tables]
    PAGE.write_text("\n\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
