"""What a reader must know beside the tables."""

from enum import StrEnum
from typing import NamedTuple


class Topic(StrEnum):
    """The headings under which notes are shown, most urgent first."""

    FAILED = "Failed"
    LEFT_OUT = "Left out"
    WARNING = "Warning"
    APPROXIMATE = "Approximate"


class Note(NamedTuple):
    """A sentence or two that every form of the report shows."""

    topic: Topic
    text: str

    def __str__(self) -> str:
        return f"{self.topic}: {' '.join(self.text.split())}"


def in_reading_order(notes: list[Note]) -> list[Note]:
    """Each note once, grouped by topic."""
    topics = list(Topic)
    return sorted(dict.fromkeys(notes), key=lambda note: topics.index(note.topic))
