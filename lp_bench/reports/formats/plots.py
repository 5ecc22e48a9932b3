"""A table's plots, as one SVG panel for each dataset. They hold no names: the page adds those."""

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
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from lp_bench.reports.selection import choose
from lp_bench.reports.tables import Cell, Table
from lp_bench.runs.output.result import CURVES_FILE

_STYLE: Any = {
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
_MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼"}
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


#: Draws a cell of the table for a metric, and returns whether there was anything to draw.
Draw = Callable[[Axes, Cell, str, Look], bool]


def assign_looks(models: set[str]) -> dict[str, Look]:
    """A colour for each model. When the colours run out, the marker changes."""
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
    kinds: dict[str, Draw] = {
        "Accuracy against time": _accuracy_against_time,
        "Learning curves": _learning_curve,
        "Depth": _accuracy_against_depth,
        "Scores": _score_histograms,
    }
    for title, draw in kinds.items():
        with mpl.rc_context(_STYLE):
            plot = _plot(title, draw, table, looks)
        if plot.panels:
            yield plot


def _plot(title: str, draw: Draw, table: Table, looks: dict[str, Look]) -> Plot:
    panels = {}
    models: set[str] = set()
    for dataset in sorted({dataset for _, dataset in table.cells}):
        figure = Figure(figsize=_PANEL_INCHES, layout="constrained")
        axes = figure.add_subplot()
        drawn = set()
        for (model, column), cell in table.cells.items():
            if column == dataset and draw(axes, cell, table.metric, looks[model]):
                drawn.add(model)
        if drawn:
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", metadata={"Date": None})
            panels[dataset] = svg.getvalue()
            models |= drawn
    return Plot(title, panels, sorted(models))


def _accuracy_against_time(axes: Axes, cell: Cell, metric: str, look: Look) -> bool:
    seconds = cell.choice.chosen.seconds
    if not seconds:
        return False
    deviation = 100 * (cell.std or 0)
    axes.errorbar(seconds, 100 * cell.mean, deviation, color=look.colour, marker=look.marker)
    axes.set(xlabel="seconds per seed", ylabel=f"test {metric}, %")
    _use_log_scale(axes)
    return True


def _learning_curve(axes: Axes, cell: Cell, metric: str, look: Look) -> bool:
    """The first seed's validation score by epoch."""
    chosen = cell.choice.chosen
    monitor = chosen.result["monitor"]
    column = f"valid/{monitor}"
    rows = _read_columns(chosen.first_seed_folder, CURVES_FILE, ["epoch", column])
    if rows.empty:
        return False
    rows = rows.iloc[:: math.ceil(len(rows) / _MOST_CURVE_POINTS)]
    axes.plot(
        rows["epoch"],
        100 * rows[column],
        color=look.colour,
        marker=look.marker,
        markevery=[-1],
        linewidth=1,
        linestyle="--" if "@" in monitor else "-",
    )
    axes.set(xlabel="epoch", ylabel="validation, % (dashed: @K)")
    _use_log_scale(axes)
    return True


def _accuracy_against_depth(axes: Axes, cell: Cell, metric: str, look: Look) -> bool:
    """At each depth, the test score of the setting that is best on validation."""
    by_depth = defaultdict(list)
    for candidate in cell.choice.compared:
        if "layers" in candidate.settings and candidate.values(metric):
            by_depth[candidate.settings["layers"]].append(candidate)
    if len(by_depth) < 2:
        return False
    depths = sorted(by_depth)
    chosen = [choose(by_depth[depth]).chosen for depth in depths]
    percents = [100 * statistics.fmean(candidate.values(metric)) for candidate in chosen]
    axes.plot(depths, percents, color=look.colour, marker=look.marker)
    axes.set(xlabel="layers", ylabel=f"test {metric}, %")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return True


def _score_histograms(axes: Axes, cell: Cell, metric: str, look: Look) -> bool:
    """The first seed's test scores, if the job had `save=[scores]`."""
    rows = _read_columns(
        cell.choice.chosen.first_seed_folder, "test_scores.csv", ["label", "score"]
    )
    if rows.empty:
        return False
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
    return True


def _use_log_scale(axes: Axes) -> None:
    """A logarithmic x axis with plain numbers."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    spans_few_decades = high < 1000 * low
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if spans_few_decades else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def _read_columns(folder: Path | None, name: str, columns: list[str]) -> pd.DataFrame:
    """The complete rows of a seed's CSV file. There are none if it is missing or damaged."""
    if folder is None:
        return pd.DataFrame()
    try:
        return pd.read_csv(folder / name, usecols=columns, dtype=float).dropna()
    except (OSError, ValueError):
        return pd.DataFrame()
