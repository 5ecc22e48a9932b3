"""Markdown tables, printed a row at a time."""

from collections.abc import Callable
from typing import Any


def table(header: list[str]) -> Callable[..., None]:
    """Print a Markdown table's head, and return the function that prints a row."""

    def row(*cells: Any) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    row(*header)
    print("|" + "---|" * len(header))
    return row
