"""Rewrite the tables of docs/results.md from result folders: results_page.py DIR [DIR ...]"""

import sys
from pathlib import Path

from lp_bench.report.candidates import Candidate, gather
from lp_bench.report.formats import markdown
from lp_bench.report.tables import Cell, make_tables

PAGE = Path(__file__).parents[1] / "docs/results.md"
MARK = "<!-- scripts/results_page.py writes what follows. -->"
TOLERANCE = 1.5
Cells = dict[tuple[str, str], Cell]


def comparable(model: str, dataset: str) -> bool:
    """The paper's E-coli is another graph, and its `utgin` on USAir has a misprinted depth."""
    return dataset != "ecoli" and (model, dataset) != ("utgin", "usair")


def from_search(candidate: Candidate) -> bool:
    return candidate.result.get("tuned") == "none"


def paper_cells(candidates: list[Candidate]) -> Cells:
    return {
        key: cell
        for table in make_tables(candidates)
        for key, cell in table.cells.items()
        if cell.published and cell.published.table in (2, 4) and comparable(*key)
    }


def gap(cell: Cell) -> float:
    assert cell.published
    return 100 * cell.mean - cell.published.percent


def share(cells: Cells) -> str:
    close = sum(gap(cell) >= -TOLERANCE for cell in cells.values())
    return f"{close} ({close / len(cells):.0%})"


def agreement(candidates: list[Candidate]) -> str:
    before = paper_cells([c for c in candidates if not from_search(c)])
    after = paper_cells(candidates)
    lines = [
        "## Agreement with the first paper\n",
        f"Of the {len(after)} measured cells of its Tables 2 and 4, **{share(after)}** are within "
        f"{TOLERANCE} points of the published figure or above it, and {share(before)} without the "
        "search. These cells were further below:\n",
        "| Graph | Model | Gap | Gap after the search | Best on validation |",
        "|---|---|---|---|---|",
    ]
    for (model, dataset), cell in sorted(before.items(), key=lambda item: item[0][::-1]):
        if gap(cell) < -TOLERANCE:
            best = after[model, dataset]
            values = {key: best.chosen.config[key] for key in ("layers", "lr", "hidden")}
            words = " ".join(f"{k}={v}" for k, v in values.items() if v is not None)
            found = f"{gap(best):+.2f} | `{words}`" if best.tried > 1 else "|"
            lines.append(f"| {dataset} | `{model}` | {gap(cell):+.2f} | {found} |")
    return "\n".join(lines)


def main(folders: list[Path]) -> None:
    candidates, problems = gather(folders)
    if problems:
        sys.exit("\n".join(problems))
    head = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    parts = [head + MARK, agreement(candidates), "## Tables", markdown(make_tables(candidates))]
    PAGE.write_text("\n\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
