"""Exact counts and ranges for every column."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from fairsql import syntax
from fairsql.engine import Column, Engine
from fairsql.sources import Table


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
