"""Readings in words, for the script's comments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fairsql.core.text import listing
from fairsql.sources.text.column_parsers import Reading


def reading_notes(readings: Iterable[Reading]) -> Iterator[str]:
    """One sentence for each decision, naming the columns that share it."""
    columns = defaultdict(list)
    for reading in readings:
        for decision in _decisions(reading):
            columns[decision].append(reading.rules.name)
    for decision, names in columns.items():
        yield f"{decision} {listing(names)}."


def _decisions(reading: Reading) -> Iterator[str]:
    if reading.padded:
        yield "Spaces are trimmed from"
    if marks := [mark for mark in reading.nulls if mark]:
        yield f"{listing(marks)} {'mean' if marks[1:] else 'means'} a missing value in"
    if reading.spelling and reading.spelling.note:
        yield f"Read with {reading.spelling.note}:"
    if not reading.spelling and reading.example:
        yield f"Kept as text, for values such as {reading.example!r}:"
