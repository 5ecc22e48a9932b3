"""The frame and the style that the report's page and a run's page share."""

from pathlib import Path

from lp_bench.markup import element


def document(title: str, body: str) -> str:
    """A whole page that needs no other file and runs no script."""
    lines = [
        f'<!doctype html><html lang="en"><meta charset="utf-8">{element("title", title)}',
        f'<meta name="viewport" content="width=device-width"><style>{_style()}</style>',
        element("h1", title),
        body,
        "</html>\n",
    ]
    return "\n".join(lines)


def notebook_fragment(body: str) -> str:
    """The body with its style nested under one class, so that the rest of a notebook is spared."""
    colours = "color: #1c2430; background: #fff; padding: 0.5rem;"
    return f'<style>.lp-bench {{ {colours} {_style()} }}</style><div class="lp-bench">{body}</div>'


def _style() -> str:
    return Path(__file__).with_name("page.css").read_text(encoding="utf-8")
