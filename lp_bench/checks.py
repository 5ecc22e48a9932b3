"""Checks on the values of settings. Each returns the value, or raises an error with the remedy."""

import difflib
import math
from collections.abc import Collection
from typing import Any

from lp_bench.errors import LPBenchError, require


def count(name: str, value: Any, least: int = 1, most: int = 2**31 - 1) -> int:
    """Return the setting `name` if it is a whole number within bounds."""
    whole = isinstance(value, int) and not isinstance(value, bool)
    require(
        whole and least <= value <= most,
        f"{name}={value} is not possible: use a whole number from {least} to {most:,}.",
    )
    return value


def number(name: str, value: Any, *, zero: bool = False, below: float = math.inf) -> float:
    """Return the setting `name` if it is a number under `below`, and above 0 or, with `zero`, 0."""
    numeric = isinstance(value, int | float) and not isinstance(value, bool)
    within = numeric and (0 < value < below or (zero and value == 0))
    lower = "of 0 or more" if zero else "above 0"
    upper = f" and below {below:g}" if below < math.inf else ""
    require(within, f"{name}={value} is not possible: use a number {lower}{upper}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Return the setting `name` if it is true or false."""
    require(isinstance(value, bool), f"{name}={value} is not possible: use true or false.")
    return value


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """Return the setting `name` if it is one of the `options`."""
    if not (isinstance(value, str) and value in options):
        raise LPBenchError(unknown(name, value, options))
    return value


def unknown(name: str, value: object, options: Collection[str]) -> str:
    """The message for a value that is none of the `options`, with the nearest one."""
    close = difflib.get_close_matches(str(value).lower(), options, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    choices = f"Choose from: {', '.join(options)}." if options else "Leave it out."
    return f"Unknown {name} '{value}'.{hint} {choices}"
