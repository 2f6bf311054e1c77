"""Candidate keys: the minimal sets of columns that are filled and unique in every row."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations

from sqlglot import exp

from fairsql.engines.engine import Row
from fairsql.profiling.keys import Key, KeyCounts, key_of
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

# The number of column sets is exponential, so the search for composite keys is bounded.
WIDEST = 3
MOST_COLUMNS = 12
_TRIES_IN_ALL = 4000
_FEWEST_TRIES = 4
_MOST_FOUND = 16
# Nearly every set that is not a key repeats in its first rows, which spares a count of them all.
FIRST_ROWS = 8192


def candidate_keys(
    counts: KeyCounts, identifiers: Mapping[str, Key], is_likely: Callable[[ColumnStatistics], bool]
) -> tuple[Key, ...]:
    """Each table's identifier first, then its other keys, the narrowest first.

    `is_likely` picks the columns that are tried first as parts of a key.
    """
    tries = max(_TRIES_IN_ALL // len(counts.tables), _FEWEST_TRIES)
    keys: dict[Key, None] = {}
    for table in counts.catalog.tables.values():
        columns = counts.statistics[table.name].values()
        found = [key_of(column) for column in columns if column.is_unique and table.rows]
        own = identifiers.get(table.name)
        if own and counts.filled(own) == table.rows:
            found.insert(0, own)
        parts = sorted(
            columns, key=lambda c: (not is_likely(c), c.column.kind == "real", -c.distinct)
        )
        found += _composites(counts, table.name, parts, found, tries)
        for key in found:
            in_order = tuple(name for name in table.column_names if name in key.columns)
            keys[Key(table.name, in_order)] = None
    return tuple(keys)


def _composites(
    counts: KeyCounts,
    table: str,
    parts: Sequence[ColumnStatistics],
    known: Sequence[Key],
    tries: int,
) -> list[Key]:
    usable = [
        column
        for column in parts
        if not column.nulls and 1 < column.distinct < column.rows and column.column.kind != "other"
    ]
    found: list[Key] = []
    for width in range(2, WIDEST + 1):
        narrower = [set(key.columns) for key in [*known, *found]]
        options = [
            Key(table, tuple(column.column.name for column in columns))
            for columns in combinations(usable[:MOST_COLUMNS], width)
            if _has_room(columns)
        ]
        options = [k for k in options if not any(n.issubset(k.columns) for n in narrower)][:tries]
        tries -= len(options)
        hopeful = unique_at_first(counts, table, options)[: _MOST_FOUND - len(found)]
        if counts.catalog.tables[table].rows > FIRST_ROWS:
            counts.count(hopeful)
            hopeful = [key for key in hopeful if not counts.repeats(key)]
        found += hopeful
    return found


def _has_room(columns: Sequence[ColumnStatistics]) -> bool:
    return math.prod(column.distinct for column in columns) >= columns[0].rows


def unique_at_first(
    counts: KeyCounts, table: str, keys: Sequence[Key], repeats: float = 0
) -> list[Key]:
    """Those that no more than this share of the table's first rows repeat."""
    if not keys:
        return []

    def answer() -> Row:
        first = syntax.select([exp.Star()], table).limit(FIRST_ROWS, copy=False)
        figures = [syntax.count_rows(), *(_count_distinct(key.columns) for key in keys)]
        return counts.engine.fetch(syntax.select(figures, syntax.subquery(first, "head")))[0]

    rows, *distinct = counts.once(("first rows", *keys), answer)
    return [key for key, n in zip(keys, distinct, strict=True) if n >= (1 - repeats) * rows]


def _count_distinct(columns: Iterable[str]) -> exp.Expr:
    together = exp.Tuple(expressions=[syntax.column(name) for name in columns])
    return exp.Count(this=exp.Distinct(expressions=[together]))
