"""Composite keys, among the columns whose names, place or values make them parts of keys."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations

from fairsql.discovery.profile_index import FEW_REPEATS, LEAST_FILLED, ProfileIndex, has_few_repeats
from fairsql.profiling.candidate_keys import FIRST_ROWS, unique_at_first
from fairsql.profiling.keys import Key, key_of
from fairsql.profiling.statistics import ColumnStatistics

# The number of column sets is exponential, so the search is bounded.
_WIDEST_KEY = 5
_MOST_PARTS = 6
_MOST_FOUND = 4
_FEW_TABLES = 4
# Plain columns that fill this much of their grid, as (state, year) do, are always worth a count.
_FULL_GRID = 0.5
# Where chance would give this many repeats, it gives none once in 20,000 times.
LUCK_RULED_OUT = 10


def composite_keys(index: ProfileIndex, keyed: Collection[str]) -> list[Key]:
    """Keys that repeat little or not at all, with their columns in order of label.

    The `keyed` tables have a key of one column, so only what other tables share is tried there.
    """
    options = {table: list(_options(index, table, table in keyed)) for table in index.tables}
    found: dict[str, list[Key]] = {table: [] for table in index.tables}
    for width in range(2, _WIDEST_KEY + 1):
        tried = []
        for table, known in found.items():
            narrower = [key for key in known if not index.repeats(key)]
            keys = [
                key
                for key in options[table]
                if len(key.columns) == width and _adds_to(index, key, narrower)
            ]
            is_long = index.catalog.tables[table].rows > FIRST_ROWS
            hopeful = unique_at_first(index, table, keys, FEW_REPEATS) if is_long else keys
            tried += hopeful[:_MOST_FOUND] if is_long else hopeful
        index.count(tried)
        for key in _holding(index, tried):
            if index.filled(key) >= max(LEAST_FILLED * index.catalog.tables[key.table].rows, 1):
                found[key.table].append(key)
    return [key for keys in found.values() for key in keys]


def _holding(index: ProfileIndex, tried: Sequence[Key]) -> list[Key]:
    """Those that hardly repeat. Plain columns that many like tables repeat do so by luck."""
    kinds = {key: (frozenset(index.labels[key.table]), index.key_labels(key)) for key in tried}
    holds = {key: has_few_repeats(index.repeats(key), index.filled(key)) for key in tried}
    every, failed = Counter(kinds.values()), Counter(kinds[key] for key in tried if not holds[key])

    def is_luck(key: Key) -> bool:
        is_plain = not any(index.name(column).marked for column in index.columns(key))
        return is_plain and failed[kinds[key]] >= max(_FEW_TABLES, every[kinds[key]] / 4)

    return [key for key in tried if holds[key] and not is_luck(key)]


def is_all_marked(index: ProfileIndex, key: Key) -> bool:
    """Whether its columns are all that the table has of other tables' keys."""
    names = index.names[key.table]
    shared = {c for c, name in names.items() if name.marked and len(index.holders[name.label]) > 1}
    return {c for c in shared if index.statistics[key.table][c].repeats} == set(key.columns)


def expected_repeats(rows: int, room: float) -> float:
    """How many pairs of rows would have one value, if each drew from `room` values at random."""
    return math.comb(rows, 2) / max(room, 1)


def _adds_to(index: ProfileIndex, key: Key, narrower: Iterable[Key]) -> bool:
    """A key has no smaller key in it, unless that may be luck and these are all its keys."""
    within = [each for each in narrower if set(each.columns) < set(key.columns)]
    repeats = (expected_repeats(index.distinct(k), grid(index.columns(k))) for k in within)
    return not within or (is_all_marked(index, key) and max(repeats) < LUCK_RULED_OUT)


def grid(columns: Sequence[ColumnStatistics]) -> int:
    """How many combinations their values allow."""
    return math.prod(column.distinct for column in columns)


def _options(index: ProfileIndex, table: str, keyed: bool) -> Iterator[Key]:
    def is_shared(column: ColumnStatistics) -> bool:
        return len(index.holders[index.name(column).label]) > 1

    def is_named(column: ColumnStatistics) -> bool:
        return index.name(column).marked or index.name(column).is_ordinal

    rows = index.catalog.tables[table].rows
    parts = [
        column
        for column in (index.statistics[table][name] for name in index.labels[table].values())
        if column.repeats and column.filled >= LEAST_FILLED * rows
        if column.column.kind not in ("other", "boolean") and not index.name(column).is_bookkeeping
        if (column.column.kind != "real" or is_named(column)) and (is_shared(column) or not keyed)
    ]
    unique = (key_of(column) for column in index.statistics[table].values() if column.is_unique)
    has_own_name = any(map(index.names_its_table, unique))
    leading = list(parts)
    parts.sort(key=lambda c: (not index.name(c).marked, not is_named(c), not is_shared(c)))
    shared = [column for column in leading if is_shared(column)]
    for width in range(2, _WIDEST_KEY + 1):
        named = (c for c in combinations(parts[:_MOST_PARTS], width) if all(map(is_named, c)))
        plain = [tuple(pool[:width]) for pool in (leading, shared) if len(pool) >= width]
        if not keyed and width == 2:
            plain += combinations([c for c in parts if is_shared(c)][:_MOST_PARTS], width)
        for columns in dict.fromkeys([*named, *plain]):
            room, is_plain = grid(columns), not all(map(is_named, columns))
            # So few rows in so wide a grid would be unique by luck.
            lucky = rows < _FULL_GRID * room if keyed else math.comb(rows, 2) < _FULL_GRID * room
            by_name = any(map(is_named, columns)) or not any(c.column.is_number for c in columns)
            if room >= LEAST_FILLED * rows and not (is_plain and lucky and (keyed or not by_name)):
                ordered = sorted(columns, key=lambda column: index.name(column).label)
                key = Key(table, tuple(column.column.name for column in ordered))
                if not has_own_name or _is_elsewhere(index, key):
                    yield key


def _is_elsewhere(index: ProfileIndex, key: Key) -> bool:
    first, *others = index.key_labels(key)
    tables = (column.table for column in index.holders[first] if column.table != key.table)
    return any(all(label in index.labels[table] for label in others) for table in tables)
