"""Rewrite the tables of docs/results.md from result folders: results_page.py DIR [DIR ...]"""

import sys
from pathlib import Path

from lp_bench.report.candidates import gather
from lp_bench.report.formats import markdown
from lp_bench.report.tables import make_tables

PAGE = Path(__file__).parents[1] / "docs/results.md"
MARK = "<!-- scripts/results_page.py writes what follows. -->"
TOLERANCE = 1.5


def comparable(model: str, dataset: str) -> bool:
    """The paper's E-coli is another graph, and its `utgin` on USAir has a misprinted depth."""
    return dataset != "ecoli" and (model, dataset) != ("utgin", "usair")


def main(folders: list[Path]) -> None:
    candidates, problems = gather(folders)
    if problems:
        sys.exit("\n".join(problems))
    tables = make_tables(candidates)
    gaps = {
        key: 100 * cell.mean - cell.published.percent
        for table in tables
        for key, cell in table.cells.items()
        if cell.published and cell.published.table in (2, 4) and comparable(*key)
    }
    short = [
        f"`{m}` on {d} ({gap:+.1f})" for (m, d), gap in sorted(gaps.items()) if gap < -TOLERANCE
    ]
    agreement = (
        f"Of the {len(gaps)} measured cells of the first paper's Tables 2 and 4, "
        f"{len(gaps) - len(short)} ({1 - len(short) / len(gaps):.0%}) are within {TOLERANCE} points "
        f"of the published figure or above it. Further below: {', '.join(short) or 'none'}."
    )
    head = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    PAGE.write_text(f"{head}{MARK}\n\n{agreement}\n\n{markdown(tables)}", encoding="utf-8")


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
