"""A sheet's cells as text, and what their kinds say about each column."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import time, timedelta
from typing import Any

from fairsql.sources.formats.spreadsheets.sheet_checks import Cell
from fairsql.sources.text import value_formats
from fairsql.sources.text.codes import is_quantity_name
from fairsql.sources.text.column_rules import ColumnRules

Grid = list[list[Any]]
_PADDED = re.compile(r"\d+\.\d+0|\d+E\d+")


def fill_merged(grid: Grid, merged: Iterable[tuple[Cell, Cell]], start: int) -> bool:
    """Give each cell of a merged range its value, and say whether any changed.

    Above the row `start`, a range is a title or names a group of columns, and fills only downward.
    A row with nothing else in it is a note, or only makes the row above it taller.
    """
    ranges = [(top, left, bottom, right) for (top, left), (bottom, right) in merged]
    changes = []
    for top, left, bottom, right in ranges:
        if not (0 <= top < len(grid) and 0 <= left < len(grid[top])):
            continue
        for row in grid[top : bottom + 1]:
            if any(cell is not None for cell in (*row[:left], *row[right + 1 :])):
                columns = range(left, min(right + 1, len(row)) if top >= start else left + 1)
                changes += [(row, i, grid[top][left]) for i in columns if row[i] is None]
    for row, i, value in changes:
        row[i] = value
    return bool(changes)


def _number(value: float) -> object:
    return int(value) if value.is_integer() and abs(value) < 2**63 else value


def _duration(value: timedelta) -> str:
    minutes, rest = divmod(abs(value), timedelta(minutes=1))
    clock = time(0, minutes % 60, rest.seconds, rest.microseconds).isoformat()
    return f"{'-' * (value < timedelta(0))}{minutes // 60:02}{clock[2:]}"


_WRITERS: dict[type, Callable[[Any], object]] = {
    float: _number,
    bool: lambda value: str(value).lower(),
    timedelta: _duration,
}


def written(column: Sequence[Any], error: type) -> Sequence[Any]:
    """Values that print as a text file would hold them. An `error` is missing."""
    writers: dict[type, Callable[[Any], object]] = {**_WRITERS, error: lambda _: None}
    if writers.keys().isdisjoint(map(type, column)):
        return column
    return [write(cell) if (write := writers.get(type(cell))) else cell for cell in column]


def by_cell_kinds(rules: Sequence[ColumnRules], data: Sequence[Sequence[Any]]) -> list[ColumnRules]:
    """The rules of columns with these cells."""
    kinds = [set(map(type, column)) - {type(None)} for column in data]
    # Some programs write every cell as text, which then says nothing.
    has_types = any(own - {str} for own in kinds)
    padded = (
        has_types and own == {str} and any(map(_PADDED.fullmatch, filter(None, column)))
        for own, column in zip(kinds, data, strict=True)
    )
    return list(map(_narrowed, rules, kinds, padded))


def _narrowed(rules: ColumnRules, kinds: set[type], is_padded_text: bool) -> ColumnRules:
    if rules.declared:
        return rules
    if timedelta in kinds:
        return replace(rules, candidates=(value_formats.DURATION,))
    if time in kinds:
        return replace(rules, candidates=(value_formats.TIME, value_formats.DURATION))
    if is_padded_text and not is_quantity_name(rules.name):
        # Beside cells that are numbers, 1.10 is text on purpose.
        return replace(rules, candidates=tuple(f for f in rules.candidates if f.type != "DOUBLE"))
    return rules
