"""Partial inclusion dependencies between single columns, with exact overlap ratios."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fairsql.core.progress import stage
from fairsql.profiling.key_forms import fits_numbers
from fairsql.profiling.keys import Inclusion, KeyCounts, KeyForm, key_of
from fairsql.profiling.overlap import shared_values
from fairsql.profiling.statistics import ColumnStatistics

# Among more columns of one kind than this, only unique ones are tried as the including side: every
# small code is in every other, and listing them all would be quadratic.
ALL_PAIRS_UP_TO = 256


@stage("Finding shared values")
def inclusions(counts: KeyCounts, least_overlap: float) -> list[Inclusion]:
    found: dict[Inclusion, Inclusion] = {}
    for form, columns in _pools(counts):
        every = len(columns) <= ALL_PAIRS_UP_TO
        targets = [column for column in columns if every or column.repeats == 0]
        if every:
            pairs = [(c, t) for c in columns for t in targets if _might_hold(c, t, least_overlap)]
            columns, targets = [c for c, _ in pairs], [t for _, t in pairs]
        shared = shared_values(counts, list(map(key_of, targets)), [form], [*map(key_of, columns)])
        for (key, ref), count in shared.items():
            overlap = count / counts.distinct(key)
            inclusion = Inclusion(key.table, key.columns, ref.table, ref.columns, overlap)
            if overlap >= max(least_overlap, found.get(inclusion, inclusion).overlap):
                found[inclusion] = inclusion
    return list(found.values())


def _pools(counts: KeyCounts) -> Iterator[tuple[KeyForm, Sequence[ColumnStatistics]]]:
    """Columns that can be compared with each other. Text of digits is both text and a number."""
    pools: dict[tuple[str, KeyForm], list[ColumnStatistics]] = defaultdict(list)
    for columns in counts.statistics.values():
        for column in columns.values():
            kind = column.column.kind
            if not column.distinct or kind == "other":
                continue
            if fits_numbers(counts, column):
                pools["integer", "number"].append(column)
            if kind != "integer":
                pools[kind, "text" if kind == "text" else "as is"].append(column)
    return ((form, columns) for (_, form), columns in pools.items())


def _might_hold(column: ColumnStatistics, target: ColumnStatistics, least_overlap: float) -> bool:
    """Whether the counts and ranges leave room for the overlap."""
    room = target.distinct
    if column.column.kind == target.column.kind == "integer" and column.span and target.span:
        (low, high), (start, end) = column.span, target.span
        room = min(room, min(high, end) - max(low, start) + 1)
    elif column.column.type == target.column.type == "VARCHAR" and not column.span:
        pairs = (column, target), (target, column)
        room = 0 if any(str(a.minimum) > str(b.maximum) for a, b in pairs) else room
    return column is not target and room / column.distinct >= least_overlap
