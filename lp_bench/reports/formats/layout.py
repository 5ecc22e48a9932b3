"""The words and the arrangement that all formats share."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lp_bench.reports.candidates import describe_settings
from lp_bench.reports.published import DIRLINKBENCH, PAPER
from lp_bench.reports.selection import Choice
from lp_bench.reports.significance import LEVEL, Standing
from lp_bench.reports.tables import Cell, Place, Section, Table

SECONDS_TITLE = "Seconds to fit and test one seed"
SETTINGS_TITLE = "Chosen settings"
SETTINGS_HEADER = ["model", "dataset", "validation", "best of", "chosen values"]

_MARKS = {Standing.CLOSE: "†", Standing.UNDECIDED: "?"}
_APPROXIMATE_MARK = "≈"


class Entry(NamedTuple):
    """The text of one cell: its `figure`, the smaller `aside` and how it stands in its column."""

    figure: str = ""
    aside: str = ""
    standing: Standing = Standing.ALONE


class Grid(NamedTuple):
    """Entries by model, one for each of `datasets`. What was not run has an empty entry."""

    datasets: list[str]
    rows: dict[str, list[Entry]]


def grids(entries: Mapping[Place, Entry], most_columns: int | None = None) -> Iterator[Grid]:
    """The entries as one grid, or as several if they have more than `most_columns` datasets."""
    datasets = sorted({dataset for _, dataset in entries})
    width = most_columns or max(len(datasets), 1)
    for start in range(0, len(datasets), width):
        columns = datasets[start : start + width]
        models = sorted({model for model, dataset in entries if dataset in columns})
        rows = {
            model: [entries.get((model, dataset), Entry()) for dataset in columns]
            for model in models
        }
        yield Grid(columns, rows)


def score_entries(table: Table) -> dict[Place, Entry]:
    """Each cell as `≈94.10 ± 0.40†` with the aside `(10) [95.30]`."""
    return {place: _score_entry(cell, table.metric) for place, cell in table.cells.items()}


def _score_entry(cell: Cell, metric: str) -> Entry:
    figure = f"{100 * cell.mean:.2f}"
    if cell.approximate:
        figure = _APPROXIMATE_MARK + figure
    if cell.std is not None:
        figure += f" ± {100 * cell.std:.2f}"
    figure += _MARKS.get(cell.standing, "")

    aside = f"({len(cell.values)})"
    if cell.published:
        aside += f" [{cell.published.percent:.2f}]"
    group = metric.rpartition("/")[0]
    links = cell.choice.chosen.test_links(group)
    if group and links is not None:  # A group can be so small that its score is mostly noise.
        aside += f" {links:,} links"
    return Entry(figure, aside, cell.standing)


def time_entries(section: Section) -> dict[Place, Entry]:
    """Each model's own seconds."""
    return {place: Entry(format_seconds(seconds)) for place, seconds in section.seconds.items()}


def format_seconds(seconds: float) -> str:
    """Three digits or more, and never an exponent."""
    if seconds >= 100:
        return f"{seconds:,.0f}"
    if seconds >= 1:
        return f"{seconds:.2f}"
    return f"{seconds:.3f}"


def settings_row(choice: Choice) -> list[str]:
    """The texts that go under `SETTINGS_HEADER`."""
    chosen = choice.chosen
    validation = "none"
    if choice.score is not None:
        validation = f"{choice.monitor} {100 * choice.score:.2f}"
    differing = describe_settings(choice.distinguishing_settings(chosen) | chosen.self_chosen)
    return [chosen.model, chosen.dataset, validation, str(len(choice.compared)), differing]


def searched_choices(section: Section) -> list[Choice]:
    """The choices that had more than one setting to choose from, or whose model chose some itself."""
    choices = section.choices.values()
    return [choice for choice in choices if len(choice.compared) > 1 or choice.chosen.self_chosen]


def legend(tables: list[Table]) -> str:
    """How to read the cells, with a sentence for each mark that these tables use."""
    cells = [cell for table in tables for cell in table.cells.values()]
    standings = {cell.standing for cell in cells}
    sentences = [
        "Cells hold percentages as mean ± deviation (seeds), for the setting that is best on "
        "validation."
    ]
    if Standing.LEADS in standings:
        sentences.append("Bold: the highest mean of its column.")
    if Standing.BEHIND in standings:
        sentences.append("Unmarked: significantly below it.")
    if Standing.CLOSE in standings:
        sentences.append("†: not distinguishable from it.")
    if Standing.UNDECIDED in standings:
        sentences.append("?: too few seeds in common with it to tell.")
    if any(tests for table in tables for tests in table.comparisons.values()):
        sentences.append(
            "Each model is compared with the leader by a paired t-test on their shared splits, "
            f"with Holm's correction over the column, at level {LEVEL}."
        )
    if any(cell.approximate for cell in cells):
        sentences.append(f"{_APPROXIMATE_MARK}: computed approximately.")

    sources = sorted({cell.published.table for cell in cells if cell.published})
    if sources:
        numbers = ", ".join(f"Table {number}" for number in sources)
        sentences.append(f"In brackets: the figure published in {PAPER}, {numbers}.")
    best = {
        cell.choice.chosen.dataset: cell.best_published for cell in cells if cell.best_published
    }
    if best:
        figures = ", ".join(f"{best[dataset]:.2f} on {dataset}" for dataset in sorted(best))
        sentences.append(
            f"The best hits@100 published in {DIRLINKBENCH}, whose protocol split=connected "
            f"follows, is {figures}."
        )
    return " ".join(sentences)
