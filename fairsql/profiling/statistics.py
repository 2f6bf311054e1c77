"""Exact counts and ranges for every column."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias
from weakref import WeakKeyDictionary

from fairsql.engines.engine import Engine, Row
from fairsql.sources.catalog import Catalog, Table
from fairsql.sql import syntax
from fairsql.sql.column_figures import BY_VALUE, figures
from fairsql.sql.columns import Column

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

    @cached_property
    def span(self) -> tuple[int, int] | None:
        """The least and greatest value, where both are whole numbers."""
        if self.column.kind not in ("integer", "real", "text"):
            return None
        ends = [_WHOLE.fullmatch(end or "") for end in (self.minimum, self.maximum)]
        numbers = sorted(int(end[1]) for end in ends if end)
        return (numbers[0], numbers[1]) if len(numbers) == 2 else None


# Table name -> column name -> statistics.
Statistics: TypeAlias = Mapping[str, Mapping[str, ColumnStatistics]]
_measured: WeakKeyDictionary[Table, Mapping[str, ColumnStatistics]] = WeakKeyDictionary()

# From this length, a subquery for each column runs faster by more than it costs to plan.
_LONG = 40_000
_COLUMNS_PER_QUERY = 48

_FIGURES = (
    "count(*) - count($value)",
    "count(DISTINCT $value)",
    "CAST(min($value) AS VARCHAR)",
    "CAST(max($value) AS VARCHAR)",
)
# Whole numbers are ticked off in words of 32 bits, so that an identifier makes few groups.
_BY_WORD = """
SELECT $number, CAST(sum(CASE WHEN word IS NULL THEN n ELSE 0 END) AS BIGINT),
    CAST(coalesce(sum(bit_count(bits)), 0) AS BIGINT),
    CAST(min(low) AS VARCHAR), CAST(max(high) AS VARCHAR)
FROM (
    SELECT $value >> 5 AS word, bit_or(CAST(1 AS BIGINT) << ($value & 31)) AS bits,
        count(*) AS n, min($value) AS low, max($value) AS high
    FROM $table GROUP BY 1
) AS counted
"""
# Long text is told apart by its hash and length, so that the engine need not hold a second copy.
_BY_HASH = """
SELECT $number, count(*) - count($value),
    count(DISTINCT (hash($value), strlen($value))) FILTER (WHERE $value IS NOT NULL),
    min($value), max($value)
FROM $table
"""


def column_statistics(engine: Engine, tables: Iterable[Table]) -> Statistics:
    """Each table is measured only once, however many stages ask."""
    statistics = {}
    for table in tables:
        if table not in _measured:
            _measured[table] = {each.column.name: each for each in _measure(engine, table)}
        statistics[table.name] = _measured[table]
    return statistics


def catalog_statistics(catalog: Catalog) -> Statistics:
    return column_statistics(catalog.engine, catalog.tables.values())


def _measure(engine: Engine, table: Table) -> Iterator[ColumnStatistics]:
    measure = (
        _measure_apart
        if table.rows >= _LONG or table.name in engine.long_text
        else _measure_together
    )
    found = dict(engine.counted.get(table.name, {}))
    unknown = [column for column in table.columns if column.name not in found]
    for start in range(0, len(unknown), _COLUMNS_PER_QUERY):
        columns = unknown[start : start + _COLUMNS_PER_QUERY]
        found.update(zip((c.name for c in columns), measure(engine, table, columns), strict=True))
    for column in table.columns:
        yield ColumnStatistics(table.name, column, table.rows, *found[column.name])


def _measure_together(engine: Engine, table: Table, columns: Sequence[Column]) -> list[Row]:
    wanted = [
        syntax.fill(figure, value=syntax.column(column.name))
        for column in columns
        for figure in _FIGURES
    ]
    (row,) = engine.fetch(syntax.select(wanted, table.name))
    return [row[start : start + len(_FIGURES)] for start in range(0, len(row), len(_FIGURES))]


def _measure_apart(engine: Engine, table: Table, columns: Sequence[Column]) -> list[Row]:
    def pattern(column: Column) -> str:
        if column.name in engine.long_text.get(table.name, ()) and column.type == "VARCHAR":
            return _BY_HASH
        return _BY_WORD if column.type in ("INTEGER", "BIGINT") else BY_VALUE

    query = syntax.union_all(
        figures(pattern(column), number, table.name, column.name)
        for number, column in enumerate(columns)
    )
    return [row[1:] for row in sorted(engine.fetch(query))]
