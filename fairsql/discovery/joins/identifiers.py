"""Choose each table's identifier. Being unique by accident is not being an identifier."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from fairsql.discovery.joins.composites import composite_keys, is_designed
from fairsql.discovery.names.key_names import abbreviates
from fairsql.discovery.profile_index import (
    LEAST_FILLED,
    SAME_SHAPE,
    Survey,
    has_few_repeats,
    key_of,
)
from fairsql.discovery.relations import Key
from fairsql.profiling.key_forms import key_forms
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


def choose_identifiers(survey: Survey, given: Mapping[str, Key]) -> dict[str, Identifier]:
    """An identifier for each table that has one. It may have a few repeats."""
    chosen = {table: Identifier(key) for table, key in given.items()}
    owned = {t: key for t in survey.tables if (key := own_identifier(survey, t))}
    _choose_columns(survey, chosen, owned, exact=True)
    for table, key in owned.items():
        chosen.setdefault(table, Identifier(key))
    _choose_lone_columns(survey, chosen)
    composites = composite_keys(survey, [table for table in survey.tables if table not in chosen])
    found = {key: Identifier(key, is_designed(survey, key)) for key in composites}
    # A composite that several tables have explains a column's repeats better than sloppiness does.
    shared = Counter(map(survey.key_labels, composites))
    chosen |= {k.table: found[k] for k in composites if shared[survey.key_labels(k)] > 1}
    _choose_columns(survey, chosen, owned, exact=False)
    for table in survey.tables:
        if table not in chosen and (sloppy := own_identifier(survey, table, exact=False)):
            chosen[table] = Identifier(sloppy)
    for key in composites:
        chosen.setdefault(key.table, found[key])
    for table in survey.tables:
        if table not in chosen and _has_copies_only(survey, first := _first(survey, table)):
            chosen[table] = Identifier(key_of(first))
    return {table: chosen[table] for table in survey.tables if table in chosen}


def can_identify(column: ColumnStatistics, *, exact: bool = True) -> bool:
    if column.column.kind in ("boolean", "other") or column.filled < LEAST_FILLED * column.rows:
        return False
    low, high = column.span or (0, -1)
    if not column.distinct or (column.column.kind == "real" and column.distinct > high - low + 1):
        return False
    return column.repeats == 0 or (not exact and has_few_repeats(column.repeats, column.filled))


def names_its_table(survey: Survey, column: ColumnStatistics) -> bool:
    """Like `customers.customer_id` and `customer.c_custkey`."""
    name, subject = survey.name(column), survey.subjects[column.table]
    stem, whole = "".join(name.stem), "".join(subject)
    abbreviated = len(subject) == 1 and (abbreviates(stem, whole) or stem == whole[0] != whole)
    return bool(stem) and name.marked and (stem == whole or abbreviated)


def _has_copies_only(survey: Survey, column: ColumnStatistics) -> bool:
    """Whether a table's own key, which others have too, repeats only in copies of whole rows."""
    name = survey.name(column)
    if not column.repeats or len(survey.holders[name.label]) == 1:
        return False
    is_own = names_its_table(survey, column) or (name.marked and can_identify(column, exact=False))
    return is_own and survey.repeats_are_copies(key_of(column))


def own_identifier(survey: Survey, table: str, *, exact: bool = True) -> Key | None:
    """The unique column that the table names as its own."""
    marked = [c for c in survey.statistics[table].values() if survey.name(c).marked]
    unique = [c for c in marked if can_identify(c, exact=exact)]
    unique.sort(key=lambda c: not survey.name(c).sure)
    own = (c for c in unique if names_its_table(survey, c) or _is_plain_id(survey, c))
    return next(map(key_of, own), None)


def _is_plain_id(survey: Survey, column: ColumnStatistics) -> bool:
    return survey.name(column).is_bare and survey.name(column).sure


def is_borrowed(survey: Survey, column: ColumnStatistics) -> bool:
    """Whether a unique column is a foreign key in a table that has an identifier of its own."""
    name, own = survey.name(column), own_identifier(survey, column.table)
    if own == key_of(column) or name.is_bare or (name.marked and name.numbers_rows):
        return False
    holders = [c for c in survey.holders[name.label] if c.table != column.table]
    if own is not None:
        stem = "".join(name.stem)
        elsewhere = any("".join(s) == stem for t, s in survey.subjects.items() if t != column.table)
        if elsewhere or any(names_its_table(survey, holder) for holder in holders):
            return True
    if len(holders) + 1 == len(survey.tables) and all(c.repeats == 0 for c in holders):
        return False
    first = _first(survey, column.table)
    leads = survey.name(first).sure and not survey.name(first).numbers_rows and first.is_unique
    return leads and first is not column and any(_leads(survey, c) for c in holders)


def _first(survey: Survey, table: str) -> ColumnStatistics:
    return next(iter(survey.statistics[table].values()))


def _leads(survey: Survey, column: ColumnStatistics) -> bool:
    return column.is_unique and _first(survey, column.table) is column


def is_accident(survey: Survey, column: ColumnStatistics) -> bool:
    """Whether tables of the same kind repeat the column, so that it is unique here by luck."""
    name = survey.name(column)
    if name.is_bare or names_its_table(survey, column):
        return False
    repeating = [c for c in survey.holders[name.label] if not has_few_repeats(c.repeats, c.filled)]
    if any(survey.likeness(column.table, c.table) >= SAME_SHAPE for c in repeating):
        return True
    labels = survey.labels[column.table].keys()
    if name.sure or not any(len(labels & survey.labels[c.table].keys()) > 2 for c in repeating):
        return False
    # It shares columns with tables that repeat it. It is their lookup if it has their values.
    key, probes = key_of(column), [key_of(c) for c in repeating]
    shared = shared_values(survey, [key], key_forms(survey, [key, *probes]), probes)
    return all(count < _LOOKED_UP * survey.distinct(probe) for (probe, _), count in shared.items())


def _choose_columns(
    survey: Survey, chosen: dict[str, Identifier], owned: Mapping[str, Key], exact: bool
) -> None:
    """Give tables the columns that they share, those that most tables can use first."""
    families = []
    for holders in survey.holders.values():
        members = [c for c in holders if can_identify(c, exact=exact)]
        if len(holders) > 1 and members:
            families.append((len(members), len(members) - len(holders), members))
    families.sort(key=lambda family: family[:2], reverse=True)
    for _, tied in groupby(families, key=lambda family: family[:2]):
        open_ = [m for *_, m in tied if any(c.table not in chosen for c in m)]
        rivals = Counter(c.table for members in open_ for c in members)
        ranked = []
        for members in open_:
            fit = [c for c in members if _is_fit(survey, c, owned)]
            if fit and (len(fit) > 1 or _is_referred_to(survey, fit[0])):
                ranked.append((_rank(survey, fit, any(rivals[c.table] > 1 for c in fit)), fit))
        for (certain, *_), fit in sorted(ranked, key=lambda pair: pair[0], reverse=True):
            everywhere = len(fit) == len(survey.tables)
            for column in fit:
                if certain or (exact and (everywhere or not _has_sure_key(survey, column.table))):
                    chosen.setdefault(column.table, Identifier(key_of(column), bool(certain)))


def _has_sure_key(survey: Survey, table: str) -> bool:
    names = ((c, survey.name(c)) for c in survey.statistics[table].values() if c.is_unique)
    return any(name.sure and len(survey.holders[name.label]) > 1 for _, name in names)


def _is_fit(survey: Survey, column: ColumnStatistics, owned: Mapping[str, Key]) -> bool:
    if owned.get(column.table) == key_of(column):
        return True
    name = survey.name(column)
    if name.is_bookkeeping or _is_outranked(survey, column, owned.get(column.table)):
        return False
    return not is_borrowed(survey, column) and not is_accident(survey, column)


def _is_outranked(survey: Survey, column: ColumnStatistics, own: Key | None) -> bool:
    """Whether the table's named identifier has a better claim than a column shared with others."""
    if own is None or _is_plain_id(survey, named := survey.columns(own)[0]):
        return False
    name, holders = survey.name(column), survey.holders[survey.name(column).label]
    everywhere = len(holders) == len(survey.tables) and not any(c.repeats for c in holders)
    namesakes = survey.holders[survey.name(named).label]
    may_number = column.column.kind == "integer" and not any(c.repeats for c in namesakes)
    if everywhere and (name.sure or may_number):
        return False
    referred_to = len(namesakes) > 1
    return not name.sure or referred_to or column.nulls > named.nulls


def _is_referred_to(survey: Survey, column: ColumnStatistics) -> bool:
    """Whether a column that is unique in one table alone looks like the key of a lookup."""
    name = survey.name(column)
    leads = _leads(survey, column) and own_identifier(survey, column.table) is None
    return names_its_table(survey, column) or (leads and not name.is_bare)


def _rank(survey: Survey, columns: Sequence[ColumnStatistics], contested: bool) -> tuple[int, ...]:
    name, keys = survey.name(columns[0]), [key_of(column) for column in columns]
    spans = [column.span for column in columns if column.span]
    width = 0
    if len(spans) == len(columns):
        width = max(high for _, high in spans) - min(low for low, _ in spans) + 1
    collisions = sum(math.comb(column.distinct, 2) for column in columns) / (width or math.inf)
    certain = name.marked or collisions >= _EXPECTED_COLLISIONS
    size = 0
    if contested or (width and not certain):
        # Every other column is a function of the true key, so none has more values than it.
        size = union_size(survey, keys, key_forms(survey, keys))
    gapless = size == width > 0 and len(columns) > 1
    return (
        certain or gapless,
        name.sure or gapless,
        size,
        name.sure and not name.numbers_rows,
        gapless,
    )


def _choose_lone_columns(survey: Survey, chosen: dict[str, Identifier]) -> None:
    """Identifiers whose names no other table has, or that only one table holds unique."""
    for table in survey.tables:
        if table in chosen:
            continue
        unique = [c for c in survey.statistics[table].values() if can_identify(c)]
        for column in sorted(unique, key=lambda c: not survey.name(c).sure):
            name = survey.name(column)
            leads = _leads(survey, column) and column.column.kind != "real"
            if (name.marked or leads) and not is_accident(survey, column):
                chosen[table] = Identifier(key_of(column), name.marked)
                break
