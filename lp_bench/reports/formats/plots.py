"""What each plot draws, and its SVG panels for the page. They hold no names: the page adds those."""

import io
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from lp_bench.reports.glossary import metric_title
from lp_bench.reports.selection import choose
from lp_bench.reports.tables import Cell, Report, Table
from lp_bench.runs.output.result import CURVES_FILE

STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "lines.markersize": 5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
_PANEL_INCHES = (3.2, 2.5)
_PANEL_MARGINS = {"left": 0.21, "right": 0.97, "bottom": 0.19, "top": 0.97}
_MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "*": "★", "P": "✚", "X": "✖"}
_MOST_CURVE_POINTS = 300
_HISTOGRAM_BINS = 40


class Look(NamedTuple):
    """How one model is drawn in every plot. `symbol` is matplotlib's `marker` as a character."""

    colour: str
    marker: str
    symbol: str


class Plot(NamedTuple):
    """The SVG `panels` by dataset, and the `models` that appear in them."""

    title: str
    panels: dict[str, bytes]
    models: list[str]


#: Puts one model into a panel.
Drawing = Callable[[Axes, Look], None]
#: Gives the drawing of a table's cell for a metric, or None if there is nothing to draw.
Draw = Callable[[Cell, str], Drawing | None]


def assign_looks(report: Report) -> dict[str, Look]:
    """A colour for each model. When the colours run out, the marker changes."""
    models = {model for section in report.sections for model, _ in section.choices}
    colours = [str(colour) for colour in TABLEAU_COLORS.values()]
    markers = list(_MARKERS)
    looks = {}
    for number, model in enumerate(sorted(models)):
        round_number, colour_number = divmod(number, len(colours))
        marker = markers[round_number % len(markers)]
        looks[model] = Look(colours[colour_number], marker, _MARKERS[marker])
    return looks


def plots(table: Table, looks: dict[str, Look]) -> Iterator[Plot]:
    """Each plot that there is data for."""
    for title, draw in KINDS.items():
        with mpl.rc_context(STYLE):
            plot = _plot(title, draw, table, looks)
        if plot.panels:
            yield plot


def _plot(title: str, draw: Draw, table: Table, looks: dict[str, Look]) -> Plot:
    panels = {}
    models: set[str] = set()
    for dataset, drawings in drawings_by_dataset(draw, table).items():
        figure = Figure(figsize=_PANEL_INCHES)
        axes = figure.subplots(gridspec_kw=_PANEL_MARGINS)
        for model, drawing in drawings.items():
            drawing(axes, looks[model])
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
        panels[dataset] = svg.getvalue()
        models |= drawings.keys()
    return Plot(title, panels, sorted(models))


def drawings_by_dataset(draw: Draw, table: Table) -> dict[str, dict[str, Drawing]]:
    """What there is to draw, by dataset and then by model."""
    drawings: dict[str, dict[str, Drawing]] = defaultdict(dict)
    for (model, dataset), cell in table.cells.items():
        drawing = draw(cell, table.metric)
        if drawing is not None:
            drawings[dataset][model] = drawing
    return dict(sorted(drawings.items()))


def _accuracy_against_time(cell: Cell, metric: str) -> Drawing | None:
    seconds = cell.choice.chosen.seconds
    if not seconds:
        return None
    deviation = 100 * (cell.std or 0)

    def drawing(axes: Axes, look: Look) -> None:
        axes.errorbar(seconds, 100 * cell.mean, deviation, color=look.colour, marker=look.marker)
        axes.set(xlabel="seconds per seed", ylabel=f"test {metric_title(metric)}, %")
        _use_log_scale(axes)

    return drawing


def _learning_curve(cell: Cell, metric: str) -> Drawing | None:
    """The first seed's validation score by epoch."""
    chosen = cell.choice.chosen
    monitor = chosen.result["monitor"]
    column = f"valid/{monitor}"
    rows = _read_columns(chosen.first_seed_folder, CURVES_FILE, ["epoch", column])
    if rows.empty:
        return None
    rows = rows.iloc[:: math.ceil(len(rows) / _MOST_CURVE_POINTS)]

    def drawing(axes: Axes, look: Look) -> None:
        axes.plot(
            rows["epoch"],
            100 * rows[column],
            color=look.colour,
            marker=look.marker,
            markevery=[-1],
            linewidth=1,
            linestyle="--" if "@" in monitor else "-",
            label=monitor,
        )
        axes.set(xlabel="epoch", ylabel=f"validation {metric_title(monitor)}, %")
        if any(line.get_label() != monitor for line in axes.lines):
            axes.set_ylabel("validation, % (dashed: @K)")
        _use_log_scale(axes)

    return drawing


def _accuracy_against_depth(cell: Cell, metric: str) -> Drawing | None:
    """At each depth, the test score of the setting that is best on validation."""
    by_depth = defaultdict(list)
    for candidate in cell.choice.compared:
        if "layers" in candidate.settings and candidate.values(metric):
            by_depth[candidate.settings["layers"]].append(candidate)
    if len(by_depth) < 2:
        return None
    depths = sorted(by_depth)
    chosen = [choose(by_depth[depth]).chosen for depth in depths]
    percents = [100 * statistics.fmean(candidate.values(metric)) for candidate in chosen]

    def drawing(axes: Axes, look: Look) -> None:
        axes.plot(depths, percents, color=look.colour, marker=look.marker)
        axes.set(xlabel="layers", ylabel=f"test {metric_title(metric)}, %")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    return drawing


def _score_histograms(cell: Cell, metric: str) -> Drawing | None:
    """The first seed's test scores, if the job had `save=[scores]`."""
    folder = cell.choice.chosen.first_seed_folder
    rows = _read_columns(folder, "test_scores.csv", ["label", "score"])
    if rows.empty:
        return None

    def drawing(axes: Axes, look: Look) -> None:
        for label, linestyle in ((1, "-"), (0, ":")):
            axes.hist(
                rows["score"][rows["label"] == label],
                _HISTOGRAM_BINS,
                histtype="step",
                density=True,
                color=look.colour,
                linestyle=linestyle,
            )
        axes.set(xlabel="score (dotted: unlinked pairs)", ylabel="density")

    return drawing


#: The plots by title.
KINDS: dict[str, Draw] = {
    "Accuracy against time": _accuracy_against_time,
    "Learning curves": _learning_curve,
    "Depth": _accuracy_against_depth,
    "Scores": _score_histograms,
}


def _use_log_scale(axes: Axes) -> None:
    """A logarithmic x axis with plain numbers."""
    if axes.get_xscale() != "log":
        axes.set_xscale("log")
    low, high = axes.get_xlim()
    spans_few_decades = high < 1000 * low
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if spans_few_decades else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def _read_columns(folder: Path | None, name: str, columns: list[str]) -> pd.DataFrame:
    """The complete rows of a seed's CSV file. There are none if it is missing or damaged."""
    if folder is None:
        return pd.DataFrame()
    try:
        return pd.read_csv(folder / name, usecols=columns, dtype=float).dropna()
    except (OSError, ValueError):
        return pd.DataFrame()
