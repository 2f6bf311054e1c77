"""Choose each table's identifier. Being unique by accident is not being an identifier."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from fairsql.discovery.joins.composites import composite_keys, is_designed
from fairsql.discovery.names.key_names import abbreviates
from fairsql.discovery.profile_index import LEAST_FILLED, SAME_SHAPE, ProfileIndex, has_few_repeats
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Key, key_of
from fairsql.profiling.overlap import shared_values, union_size
from fairsql.profiling.statistics import ColumnStatistics

# Numbers drawn at random would be expected to collide this often: under 0.1% to be unique by luck.
_EXPECTED_COLLISIONS = 7
# A lookup has a good part of some table's values. Tables of one kind share a few by chance.
_LOOKED_UP = 0.35


@dataclass(frozen=True)
class Identifier:
    """`certain` is False where only its uniqueness speaks for it, so that joins must say more."""

    key: Key
    certain: bool = True


def choose_identifiers(index: ProfileIndex, given: Mapping[str, Key]) -> dict[str, Identifier]:
    """An identifier for each table that has one. It may have a few repeats."""
    chosen = {table: Identifier(key) for table, key in given.items()}
    owned = {t: key for t in index.tables if (key := own_identifier(index, t))}
    _choose_columns(index, chosen, owned, exact=True)
    for table, key in owned.items():
        chosen.setdefault(table, Identifier(key))
    _choose_lone_columns(index, chosen)
    composites = composite_keys(index, [table for table in index.tables if table not in chosen])
    found = {key: Identifier(key, is_designed(index, key)) for key in composites}
    # A composite that several tables have explains a column's repeats better than sloppiness does.
    shared = Counter(map(index.key_labels, composites))
    chosen |= {k.table: found[k] for k in composites if shared[index.key_labels(k)] > 1}
    _choose_columns(index, chosen, owned, exact=False)
    for table in index.tables:
        if table not in chosen and (sloppy := own_identifier(index, table, exact=False)):
            chosen[table] = Identifier(sloppy)
    for key in composites:
        chosen.setdefault(key.table, found[key])
    for table in index.tables:
        if table not in chosen and _has_copies_only(index, first := _first(index, table)):
            chosen[table] = Identifier(key_of(first))
    return {table: chosen[table] for table in index.tables if table in chosen}


def can_identify(column: ColumnStatistics, *, exact: bool = True) -> bool:
    if column.column.kind in ("boolean", "other") or column.filled < LEAST_FILLED * column.rows:
        return False
    low, high = column.span or (0, -1)
    if not column.distinct or (column.column.kind == "real" and column.distinct > high - low + 1):
        return False
    return column.repeats == 0 or (not exact and has_few_repeats(column.repeats, column.filled))


def names_its_table(index: ProfileIndex, column: ColumnStatistics) -> bool:
    """Like `customers.customer_id` and `customer.c_custkey`."""
    name, subject = index.name(column), index.subjects[column.table]
    stem, whole = "".join(name.stem), "".join(subject)
    abbreviated = len(subject) == 1 and (abbreviates(stem, whole) or stem == whole[0] != whole)
    return bool(stem) and name.marked and (stem == whole or abbreviated)


def _has_copies_only(index: ProfileIndex, column: ColumnStatistics) -> bool:
    """Whether a table's own key, which others have too, repeats only in copies of whole rows."""
    name = index.name(column)
    if not column.repeats or len(index.holders[name.label]) == 1:
        return False
    is_own = names_its_table(index, column) or (name.marked and can_identify(column, exact=False))
    return is_own and index.repeats_are_copies(key_of(column))


def own_identifier(index: ProfileIndex, table: str, *, exact: bool = True) -> Key | None:
    """The unique column that the table names as its own."""
    marked = [c for c in index.statistics[table].values() if index.name(c).marked]
    unique = [c for c in marked if can_identify(c, exact=exact)]
    unique.sort(key=lambda c: not index.name(c).sure)
    own = (c for c in unique if names_its_table(index, c) or _is_plain_id(index, c))
    return next(map(key_of, own), None)


def _is_plain_id(index: ProfileIndex, column: ColumnStatistics) -> bool:
    return index.name(column).is_bare and index.name(column).sure


def is_borrowed(index: ProfileIndex, column: ColumnStatistics) -> bool:
    """Whether a unique column is a foreign key in a table that has an identifier of its own."""
    name, own = index.name(column), own_identifier(index, column.table)
    if own == key_of(column) or name.is_bare or (name.marked and name.numbers_rows):
        return False
    holders = [c for c in index.holders[name.label] if c.table != column.table]
    if own is not None:
        stem = "".join(name.stem)
        elsewhere = any("".join(s) == stem for t, s in index.subjects.items() if t != column.table)
        if elsewhere or any(names_its_table(index, holder) for holder in holders):
            return True
    if len(holders) + 1 == len(index.tables) and all(c.repeats == 0 for c in holders):
        return False
    first = _first(index, column.table)
    leads = index.name(first).sure and not index.name(first).numbers_rows and first.is_unique
    return leads and first is not column and any(_leads(index, c) for c in holders)


def _first(index: ProfileIndex, table: str) -> ColumnStatistics:
    return next(iter(index.statistics[table].values()))


def _leads(index: ProfileIndex, column: ColumnStatistics) -> bool:
    return column.is_unique and _first(index, column.table) is column


def is_accident(index: ProfileIndex, column: ColumnStatistics) -> bool:
    """Whether tables of the same kind repeat the column, so that it is unique here by luck."""
    name = index.name(column)
    if name.is_bare or names_its_table(index, column):
        return False
    repeating = [c for c in index.holders[name.label] if not has_few_repeats(c.repeats, c.filled)]
    if any(index.likeness(column.table, c.table) >= SAME_SHAPE for c in repeating):
        return True
    labels = index.labels[column.table].keys()
    if name.sure or not any(len(labels & index.labels[c.table].keys()) > 2 for c in repeating):
        return False
    # It shares columns with tables that repeat it. It is their lookup if it has their values.
    key, probes = key_of(column), [key_of(c) for c in repeating]
    shared = shared_values(index, [key], key_forms(index, [key, *probes]), probes)
    return all(count < _LOOKED_UP * index.distinct(probe) for (probe, _), count in shared.items())


def _choose_columns(
    index: ProfileIndex, chosen: dict[str, Identifier], owned: Mapping[str, Key], exact: bool
) -> None:
    """Give tables the columns that they share, those that most tables can use first."""
    families = []
    for holders in index.holders.values():
        members = [c for c in holders if can_identify(c, exact=exact)]
        if len(holders) > 1 and members:
            families.append((len(members), len(members) - len(holders), members))
    families.sort(key=lambda family: family[:2], reverse=True)
    for _, tied in groupby(families, key=lambda family: family[:2]):
        open_ = [m for *_, m in tied if any(c.table not in chosen for c in m)]
        rivals = Counter(c.table for members in open_ for c in members)
        ranked = []
        for members in open_:
            fit = [c for c in members if _is_fit(index, c, owned)]
            if fit and (len(fit) > 1 or _is_referred_to(index, fit[0])):
                ranked.append((_rank(index, fit, any(rivals[c.table] > 1 for c in fit)), fit))
        for (certain, *_), fit in sorted(ranked, key=lambda pair: pair[0], reverse=True):
            everywhere = len(fit) == len(index.tables)
            for column in fit:
                if certain or (exact and (everywhere or not _has_sure_key(index, column.table))):
                    chosen.setdefault(column.table, Identifier(key_of(column), bool(certain)))


def _has_sure_key(index: ProfileIndex, table: str) -> bool:
    names = ((c, index.name(c)) for c in index.statistics[table].values() if c.is_unique)
    return any(name.sure and len(index.holders[name.label]) > 1 for _, name in names)


def _is_fit(index: ProfileIndex, column: ColumnStatistics, owned: Mapping[str, Key]) -> bool:
    if owned.get(column.table) == key_of(column):
        return True
    name = index.name(column)
    if name.is_bookkeeping or _is_outranked(index, column, owned.get(column.table)):
        return False
    return not is_borrowed(index, column) and not is_accident(index, column)


def _is_outranked(index: ProfileIndex, column: ColumnStatistics, own: Key | None) -> bool:
    """Whether the table's named identifier has a better claim than a column shared with others."""
    if own is None or _is_plain_id(index, named := index.columns(own)[0]):
        return False
    name, holders = index.name(column), index.holders[index.name(column).label]
    everywhere = len(holders) == len(index.tables) and not any(c.repeats for c in holders)
    namesakes = index.holders[index.name(named).label]
    may_number = column.column.kind == "integer" and not any(c.repeats for c in namesakes)
    if everywhere and (name.sure or may_number):
        return False
    referred_to = len(namesakes) > 1
    return not name.sure or referred_to or column.nulls > named.nulls


def _is_referred_to(index: ProfileIndex, column: ColumnStatistics) -> bool:
    """Whether a column that is unique in one table alone looks like the key of a lookup."""
    name = index.name(column)
    leads = _leads(index, column) and own_identifier(index, column.table) is None
    return names_its_table(index, column) or (leads and not name.is_bare)


def _rank(
    index: ProfileIndex, columns: Sequence[ColumnStatistics], contested: bool
) -> tuple[int, ...]:
    name, keys = index.name(columns[0]), [key_of(column) for column in columns]
    spans = [column.span for column in columns if column.span]
    width = 0
    if len(spans) == len(columns):
        width = max(high for _, high in spans) - min(low for low, _ in spans) + 1
    collisions = sum(math.comb(column.distinct, 2) for column in columns) / (width or math.inf)
    certain = name.marked or collisions >= _EXPECTED_COLLISIONS
    size = 0
    if contested or (width and not certain):
        # Every other column is a function of the true key, so none has more values than it.
        size = union_size(index, keys, key_forms(index, keys))
    gapless = size == width > 0 and len(columns) > 1
    return (
        certain or gapless,
        name.sure or gapless,
        size,
        name.sure and not name.numbers_rows,
        gapless,
    )


def _choose_lone_columns(index: ProfileIndex, chosen: dict[str, Identifier]) -> None:
    """Identifiers whose names no other table has, or that only one table holds unique."""
    for table in index.tables:
        if table in chosen:
            continue
        unique = [c for c in index.statistics[table].values() if can_identify(c)]
        for column in sorted(unique, key=lambda c: not index.name(c).sure):
            name = index.name(column)
            leads = _leads(index, column) and column.column.kind != "real"
            if (name.marked or leads) and not is_accident(index, column):
                chosen[table] = Identifier(key_of(column), name.marked)
                break
