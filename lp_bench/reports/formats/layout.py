"""The words and the arrangement that all formats share."""

import math
import statistics
import textwrap
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lp_bench.reports.candidates import Place, describe_settings
from lp_bench.reports.selection import Budget, Choice
from lp_bench.reports.significance import Standing
from lp_bench.reports.tables import Cell, Section, Table

SECONDS_TITLE = "Seconds to fit and test one seed"
SETTINGS_TITLE = "Chosen settings"
SETTINGS_HEADER = ["model", "dataset", "validation", "best of", "chosen values"]

#: The columns that sum up a row, after its scores.
RANK = "rank"
TIME = "time (s)"
TRIED = "tried"
ROW_SUMMARIES = (RANK, TIME, TRIED)

_MARKS = {Standing.CLOSE: "†", Standing.UNDECIDED: "?"}
_APPROXIMATE_MARK = "≈"
_FAILED_MARK = "–"
_LONGEST_REASON = 300  # Characters under a table. The notes have the whole reason.


class Entry(NamedTuple):
    """The text of one cell, such as `94.10 ± 0.40† (10) [95.30]`, in its parts.

    A cell whose job failed has a `footnote` with the reason.
    """

    value: str = ""
    deviation: str = ""
    mark: str = ""
    seeds: int | None = None
    remark: str = ""
    standing: Standing = Standing.ALONE
    is_second: bool = False
    footnote: str = ""

    @property
    def figure(self) -> str:
        """What is set in full size."""
        if self.deviation:
            return f"{self.value} ± {self.deviation}{self.mark}"
        return self.value + self.mark

    @property
    def aside(self) -> str:
        """What is set smaller."""
        if self.seeds is None:
            return self.remark
        return f"({self.seeds}) {self.remark}".strip()


class Grid(NamedTuple):
    """Entries by model: one for each of `datasets`, then one for each of `summaries`.

    What was not run has an empty entry.
    """

    datasets: list[str]
    summaries: list[str]
    rows: dict[str, list[Entry]]

    @property
    def header(self) -> list[str]:
        return ["model", *self.datasets, *self.summaries]

    @property
    def footnotes(self) -> list[str]:
        """Why cells are empty, with each reason once."""
        entries = [entry for row in self.rows.values() for entry in row]
        return list(dict.fromkeys(entry.footnote for entry in entries if entry.footnote))


def score_grids(
    table: Table, most_columns: int | None = None, summaries: tuple[str, ...] = ROW_SUMMARIES
) -> Iterator[Grid]:
    """The table as one grid, or as several if it has more than `most_columns` datasets."""
    shown = [name for name in summaries if name != RANK or table.average_ranks]
    for grid in _grids(score_entries(table), most_columns):
        rows = {}
        for model, row in grid.rows.items():
            texts = _row_summaries(table, model, grid.datasets)
            rows[model] = row + [Entry(texts[name]) for name in shown]
        yield Grid(grid.datasets, shown, rows)


def time_grids(section: Section, most_columns: int | None = None) -> list[Grid]:
    """Each cell's own seconds. With one dataset there are none, as its scores have them beside them."""
    datasets = {dataset for _, dataset in section.seconds}
    if len(datasets) < 2:
        return []
    entries = {place: Entry(format_seconds(seconds)) for place, seconds in section.seconds.items()}
    return list(_grids(entries, most_columns))


def _grids(entries: Mapping[Place, Entry], most_columns: int | None) -> Iterator[Grid]:
    """Grids of about equal width, so five datasets become three and two."""
    datasets = sorted({dataset for _, dataset in entries})
    grid_count = math.ceil(len(datasets) / (most_columns or len(datasets)))
    width = math.ceil(len(datasets) / grid_count)
    for start in range(0, len(datasets), width):
        columns = datasets[start : start + width]
        models = sorted({model for model, dataset in entries if dataset in columns})
        rows = {
            model: [entries.get((model, dataset), Entry()) for dataset in columns]
            for model in models
        }
        yield Grid(columns, [], rows)


def score_entries(table: Table) -> dict[Place, Entry]:
    """An entry for each cell that has a score, or whose job failed."""
    entries = {place: _score_entry(cell, table.metric) for place, cell in table.cells.items()}
    numbers: dict[str, int] = {}
    for place, reason in sorted(table.failed.items()):
        number = numbers.setdefault(reason, len(numbers) + 1)
        footnote = f"Note {number}: {textwrap.shorten(reason, _LONGEST_REASON)}"
        entries[place] = Entry(_FAILED_MARK, remark=f"note {number}", footnote=footnote)
    return entries


def _score_entry(cell: Cell, metric: str) -> Entry:
    value = f"{100 * cell.mean:.2f}"
    if cell.approximate:
        value = _APPROXIMATE_MARK + value

    remarks = []
    if cell.published:
        remarks.append(f"[{cell.published.percent:.2f}]")
    group = metric.rpartition("/")[0]
    links = cell.choice.chosen.test_links(group)
    if group and links is not None:  # A group can be so small that its score is mostly noise.
        remarks.append(f"{links:,} links")
    return Entry(
        value=value,
        deviation="" if cell.std is None else f"{100 * cell.std:.2f}",
        mark=_MARKS.get(cell.standing, ""),
        seeds=len(cell.values),
        remark=" ".join(remarks),
        standing=cell.standing,
        is_second=cell.is_second,
    )


def _row_summaries(table: Table, model: str, datasets: list[str]) -> dict[str, str]:
    """The model's rank in the whole table, and its time and tuning on these datasets."""
    places = [(model, dataset) for dataset in datasets]
    choices = [table.cells[place].choice for place in places if place in table.cells]
    texts = dict.fromkeys(ROW_SUMMARIES, "")
    if model in table.average_ranks:
        texts[RANK] = f"{table.average_ranks[model]:.2f}"
    times = [choice.chosen.seconds for choice in choices if choice.chosen.seconds is not None]
    if times:
        texts[TIME] = format_seconds(statistics.fmean(times))
    if choices:
        texts[TRIED] = _format_budgets([choice.budget for choice in choices])
    return texts


def _format_budgets(budgets: list[Budget]) -> str:
    """`45`, or `1–45` where the graphs differ, with a `+` if there were more."""
    fewest = min(budget.settings for budget in budgets)
    most = max(budget.settings for budget in budgets)
    text = str(most) if fewest == most else f"{fewest}–{most}"
    if any(budget.has_more for budget in budgets):
        text += "+"
    return text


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
