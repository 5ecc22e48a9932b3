"""The report's tables for pdflatex, each as wide as the text."""

import textwrap
import unicodedata

from lp_bench.reports.formats import layout
from lp_bench.reports.glossary import explain_metric
from lp_bench.reports.significance import Standing
from lp_bench.reports.tables import Report

_MOST_COLUMNS = 4  # Datasets that fit beside the models' names on the page of an `article`.
_LETTERS_IN_A_COLUMN = 13
_LETTERS_IN_A_LINE = 40

_SYMBOLS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    '"': "''",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "≈": r"$\approx$",
    "×": r"$\times$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    **{character: "\\" + character for character in "&%$#_{}"},
}
_GREEK_LETTERS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
# LaTeX's commands for the combining grave, acute, circumflex, tilde, diaeresis, ring, caron and cedilla.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def latex(report: Report) -> str:
    """A fragment to `\\input`: the notes as a list, then the tables as floats."""
    lines = [r"% Needs \usepackage{booktabs,tabularx}."]
    if report.notes:
        lines.append(r"\begin{itemize}\raggedright")
        lines += [rf"\item {_escape(str(note), _LETTERS_IN_A_LINE)}" for note in report.notes]
        lines.append(r"\end{itemize}")
    for section in report.sections:
        for table in section.tables:
            caption = f"{table.title}. {explain_metric(table.metric)} {layout.legend([table])}"
            for grid in layout.grids(layout.score_entries(table), _MOST_COLUMNS):
                lines += _float(grid, caption)
        for grid in layout.grids(layout.time_entries(section), _MOST_COLUMNS):
            lines += _float(grid, f"{layout.SECONDS_TITLE}, {section.protocol}.")
    return "\n".join(lines) + "\n"


def _float(grid: layout.Grid, caption: str) -> list[str]:
    # X columns share the width of the text, and wrap what they hold.
    name_column = r">{\raggedright\arraybackslash}X"
    score_columns = r">{\raggedleft\arraybackslash}X" * len(grid.datasets)
    rows = [_row([_escape(model), *map(_cell, row)]) for model, row in grid.rows.items()]
    return [
        "",
        r"\begin{table}[htbp]",
        rf"\caption{{{_escape(caption, _LETTERS_IN_A_LINE)}}}",
        r"\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabularx}}{{\linewidth}}{{{name_column}{score_columns}}}",
        r"\toprule",
        _row(["model", *map(_escape, grid.datasets)]),
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabularx}",
        r"\end{table}",
    ]


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(entry: layout.Entry) -> str:
    figure = _escape(entry.figure)
    if entry.standing is Standing.LEADS:
        figure = rf"\textbf{{{figure}}}"
    if not entry.aside:
        return figure
    return rf"{figure} {{\scriptsize {_escape(entry.aside)}}}"


def _escape(text: str, longest_unbroken: int = _LETTERS_IN_A_COLUMN) -> str:
    """Any text as ASCII that pdflatex prints, with places to break the line in long words."""
    words = []
    for word in unicodedata.normalize("NFC", text).split():
        pieces = textwrap.wrap(word, longest_unbroken)
        escaped = ["".join(map(_character, piece)) for piece in pieces]
        words.append(r"\allowbreak{}".join(escaped))
    return " ".join(words)


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii() and character.isprintable():
        return character
    if character in _GREEK_LETTERS:
        # Unicode's names end in the letter's, as in GREEK SMALL LETTER LAMDA, without the b.
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return rf"$\{name.title() if character.isupper() else name.lower()}$"
    decomposed = unicodedata.normalize("NFD", character)
    letter = decomposed[0]
    accent = decomposed[1:]
    if letter.isalpha() and letter.isascii() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    # pdflatex has no glyph for the rest, such as Chinese, so the code point stands for it.
    return rf"{{\tiny U+{ord(character):04X}}}\allowbreak{{}}"
