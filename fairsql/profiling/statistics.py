"""Exact counts and ranges for every column."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from fairsql import syntax
from fairsql.engine import Column, Engine
from fairsql.sources import Table

_WHOLE = re.compile(r"(-?[0-9]{1,40})(?:\.0*)?")


@dataclass(frozen=True)
class ColumnStatistics:
    """`minimum` and `maximum` are text, and None where the column has no value."""

    table: str
    column: Column
    rows: int
    nulls: int
    distinct: int
    minimum: str | None
    maximum: str | None

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.rows

    @property
    def filled(self) -> int:
        return self.rows - self.nulls

    @property
    def repeats(self) -> int:
        """How many rows have a value that an earlier row has."""
        return self.filled - self.distinct

    @property
    def span(self) -> tuple[int, int] | None:
        """The least and greatest value, where both are whole numbers."""
        if self.column.kind not in ("integer", "real", "text"):
            return None
        ends = [_WHOLE.fullmatch(end or "") for end in (self.minimum, self.maximum)]
        numbers = sorted(int(end[1]) for end in ends if end)
        return (numbers[0], numbers[1]) if len(numbers) == 2 else None


# Table name -> column name -> statistics.
Statistics: TypeAlias = Mapping[str, Mapping[str, ColumnStatistics]]

_FIGURES = (
    "count(*) - count($value)",
    "count(DISTINCT $value)",
    "CAST(min($value) AS VARCHAR)",
    "CAST(max($value) AS VARCHAR)",
)


def column_statistics(engine: Engine, tables: Iterable[Table]) -> Statistics:
    statistics = {}
    for table in tables:
        figures = [
            syntax.fill(figure, value=syntax.column(column.name))
            for column in table.columns
            for figure in _FIGURES
        ]
        (row,) = engine.fetch(syntax.select(figures, table.name))
        statistics[table.name] = {
            column.name: ColumnStatistics(table.name, column, table.rows, *row[4 * i : 4 * i + 4])
            for i, column in enumerate(table.columns)
        }
    return statistics
