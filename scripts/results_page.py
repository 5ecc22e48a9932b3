"""Write the tables of docs/results.md from the summaries in docs/summaries.

    python scripts/results_page.py [DIR ...]

The results under each DIR first add or replace the summaries of their cells.
"""

import statistics
import sys
from collections import defaultdict
from pathlib import Path

from lp_bench.errors import LPBenchError
from lp_bench.reports.candidates import Place
from lp_bench.reports.formats import layout
from lp_bench.reports.formats.legend import legend
from lp_bench.reports.formats.markdown import grid_blocks
from lp_bench.reports.glossary import GROUPS, explain_protocol, metric_title
from lp_bench.reports.published import SHORT_RUNS_TABLE, published, published_column
from lp_bench.reports.selection import Choice
from lp_bench.reports.summaries import add_summaries, read_summaries
from lp_bench.reports.tables import Cell, Table, build_table

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- scripts/results_page.py writes what follows. -->"

#: The seconds stay in the summaries: they come from a machine that ran several jobs at once.
ROW_SUMMARIES = (layout.RANK, layout.TRIED)
#: The protocols in the page's order. Any others follow.
SPLITS = ("heart", "ogb", "random", "walkpool", "production", "cold_start")
#: The second paper judges these models by Hits@20, whatever they were selected on.
STUDENTS = {"llp", "student"}

#: The tables of one protocol, by the end of their titles.
MAIN = ""
SHORT_RUNS = " after 100 epochs"
VARIANTS = " of variants"

AUC_TABLES = (2, 4)
AUC_TOLERANCE = 1.5  # Percentage points.
COUNTED_APART = "celegans"
HEART_TABLE = 11
MRR_TOLERANCE = 2.5

Choices = dict[Place, Choice]


def by_protocol(cells: list[Choice]) -> list[Choices]:
    """The cells of each protocol, in the page's order."""
    protocols: dict[str, Choices] = defaultdict(dict)
    for choice in sorted(cells, key=page_order):
        chosen = choice.chosen
        protocols[chosen.protocol][chosen.model, chosen.dataset] = choice
    return list(protocols.values())


def page_order(choice: Choice) -> tuple[int, str]:
    split = choice.chosen.result["split"]
    position = SPLITS.index(split) if split in SPLITS else len(SPLITS)
    return position, choice.chosen.protocol


def headline_metric(choices: Choices) -> str:
    """The metric that most of the protocol's models were selected on, unless it has students."""
    results = [choice.chosen.result for choice in choices.values()]
    if any(result["model"] in STUDENTS for result in results):
        return "hits@20"
    return statistics.mode(sorted(result["monitor"] for result in results))


def group_of(choice: Choice, metric: str) -> str:
    """Which of its protocol's tables the cell is in. A label makes a variant, unless a paper has it."""
    chosen = choice.chosen
    if not chosen.config.get("label") or chosen.model == chosen.result["model"]:
        return MAIN
    figure = published(chosen, metric)
    if figure is None:
        return VARIANTS
    return SHORT_RUNS if figure.table == SHORT_RUNS_TABLE else MAIN


def titled_tables(choices: Choices) -> dict[str, Table]:
    """The headline, its breakdown under `production`, and the variants beside their models."""
    metric = headline_metric(choices)
    title = f"Test {metric_title(metric)}"
    has_one_graph = len({dataset for _, dataset in choices}) == 1
    groups: dict[str, Choices] = {MAIN: {}, SHORT_RUNS: {}, VARIANTS: {}}
    for place, choice in choices.items():
        group = MAIN if has_one_graph else group_of(choice, metric)
        groups[group][place] = choice

    main = groups[MAIN]
    variants = groups[VARIANTS]
    varied = {(choice.chosen.result["model"], place[1]) for place, choice in variants.items()}
    variants |= {place: main[place] for place in main if place in varied}

    tables = {}
    for group, of_group in groups.items():
        if of_group:
            tables[title + group] = build_table(metric, of_group, {})
    if main and split_of(main) == "production":
        for pairs, meaning in GROUPS.items():
            tables[f"{title} on {meaning}"] = build_table(f"{pairs}/{metric}", main, {})
    return {title: table for title, table in tables.items() if table.cells}


def split_of(choices: Choices) -> str:
    return next(iter(choices.values())).chosen.result["split"]


def table_blocks(protocols: list[Choices]) -> list[str]:
    """The legend, and each protocol's heading and tables."""
    blocks = []
    shown = []
    for choices in protocols:
        protocol = next(iter(choices.values())).chosen.protocol
        blocks += [f"### {protocol}", explain_protocol(split_of(choices), settings=[])]
        for title, table in titled_tables(choices).items():
            blocks.append(f"**{title}**")
            blocks += grid_blocks(layout.score_grids(table, summaries=ROW_SUMMARIES))
            shown.append(table)
    return ["## Tables", legend(shown, "Italic", ROW_SUMMARIES), *blocks]


def published_cells(protocols: list[Choices], metric: str, tables: tuple[int, ...]) -> list[Cell]:
    """The cells that have a figure in one of the paper's `tables`, by graph and then by model."""
    cells = []
    for choices in protocols:
        for cell in build_table(metric, choices, {}).cells.values():
            if cell.published and cell.published.table in tables:
                cells.append(cell)
    return sorted(cells, key=lambda cell: (cell.choice.chosen.dataset, cell.choice.chosen.model))


def gap(cell: Cell) -> float:
    """Our percentage minus the published one, as the table shows them."""
    assert cell.published
    return round(round(100 * cell.mean, 2) - cell.published.percent, 2)


def agreement_row(name: str, cells: list[Cell], tolerance: float) -> str:
    """How many cells are within the tolerance or above it, and the gaps of the others."""
    short = [cell for cell in cells if gap(cell) < -tolerance]
    close = len(cells) - len(short)
    gaps_by_graph = defaultdict(list)
    for cell in short:
        chosen = cell.choice.chosen
        gaps_by_graph[chosen.dataset].append(f"`{chosen.model}` {gap(cell):.2f}")
    gaps = "; ".join(f"{graph}: {', '.join(texts)}" for graph, texts in gaps_by_graph.items())
    count = f"**{close} of {len(cells)}** ({close / len(cells):.0%})"
    return f"| {name} | {tolerance} | {count} | {gaps} |"


def agreement_blocks(protocols: list[Choices]) -> list[str]:
    """The section that compares our cells with the first paper's."""
    rows = []
    auc_cells = published_cells(protocols, "auc", AUC_TABLES)
    apart = [cell for cell in auc_cells if cell.choice.chosen.dataset == COUNTED_APART]
    others = [cell for cell in auc_cells if cell.choice.chosen.dataset != COUNTED_APART]
    if others:
        rows.append(agreement_row("Tables 2 and 4, AUC, without Celegans", others, AUC_TOLERANCE))
    if apart:
        rows.append(agreement_row("Table 2, AUC, Celegans", apart, AUC_TOLERANCE))

    not_run = []
    heart_cells = published_cells(protocols, "mrr", (HEART_TABLE,))
    for dataset in sorted({cell.choice.chosen.dataset for cell in heart_cells}):
        column = published_column(HEART_TABLE, dataset, "mrr")
        trained = {model for model, figure in column.items() if figure.std is not None}
        places = {(model, dataset) for model in trained}
        cells = [cell for cell in heart_cells if place_of(cell) in places]
        if cells:
            rows.append(
                agreement_row(f"Table 11, MRR, trained rows, {dataset}", cells, MRR_TOLERANCE)
            )
        missing = sorted(trained - {cell.choice.chosen.model for cell in cells})
        if cells and missing:
            names = ", ".join(f"`{model}`" for model in missing)
            not_run.append(
                f"Of Table 11's {len(trained)} trained rows on {dataset}, these have not been run: {names}."
            )

    if not rows:
        return []
    header = [
        "| Measured cells | Tolerance | Within it, or above | Further below |",
        "|---|---|---|---|",
    ]
    return ["## Agreement with the first paper", "\n".join(header + rows), *not_run]


def place_of(cell: Cell) -> Place:
    return cell.choice.chosen.model, cell.choice.chosen.dataset


def page_text(docs: Path) -> str:
    """The page, with what follows `MARK` made from the summaries alone."""
    introduction = (docs / "results.md").read_text(encoding="utf-8").partition(MARK)[0]
    protocols = by_protocol(read_summaries(docs / "summaries"))
    blocks = [introduction + MARK, *agreement_blocks(protocols), *table_blocks(protocols)]
    return "\n\n".join(block for block in blocks if block) + "\n"


def main(runs: list[Path], docs: Path = DOCS) -> None:
    """Notes name folders of this machine, so they go to the terminal and not into the docs."""
    for note in add_summaries(runs, docs / "summaries"):
        print(note)
    (docs / "results.md").write_text(page_text(docs), encoding="utf-8")


if __name__ == "__main__":
    try:
        main([Path(word) for word in sys.argv[1:]])
    except LPBenchError as error:
        sys.exit(f"Error: {error}")
