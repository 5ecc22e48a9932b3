"""The plots as PDF figures for a paper, with a panel for each dataset and one legend."""

import io
import math
import textwrap
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lp_bench.reports.formats.plots import KINDS, STYLE, Drawing, Look, drawings_by_dataset
from lp_bench.reports.tables import Table

# Many publishers refuse the Type 3 fonts that matplotlib embeds by default. 42 is TrueType.
_PAPER_STYLE: Any = STYLE | {"pdf.fonttype": 42, "font.size": 7, "lines.markersize": 4}
_MOST_PANELS_IN_A_ROW = 3
_WIDTH_INCHES = 5.5
_PANEL_HEIGHT_INCHES = 1.7
_LINE_INCHES = 0.16
_LETTERS_IN_A_LINE = 84
_LETTERS_FOR_AXIS = 8
_LETTERS_FOR_MARKER = 7
_LONGEST_LABEL = 35


def pdf_figures(table: Table, looks: dict[str, Look]) -> dict[str, bytes]:
    """Each plot that there is data for, by title."""
    figures = {}
    for title, draw in KINDS.items():
        drawings = drawings_by_dataset(draw, table)
        if not drawings:
            continue
        pdf = io.BytesIO()
        with mpl.rc_context(_PAPER_STYLE):
            figure = _figure(drawings, looks)
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figures[title] = pdf.getvalue()
    return figures


def _figure(drawings: dict[str, dict[str, Drawing]], looks: dict[str, Look]) -> Figure:
    """The figure grows with its titles and its legend, so that names never squeeze the panels."""
    columns = min(len(drawings), _MOST_PANELS_IN_A_ROW)
    rows = math.ceil(len(drawings) / columns)
    title_letters = _LETTERS_IN_A_LINE // columns - _LETTERS_FOR_AXIS
    titles = {dataset: _wrapped(dataset, title_letters) for dataset in drawings}

    figure = Figure(layout="constrained")
    for number, (dataset, of_dataset) in enumerate(drawings.items(), start=1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title("\n".join(titles[dataset]), fontsize="medium")
        for model, drawing in of_dataset.items():
            drawing(axes, looks[model])

    models = sorted({model for of_dataset in drawings.values() for model in of_dataset})
    legend_lines = _add_legend(figure, {model: looks[model] for model in models})
    title_lines = max(map(len, titles.values()))
    text_height = (rows * title_lines + legend_lines) * _LINE_INCHES
    figure.set_size_inches(_WIDTH_INCHES, rows * _PANEL_HEIGHT_INCHES + text_height)
    return figure


def _add_legend(figure: Figure, looks: dict[str, Look]) -> int:
    """Put the legend under the panels, and return how many lines it takes at most."""
    labels = [_wrapped(model, _LONGEST_LABEL) for model in looks]
    longest = max(len(line) for lines in labels for line in lines)
    columns = min(len(labels), _LETTERS_IN_A_LINE // (longest + _LETTERS_FOR_MARKER))
    markers = [
        Line2D([], [], color=look.colour, marker=look.marker, linestyle="")
        for look in looks.values()
    ]
    texts = ["\n".join(lines) for lines in labels]
    figure.legend(markers, texts, loc="outside lower center", ncols=columns, frameon=False)

    labels_in_a_column = math.ceil(len(labels) / columns)
    heights = sorted(map(len, labels), reverse=True)
    return sum(heights[:labels_in_a_column])


def _wrapped(name: str, letters: int) -> list[str]:
    """The name's lines. A character that the font lacks becomes its code point, as in the LaTeX."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    printable = ""
    for character in name:
        has_glyph = font.get_char_index(ord(character)) != 0
        printable += character if has_glyph else f"U+{ord(character):04X} "
    return textwrap.wrap(printable, letters) or [""]
