"""Pieces of HTML in which users' text stays text."""

from collections.abc import Iterable
from html import escape


def element(tag: str, text: str, css_class: str = "") -> str:
    """An element that holds `text` as text, whatever markup is in it."""
    attribute = f' class="{css_class}"' if css_class else ""
    return f"<{tag}{attribute}>{escape(text)}</{tag}>"


def bullets(sentences: Iterable[str], css_class: str = "plain") -> str:
    """A list of the sentences, or nothing if there are none."""
    items = "".join(element("li", sentence) for sentence in sentences)
    return f'<ul class="{css_class}">{items}</ul>' if items else ""


def header_row(names: Iterable[str]) -> str:
    """The head of a table."""
    return f"<thead><tr>{''.join(element('th', name) for name in names)}</tr></thead>"


def table(header: Iterable[str], rows: Iterable[list[str]], css_class: str = "plain") -> str:
    """A table of texts, in which the first of each row is its name."""
    lines = [f'<table class="{css_class}">{header_row(header)}']
    for name, *texts in rows:
        cells = "".join(element("td", text) for text in texts)
        lines.append(f"<tr>{element('th', name)}{cells}</tr>")
    return "\n".join([*lines, "</table>"])
