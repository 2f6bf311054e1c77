"""Composite identifiers, among the columns whose names or values make them parts of keys."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from fairsql.discovery.profile_index import LEAST_FILLED, ProfileIndex, has_few_repeats
from fairsql.profiling.keys import Key

_WIDEST_KEY = 5
# Plain numbers make a key only where they fill this much of their grid, as (state, year) do.
_FULL_GRID = 0.5
_NEARLY_UNIQUE = 0.75


def composite_keys(index: ProfileIndex, tables: Sequence[str]) -> list[Key]:
    """At most one key for each table, with its columns in order of label."""
    candidates = {table: list(_candidates(index, table)) for table in tables}
    index.count(key for keys in candidates.values() for key in keys)
    families: dict[tuple[str, ...], list[Key]] = {}
    sloppy = []
    for keys in candidates.values():
        if exact := next((key for key in keys if _identifies(index, key)), None):
            families.setdefault(index.key_labels(exact), []).append(exact)
        else:
            sloppy += [k for k in keys if has_few_repeats(index.repeats(k), index.filled(k))][:1]
    for key in sloppy:
        families.setdefault(index.key_labels(key), []).append(key)
    return [key for keys in families.values() for key in _narrowest(index, keys)]


def is_designed(index: ProfileIndex, key: Key) -> bool:
    """Whether the columns make a key together, rather than one being nearly unique by luck."""
    columns = index.columns(key)
    names = [index.name(column) for column in columns]
    if any(name.sure for name in names):
        return True
    if any(column.distinct > _NEARLY_UNIQUE * column.filled for column in columns):
        return False
    grid = math.prod(column.distinct for column in columns)
    return all(n.marked or n.is_ordinal for n in names) or columns[0].rows >= _FULL_GRID * grid


def _narrowest(index: ProfileIndex, keys: Sequence[Key]) -> Sequence[Key]:
    """The keys without the columns that none of them needs. Marked columns that tables share stay,
    since they can only make a join safer."""
    names = [index.name(column) for column in index.columns(keys[0])]
    nulls = [column.nulls for column in index.columns(keys[0])]
    kept = {i for i, name in enumerate(names) if name.marked and len(keys) > 1}
    for width in range(2, len(names)):
        subsets = combinations(range(len(names)), width)
        for subset in sorted(subsets, key=lambda subset: sum(nulls[i] for i in subset)):
            narrow = [Key(key.table, tuple(key.columns[i] for i in subset)) for key in keys]
            if kept.issubset(subset) and all(_has_room(index, key) for key in narrow):
                index.count(narrow)
                if all(_identifies(index, key) for key in narrow):
                    return narrow
    return keys


def _identifies(index: ProfileIndex, key: Key) -> bool:
    rows = index.catalog.tables[key.table].rows
    return index.repeats(key) == 0 and index.filled(key) >= max(LEAST_FILLED * rows, 1)


def _has_room(index: ProfileIndex, key: Key) -> bool:
    rows = index.catalog.tables[key.table].rows
    return math.prod(column.distinct for column in index.columns(key)) >= LEAST_FILLED * rows


def _candidates(index: ProfileIndex, table: str) -> Iterator[Key]:
    """Sets of columns that might be the table's key, the likeliest first."""
    rows = index.catalog.tables[table].rows
    columns = [index.statistics[table][c] for _, c in sorted(index.labels[table].items())]
    usable = [c for c in columns if c.filled >= LEAST_FILLED * rows and c.column.kind != "other"]
    shared = [c for c in usable if len(index.holders[index.name(c).label]) > 1]
    options = []
    for pool in (shared, usable):
        if marked := [c for c in pool if index.name(c).marked]:
            counted = [c for c in pool if index.name(c).marked or index.name(c).is_ordinal]
            options += [marked, counted]
    plain = [c for c in shared if c.column.kind != "real" and not index.name(c).is_bookkeeping]
    if len(plain) <= _WIDEST_KEY and len(shared) < len(columns):
        grid = math.prod(column.distinct for column in plain)
        if rows >= _FULL_GRID * grid or not any(column.column.is_number for column in plain):
            options.append(plain)
    for option in options:
        key = Key(table, tuple(column.column.name for column in option))
        if not 1 < len(option) <= _WIDEST_KEY or any(c.repeats == 0 for c in option):
            continue
        natural = not any(c.column.is_number or index.name(c).marked for c in option)
        if _has_room(index, key) and (natural or is_designed(index, key)):
            yield key
