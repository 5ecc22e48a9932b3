"""How to read a table, with a sentence for each mark that it uses."""

from lp_bench.reports.formats.layout import RANK, ROW_SUMMARIES, TIME, TRIED
from lp_bench.reports.published import DIRLINKBENCH, PAPER
from lp_bench.reports.significance import LEVEL, Standing
from lp_bench.reports.tables import Cell, Table


def legend(
    tables: list[Table],
    second_style: str = "Underlined",
    summaries: tuple[str, ...] = ROW_SUMMARIES,
    seeds: int | None = None,
) -> str:
    """One paragraph for all of `tables`.

    Args:
        second_style: How the format shows the second best of a column.
        summaries: The columns that follow the scores.
        seeds: The number of seeds, if all cells share it and leave it out.
    """
    cells = [cell for table in tables for cell in table.cells.values()]
    sentences = [f"Cells hold {_content(seeds)}, for the setting that is best on validation."]
    sentences += _marks(cells, second_style)
    if any(tests for table in tables for tests in table.comparisons.values()):
        sentences.append(
            "Each model is compared with the leader by a paired t-test on their shared splits, "
            f"with Holm's correction over the column, at level {LEVEL}."
        )
    sentences += _summaries(tables, cells, summaries)
    sentences += _sources(cells)
    return " ".join(sentences)


def _content(seeds: int | None) -> str:
    if seeds is None:
        return "percentages as mean ± deviation (seeds)"
    if seeds == 1:
        return "percentages from one seed"
    return f"percentages as mean ± deviation over {seeds} seeds"


def _marks(cells: list[Cell], second_style: str) -> list[str]:
    standings = {cell.standing for cell in cells}
    sentences = []
    if Standing.LEADS in standings:
        sentences.append("Bold: the highest mean of its column, the leader.")
    if any(cell.is_second for cell in cells):
        sentences.append(f"{second_style}: the second highest.")
    if Standing.CLOSE in standings:
        sentences.append("†: not distinguishable from the leader.")
    if Standing.UNDECIDED in standings:
        sentences.append("?: too few seeds in common with the leader to tell.")
    if Standing.BEHIND in standings:
        sentences.append("All others are significantly below the leader.")
    if any(cell.approximate for cell in cells):
        sentences.append("≈: computed approximately.")
    return sentences


def _summaries(tables: list[Table], cells: list[Cell], summaries: tuple[str, ...]) -> list[str]:
    sentences = []
    if RANK in summaries and any(table.average_ranks for table in tables):
        sentences.append("Rank: the average over all graphs, among the models that ran on each.")
    if TIME in summaries:
        sentences.append("Time: the seconds to fit and test one seed, averaged over the row.")
    if TRIED in summaries:
        sentences.append("Tried: how many settings were compared on validation for each graph.")
        if any(cell.choice.budget.has_more for cell in cells):
            sentences.append("+: not counting any search behind stored or self-chosen settings.")
    return sentences


def _sources(cells: list[Cell]) -> list[str]:
    sentences = []
    tables = sorted({cell.published.table for cell in cells if cell.published})
    if tables:
        numbers = ", ".join(f"Table {number}" for number in tables)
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
    return sentences
