"""Checks on the values of settings. Each returns the value, or raises an error with the remedy."""

import difflib
import math
from collections.abc import Collection
from typing import Any

from lp_bench.errors import require


def count(name: str, value: Any, least: int = 1, most: int = 2**31 - 1) -> int:
    """Return the setting `name` if it is a whole number within bounds."""
    require(
        isinstance(value, int) and not isinstance(value, bool) and least <= value <= most,
        f"{name}={value} is not possible: use a whole number from {least} to {most:,}.",
    )
    return value


def number(name: str, value: Any, *, zero: bool = False, below: float = math.inf) -> float:
    """Return the setting `name` if it is a positive (or zero) number under `below`."""
    numeric = isinstance(value, int | float) and not isinstance(value, bool)
    lower = "of 0 or more" if zero else "above 0"
    upper = f" and below {below:g}" if below < math.inf else ""
    require(
        numeric and (value >= 0 if zero else value > 0) and value < below,
        f"{name}={value} is not possible: use a number {lower}{upper}.",
    )
    return float(value)


def flag(name: str, value: Any) -> bool:
    require(isinstance(value, bool), f"{name}={value} is not possible: use true or false.")
    return value


def choice(name: str, value: Any, options: Collection[str]) -> str:
    require(isinstance(value, str) and value in options, unknown(name, value, options))
    return value


def unknown(name: str, value: object, options: Collection[str]) -> str:
    close = difflib.get_close_matches(str(value).lower(), options, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return f"Unknown {name} '{value}'.{hint} Choose from: {', '.join(options)}."
