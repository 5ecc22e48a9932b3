"""A table's plots as SVG, with one panel per dataset."""

import io
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from lp_bench.report.candidates import Candidate, best_on_validation
from lp_bench.report.tables import Cell, Table
from lp_bench.runs.output.result import CURVES_FILE

_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
_COLUMNS = 4
_OUTSIDE: Any = "outside right upper"
Draw = Callable[[Axes, Cell, dict], bool]


def _read(path: Path, *columns: str) -> pd.DataFrame | None:
    try:
        return pd.read_csv(path, usecols=list(columns), dtype=float)
    except (OSError, ValueError):
        return None


def plots(table: Table, candidates: list[Candidate]) -> Iterator[tuple[str, bytes]]:
    """The title and the picture of each plot that there is data for."""
    label = f"test {table.metric}, %"

    def against_time(axes: Axes, cell: Cell, look: dict) -> bool:
        if seconds := cell.chosen.seconds:
            axes.errorbar(seconds, 100 * cell.mean, 100 * (cell.std or 0), linestyle="", **look)
            axes.set(xscale="log", xlabel="seconds per seed", ylabel=label)
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
            axes.xaxis.set_major_formatter("{x:g}")
        return bool(seconds)

    def curve(axes: Axes, cell: Cell, look: dict) -> bool:
        chosen, column = cell.chosen, f"valid/{cell.chosen.result['monitor']}"
        rows = _read(chosen.folders[min(chosen.folders)] / CURVES_FILE, "epoch", column)
        if rows is not None:
            rows = rows.iloc[:: -(-len(rows) // 300) or 1]
            dashed: dict = {
                "linestyle": "-" if chosen.result["monitor"] in ("auc", "mrr") else "--"
            }
            axes.plot(
                rows["epoch"], 100 * rows[column], linewidth=1, markevery=[-1], **look, **dashed
            )
            axes.set(xscale="log", xlabel="epoch", ylabel="validation, % (dashed: Hits@K)")
            axes.xaxis.set(minor_formatter=NullFormatter())
            axes.xaxis.set_major_formatter("{x:g}")
        return rows is not None

    def depth(axes: Axes, cell: Cell, look: dict) -> bool:
        by_depth, key = defaultdict(list), (table.protocol, cell.chosen.model, cell.chosen.dataset)
        for c in candidates:
            if (
                (c.protocol, c.model, c.dataset) == key
                and "layers" in c.settings
                and c.values(table.metric)
            ):
                by_depth[c.settings["layers"]].append(c)
        if len(by_depth) > 1:
            best = [best_on_validation(by_depth[layers]) for layers in sorted(by_depth)]
            axes.plot(
                sorted(by_depth),
                [100 * statistics.fmean(c.values(table.metric)) for c in best],
                **look,
            )
            axes.set(xlabel="layers", ylabel=label)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return len(by_depth) > 1

    def scores(axes: Axes, cell: Cell, look: dict) -> bool:
        folders = cell.chosen.folders
        rows = _read(folders[min(folders)] / "test_scores.csv", "label", "score")
        if rows is not None:
            for linked, line in ((1, "-"), (0, ":")):
                shape = {
                    "histtype": "step",
                    "density": True,
                    "linestyle": line,
                    "color": look["color"],
                }
                axes.hist(
                    rows["score"][rows["label"] == linked],
                    40,
                    label=look["label"] * linked,
                    **shape,
                )
            axes.set(xlabel="score (dotted: unlinked pairs)", ylabel="density")
        return rows is not None

    kinds = {
        "Accuracy against time": against_time,
        "Learning curves": curve,
        "Depth": depth,
        "Scores": scores,
    }
    for title, draw in kinds.items():
        with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
            if picture := _panels(table, draw):
                yield title, picture


def _panels(table: Table, draw: Draw) -> bytes | None:
    datasets, colours = table.datasets, mpl.colormaps["tab10"]
    columns, rows = min(len(datasets), _COLUMNS), -(-len(datasets) // _COLUMNS)
    figure = Figure(
        figsize=(3 * columns + 1.4, max(2.6 * rows, 0.2 * len(table.models))), layout="constrained"
    )
    legend: dict = {}
    for place, dataset in enumerate(datasets):
        axes, drawn = figure.add_subplot(rows, columns, place + 1, title=dataset), False
        for i, model in enumerate(table.models):
            if cell := table.cells.get((model, dataset)):
                look = {
                    "color": colours(i % 10),
                    "marker": "os^Dv"[i // 10 % 5],
                    "markersize": 5,
                    "label": model,
                }
                drawn |= draw(axes, cell, look)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
        if not drawn:
            axes.remove()
    if not figure.axes:
        return None
    figure.legend(
        [legend[name] for name in sorted(legend)],
        sorted(legend),
        loc=_OUTSIDE,
        frameon=False,
    )
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()
