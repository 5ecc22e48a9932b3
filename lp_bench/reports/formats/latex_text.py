"""Any text as ASCII that pdflatex prints, with no package and in its default font encoding."""

import re
import textwrap
import unicodedata

_LETTERS_IN_A_PIECE = 5
_CAPITAL_WIDTH = 1.5
# A line breaks between the pieces of a long word only where it would otherwise be too long.
_RELUCTANT_BREAK = r"\nolinebreak[2]"
_AFTER_SEPARATOR = re.compile(r"(?<=[_/.=,-])(?=[^\W\d])")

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
    "–": "--",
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


def escape(text: str, longest_unbroken: int) -> str:
    """The text, in which each word of more than `longest_unbroken` letters can break across lines."""
    words = unicodedata.normalize("NFC", text).split()
    return " ".join(_word(word, longest_unbroken) for word in words)


def _word(word: str, longest_unbroken: int) -> str:
    if _width(word) <= longest_unbroken:
        return _characters(word)
    parts = []
    for part in _AFTER_SEPARATOR.split(word):
        pieces = [part]
        if _width(part) > longest_unbroken:
            pieces = textwrap.wrap(part, _LETTERS_IN_A_PIECE)
        parts.append(_RELUCTANT_BREAK.join(map(_characters, pieces)))
    return r"\allowbreak{}".join(parts)


def _width(word: str) -> float:
    """In lower-case letters."""
    return sum(_CAPITAL_WIDTH if letter.isupper() else 1 for letter in word)


def _characters(text: str) -> str:
    return "".join(map(_character, text))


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
