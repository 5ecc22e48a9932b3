"""Where an input has several readings, the run stops and gives the settings for each."""

import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from lp_bench.errors import LPBenchError

#: Readings are tried out only for tables of up to this many rows, and only this many times.
MAX_TRIED_ROWS = 500_000
MAX_TRIALS = 24


class Reading(NamedTuple):
    """One way to read the input, and the settings that choose it."""

    meaning: str
    settings: dict[str, Any]


class Question(LPBenchError):
    """`prefix` goes before each setting's name, and `rows` is the size of the table in doubt."""

    def __init__(self, doubt: str, readings: list[Reading], prefix: str, rows: int) -> None:
        super().__init__(doubt, readings, prefix, rows)
        self.doubt = doubt
        self.readings = readings
        self.prefix = prefix
        self.rows = rows

    def __str__(self) -> str:
        lines = [self.doubt, "Add the settings of the reading that you mean:"]
        for reading in self.readings:
            lines.append(f"  {as_words(reading.settings, self.prefix)}")
            lines.append(f"      {reading.meaning}")
        return "\n".join(lines)


def as_words(settings: dict[str, Any], prefix: str = "dataset.") -> str:
    """Settings as they are typed in a shell."""
    return " ".join(
        f"{prefix}{key}={shlex.quote(_typed(value))}" for key, value in settings.items()
    )


def _typed(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return value[0] if len(value) == 1 else f"[{','.join(value)}]"
    return str(value)


def completed(question: Question, attempt: Callable[[dict[str, Any]], str]) -> Question:
    """The question with its follow-up questions folded in, so that one answer is enough.

    `attempt` reads the input with further settings and describes the graph that they give.
    """
    if question.rows > MAX_TRIED_ROWS:
        return question
    waiting = list(question.readings)
    complete = []
    for _ in range(MAX_TRIALS):
        if not waiting:
            break
        meaning, settings = waiting.pop(0)
        try:
            complete.append(Reading(f"{meaning} ({attempt(settings)})", settings))
        except Question as follow_up:
            waiting[:0] = [
                Reading(f"{meaning}; {further.meaning}", settings | further.settings)
                for further in follow_up.readings
            ]
        except LPBenchError as error:
            complete.append(Reading(f"{meaning} (which stops at: {error})", settings))
    return Question(question.doubt, complete + waiting, question.prefix, question.rows)
