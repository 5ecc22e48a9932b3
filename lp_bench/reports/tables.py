"""A report's content: a section for each protocol, with a table for each metric."""

import statistics
from collections import defaultdict
from dataclasses import dataclass

from lp_bench import checks
from lp_bench.reports.candidates import (
    Candidate,
    Place,
    describe_seeds,
    describe_settings,
    is_directed,
)
from lp_bench.reports.failures import failed_cells
from lp_bench.reports.glossary import GROUPS, LIST_METRICS, explain_protocol, metric_family
from lp_bench.reports.notes import Note, Topic, in_reading_order
from lp_bench.reports.published import Published, best_published, published
from lp_bench.reports.ranks import average_ranks, runners_up
from lp_bench.reports.reading import Failure
from lp_bench.reports.selection import Choice, choose
from lp_bench.reports.significance import Comparison, Scores, Standing, compare_with_leader

_USUAL_METRICS = {
    "random": ["auc", "hits@100"],
    "temporal": ["auc", "hits@100"],
    "given": ["auc", "hits@100"],
    "heart": ["mrr"],
    "connected": ["hits@100"],
}


@dataclass(frozen=True)
class Cell:
    """The test `values`, one for each seed, of the setting that was chosen on validation."""

    choice: Choice
    values: list[float]
    standing: Standing
    #: Whether exactly one model of the column has a higher mean.
    is_second: bool
    approximate: bool
    published: Published | None
    #: The best published percentage of any model in this column.
    best_published: float | None

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    @property
    def std(self) -> float | None:
        """The sample deviation, which a single seed does not have."""
        return statistics.stdev(self.values) if len(self.values) > 1 else None


@dataclass(frozen=True)
class Table:
    """One metric under one protocol. `comparisons` holds the tests of each dataset's column.

    `failed` has the reason for each cell that is empty because its job failed.
    """

    protocol: str
    metric: str
    cells: dict[Place, Cell]
    comparisons: dict[str, list[Comparison]]
    average_ranks: dict[str, float]
    failed: dict[Place, str]

    @property
    def title(self) -> str:
        return f"Test {self.metric}, {self.protocol}"


@dataclass(frozen=True)
class Section:
    """Everything that was measured under one protocol."""

    protocol: str
    choices: dict[Place, Choice]
    tables: list[Table]

    @property
    def split(self) -> str:
        return self.protocol.partition(" ")[0]

    @property
    def explanation(self) -> str:
        result = next(iter(self.choices.values())).chosen.result
        return explain_protocol(result["split"], list(result["protocol"]))

    @property
    def seconds(self) -> dict[Place, float]:
        """Each chosen setting's own time for one seed, where it was recorded."""
        times = {place: choice.chosen.seconds for place, choice in self.choices.items()}
        return {place: seconds for place, seconds in times.items() if seconds is not None}


@dataclass(frozen=True)
class Report:
    """All that the formats show."""

    sections: list[Section]
    notes: list[Note]

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables]


def build_report(
    candidates: list[Candidate],
    failures: list[Failure],
    notes: list[Note],
    metrics: list[str] | None,
) -> Report:
    """Tables of `metrics`, or of those that suit each protocol. The report's notes include `notes`."""
    measured = _measured_metrics(candidates)
    for metric in metrics or []:
        checks.choice("metric", metric, measured)

    rivals: dict[str, dict[Place, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for candidate in candidates:
        rivals[candidate.protocol][candidate.model, candidate.dataset].append(candidate)

    failed = failed_cells(failures, candidates)
    sections = []
    notes = list(notes)
    for protocol in sorted(rivals):
        choices = {place: choose(rivals[protocol][place]) for place in sorted(rivals[protocol])}
        wanted = metrics or _default_metrics([choice.chosen for choice in choices.values()])
        reasons = failed.get(protocol, {})
        tables = [build_table(metric, choices, reasons) for metric in dict.fromkeys(wanted)]
        section = Section(protocol, choices, [table for table in tables if table.cells])
        sections.append(section)
        for choice in choices.values():
            notes += _notes_on_choice(choice)
        notes += _notes_on_missing_scores(choices, tables if metrics else section.tables)
    return Report(sections, in_reading_order(notes))


def _measured_metrics(candidates: list[Candidate]) -> list[str]:
    runs = [run for candidate in candidates for run in candidate.runs.values()]
    return sorted({metric for run in runs for metric in run["test"]})


def _default_metrics(candidates: list[Candidate]) -> list[str]:
    """The usual metrics, the monitored ones, the lists and direction, then each for every group."""
    measured = _measured_metrics(candidates)
    list_metrics = []
    for family in LIST_METRICS:
        of_family = [metric for metric in measured if metric.startswith(f"{family}@")]
        list_metrics += sorted(of_family, key=lambda metric: int(metric.partition("@")[2]))

    usual = _USUAL_METRICS.get(candidates[0].result["split"], [])
    monitors = sorted({candidate.result["monitor"] for candidate in candidates})
    if any(candidate.result["dataset"] == "file" for candidate in candidates):
        headlines = list_metrics + usual + monitors  # The owner of a graph takes lists from us.
    else:
        headlines = usual + monitors + list_metrics
    if "direction" in measured:
        headlines.append("direction")

    metrics = []
    for headline in headlines:
        by_group = [metric for metric in measured if metric.endswith(f"/{headline}")]
        metrics.append(headline)
        metrics += sorted(by_group, key=_group_order)
    return metrics


def _group_order(metric: str) -> tuple[int, str]:
    """Our groups come in the glossary's order, and any others after them."""
    group = metric.rpartition("/")[0]
    known = list(GROUPS)
    return known.index(group) if group in known else len(known), group


def build_table(metric: str, choices: dict[Place, Choice], failed: dict[Place, str]) -> Table:
    """The table of one metric for `choices`, which all have the same protocol."""
    columns: dict[str, dict[str, Scores]] = defaultdict(dict)
    for (model, dataset), choice in choices.items():
        if choice.chosen.values(metric):
            columns[dataset][model] = _scores_by_split(choice.chosen, metric)

    cells = {}
    comparisons = {}
    means_by_dataset = []
    for dataset, column in sorted(columns.items()):
        standings, comparisons[dataset] = compare_with_leader(column)
        means = {model: statistics.fmean(scores.values()) for model, scores in column.items()}
        means_by_dataset.append(means)
        second_best = runners_up(means)
        for model, standing in standings.items():
            chosen = choices[model, dataset].chosen
            cells[model, dataset] = Cell(
                choice=choices[model, dataset],
                values=chosen.values(metric),
                standing=standing,
                is_second=model in second_best,
                approximate=_is_approximate(chosen, metric),
                published=published(chosen, metric),
                best_published=best_published(chosen, metric),
            )
    protocol = next(iter(choices.values())).chosen.protocol
    return Table(protocol, metric, cells, comparisons, average_ranks(means_by_dataset), failed)


def _scores_by_split(candidate: Candidate, metric: str) -> Scores:
    return {(seed, run["split_hash"]): run["test"][metric] for seed, run in candidate.runs.items()}


def _is_approximate(candidate: Candidate, metric: str) -> bool:
    if candidate.used_shortlists and metric_family(metric) in LIST_METRICS:
        return True
    return bool(candidate.remarks("approximations"))


def _describe_place(candidate: Candidate) -> str:
    return f"{candidate.model} on {candidate.dataset} under split={candidate.result['split']}"


def _notes_on_choice(choice: Choice) -> list[Note]:
    chosen = choice.chosen
    place = _describe_place(chosen)
    notes = [Note(Topic.WARNING, f"{place}: {text}") for text in chosen.remarks("warnings")]

    approximations = chosen.remarks("approximations")
    if chosen.used_shortlists:
        approximations.append("Its lists rank shortlists, and exact_lists=true ranks all nodes.")
    notes += [Note(Topic.APPROXIMATE, f"{place}: {text}") for text in approximations]

    for rival in choice.left_out:
        settings = describe_settings(choice.distinguishing_settings(rival))
        reason = (
            f"{place} with {settings or 'other settings'} ({rival.result.folder}) has "
            f"{describe_seeds(list(rival.runs))}, and settings are compared on "
            f"{describe_seeds(choice.seeds)}."
        )
        notes.append(Note(Topic.LEFT_OUT, reason))
    return notes


def _notes_on_missing_scores(choices: dict[Place, Choice], tables: list[Table]) -> list[Note]:
    """An empty cell would otherwise pass for a job that was never run."""
    notes = []
    for place, choice in choices.items():
        missing = [table.metric for table in tables if place not in table.cells]
        if "direction" in missing and not is_directed(choice.chosen.result):
            missing.remove("direction")
        if missing:
            reason = f"{_describe_place(choice.chosen)} lacks {', '.join(missing)} for some "
            notes.append(Note(Topic.LEFT_OUT, reason + "or all of its seeds."))
    return notes
