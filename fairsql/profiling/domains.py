"""The values of narrow columns, with their counts."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from fairsql.engines.engine import Engine
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

# A table's name and a column's.
Place: TypeAlias = tuple[str, str]
# Each value other than NULL, as text, and how often it occurs.
Domain: TypeAlias = Mapping[str, int]

# Room for every country, or a country's districts. A wider column is no category.
MOST_VALUES = 1000


def place(figures: ColumnStatistics) -> Place:
    return figures.table, figures.column.name


def fetch_domains(engine: Engine, columns: Iterable[ColumnStatistics]) -> dict[Place, Domain]:
    """The domain of each column, which must have at most `MOST_VALUES` values."""
    listed = list({place(figures): figures for figures in columns}.values())
    queries = [
        syntax.fill_query(
            "SELECT $number, CAST($value AS VARCHAR), count(*) FROM $table "
            "WHERE $value IS NOT NULL GROUP BY $value",
            number=syntax.literal(number),
            value=syntax.column(figures.column.name),
            table=syntax.table(figures.table),
        )
        for number, figures in enumerate(listed)
        if figures.distinct
    ]
    domains: list[dict[str, int]] = [{} for _ in listed]
    for number, value, count in sorted(engine.fetch_many(queries)):
        domains[number][value] = count
    return dict(zip(map(place, listed), domains, strict=True))
