"""References that no name announces: values that could not be found in a key by coincidence.

Small whole numbers are found in every counter, so they prove nothing. Codes, and numbers that
follow the gaps in a key or its unusual range, do.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from fairsql.discovery.joins.identifiers import Identifier, names_its_table
from fairsql.discovery.joins.join_evidence import Clue
from fairsql.discovery.joins.references import Overlaps, Reference
from fairsql.discovery.profile_index import SAME_SHAPE, ProfileIndex
from fairsql.profiling.keys import Key, KeyForm, key_of
from fairsql.profiling.overlap import shared_values
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

CODES = Clue(0.5, 0.8, "its values are the key's codes")
GAPS = Clue(0.5, 0.9, "its values follow the gaps in the key")
RANGE = Clue(0.45, 0.8, "its values span the key's unusual range")
# Never joined unasked: two counters of one length look just like this.
COUNTER = Clue(0.2, 0.9, "its values cover the key, but both may just count from 1")

_FEWEST_CODES = 3
_FEWEST_NUMBERS = 10
# Two identifiers with long codes in common describe the same entities, even if many are not shared.
_LONG_CODE, _LONG_CODE_OVERLAP = 4, 0.3
_LOG_ODDS = math.log(1e6)
_COVERED = 0.8
_SPARSE = 0.6
_UNUSUAL_START = 100

_WITHIN = "SELECT count(*) FROM $table WHERE TRY_CAST($key AS BIGINT) BETWEEN $low AND $high"


def unnamed_references(
    index: ProfileIndex,
    identifiers: Mapping[str, Identifier],
    overlaps: Overlaps,
    taken: Iterable[Key],
) -> list[Reference]:
    families: dict[str, list[ColumnStatistics]] = defaultdict(list)
    for identifier in identifiers.values():
        if len(identifier.key.columns) == 1:
            (column,) = index.columns(identifier.key)
            if identifier.certain or column.column.kind == "text":
                families[index.name(column).label].append(column)
    family_of = {column.table: label for label, columns in families.items() for column in columns}
    explained = {(key.table, column) for key in taken for column in key.columns}
    targets = [column for columns in families.values() for column in columns]
    if len(family_of) == len(index.tables) and len(families) == 1:
        subjects = {index.subjects[table] for table in index.tables}
        if len(subjects) == 1 or not index.name(targets[0]).is_bare:
            return []
    probes = [
        column
        for table, columns in index.statistics.items()
        for name, column in columns.items()
        if (table, name) not in explained and _might_refer(index, column)
    ]
    references = []
    for numbers in (False, True):
        keys = [column for column in targets if (column.span is not None) == numbers]
        near = [c for c in probes if (c.span is not None) == numbers]
        for column, found in _find(index, near, keys, numbers).items():
            own = identifiers.get(column.table)
            is_own = own is not None and own.key == key_of(column)
            by_clue: dict[Clue, dict[Key, int]] = defaultdict(dict)
            for key, count in found.items():
                (target,) = index.columns(key)
                if clue := _clue(index, column, target, count, is_own):
                    by_clue[clue][key] = count
            if by_clue:
                clue = max(by_clue, key=lambda clue: clue.score)
                references.append(Reference(key_of(column), by_clue[clue], clue))
    overlaps.count((r.key, list(r.found)) for r in references if r.clue is not COUNTER)
    return references


def _might_refer(index: ProfileIndex, column: ColumnStatistics) -> bool:
    if column.span is None:
        return column.column.kind == "text" and column.distinct >= _FEWEST_CODES
    name = index.name(column)
    whole = column.column.kind != "real" or name.marked
    return whole and column.distinct >= _FEWEST_CODES and not name.is_ordinal


def _find(
    index: ProfileIndex,
    probes: Sequence[ColumnStatistics],
    targets: Sequence[ColumnStatistics],
    numbers: bool,
) -> dict[ColumnStatistics, dict[Key, int]]:
    """One query for the columns whose statistics leave them a chance."""
    chances: dict[ColumnStatistics, list[Key]] = {}
    unusual = [target for target in targets if not _is_counter(target)]
    for column in probes:
        name = index.name(column)
        pool = targets if name.marked and not name.is_bare else unusual
        if near := [key_of(target) for target in pool if _is_near(index, column, target)]:
            chances[column] = near
    keys = list(dict.fromkeys(key for near in chances.values() for key in near))
    found: dict[ColumnStatistics, dict[Key, int]] = defaultdict(dict)
    padded = numbers and any(c.column.kind != "integer" for c in [*chances, *targets])
    form: KeyForm = "unpadded" if padded else "as is" if numbers else "text"
    shared = shared_values(index, keys, [form], [key_of(column) for column in chances])
    for column, near in chances.items():
        found[column] = {
            k: shared[key_of(column), k] for k in near if (key_of(column), k) in shared
        }
    return found


def _is_counter(column: ColumnStatistics) -> bool:
    span = column.span
    return span is not None and span[0] < _UNUSUAL_START and column.distinct > span[1] - span[0]


def _is_near(index: ProfileIndex, column: ColumnStatistics, target: ColumnStatistics) -> bool:
    if column.table == target.table or column.distinct * _LONG_CODE_OVERLAP > target.distinct:
        return False
    if column.span and target.span:
        (low, high), (start, end) = column.span, target.span
        inside = min(high, end) - max(low, start) + 1
        if inside < _COVERED * (high - low + 1):
            return False
        if _is_counter(target) and inside < _COVERED * target.distinct:
            return False
    elif str(column.minimum) > str(target.maximum) or str(column.maximum) < str(target.minimum):
        return False
    label = index.name(target).label
    kin = label in index.labels[column.table] and not index.name(target).is_bare
    return not kin and label != index.name(column).label


def _clue(
    index: ProfileIndex,
    column: ColumnStatistics,
    target: ColumnStatistics,
    found: int,
    is_own: bool,
) -> Clue | None:
    overlap, name = found / column.distinct, index.name(column)
    if index.likeness(column.table, target.table) >= SAME_SHAPE and not is_own:
        return None
    if column.span is None or target.span is None:
        short = min(len(target.minimum or ""), len(target.maximum or ""))
        long = short >= _LONG_CODE and found >= _FEWEST_NUMBERS and (is_own or name.marked)
        enough = overlap >= (_LONG_CODE_OVERLAP if long else CODES.least_overlap)
        # Single letters are found in any list of codes.
        return CODES if enough and found >= _FEWEST_CODES and short > 1 else None
    (low, high), (start, end) = column.span, target.span
    if overlap >= GAPS.least_overlap and target.distinct <= end - start and _is_unlike(column):
        density = _count_within(index, target, low, high) / (high - low + 1)
        if density <= _SPARSE and found * math.log(overlap / density) >= _LOG_ODDS:
            return GAPS
    referred_to = not name.is_bare and any(
        other.repeats or names_its_table(index, other) for other in index.holders[name.label]
    )
    owned = is_own and (referred_to or names_its_table(index, column))
    covers = min(high, end) - max(low, start) + 1 >= _COVERED * (end - start + 1)
    if owned or not covers or not name.marked or found < _FEWEST_NUMBERS:
        return None
    if start >= _UNUSUAL_START and overlap >= RANGE.least_overlap:
        return RANGE
    return COUNTER if overlap >= COUNTER.least_overlap else None


def _is_unlike(column: ColumnStatistics) -> bool:
    """Whether the values are more than round numbers, which any list of round numbers has."""
    span = column.span or (0, 0)
    return column.distinct >= 2 * _FEWEST_NUMBERS or bool(span[0] % 5 or span[1] % 5)


def _count_within(index: ProfileIndex, target: ColumnStatistics, low: int, high: int) -> int:
    query = syntax.fill_query(
        _WITHIN,
        table=syntax.table(target.table),
        key=syntax.column(target.column.name),
        low=syntax.literal(low),
        high=syntax.literal(high),
    )
    return int(index.engine.fetch(query)[0][0])
