"""Count the groups in the tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from fairsql.core.groups import Group, KnownGroup
from fairsql.core.text import listing
from fairsql.engines.engine import Engine
from fairsql.errors import LimitError
from fairsql.sources.catalog import Table
from fairsql.sql import syntax
from fairsql.sql.group_keys import text_of
from fairsql.tailoring.providers.common_columns import ColumnMatcher, CommonColumns
from fairsql.tailoring.providers.ranking import WorkingColumns, offered

# Pairs of a source and a group. Past this, `by` is surely an identifier or a measurement.
MAX_GROUPS = 1_000_000


@dataclass(frozen=True, eq=False)
class CountedTables:
    """`counts` has, for each table's place among the sources, its rows by their group's values."""

    tables: Mapping[int, Table]
    common: CommonColumns
    counts: Mapping[int, Counter[Group]]

    @cached_property
    def groups(self) -> Counter[Group]:
        return pooled(self.counts.values())

    @property
    def known_groups(self) -> list[KnownGroup]:
        return [tuple(map(str, group)) for group in self.groups if None not in group]


def count_tables(
    matcher: ColumnMatcher, tables: Mapping[int, Table], attributes: Sequence[str]
) -> CountedTables:
    """Count the tables' groups. Tables with the same columns may still differ in spelling."""
    listed = list(tables.values())
    found = count_groups(matcher.engine, tables, matcher.common(listed), attributes)
    if found.common.is_matched:
        return found
    for place, name in enumerate(attributes):
        if found.common.types[name] == "VARCHAR":
            domains = [_domain(counts, place) for counts in found.counts.values()]
            if any(old in own for old in matcher.variants(name, domains) for own in domains):
                return count_groups(matcher.engine, tables, matcher.matched(listed), attributes)
    return found


def count_groups(
    engine: Engine, tables: Mapping[int, Table], common: CommonColumns, attributes: Sequence[str]
) -> CountedTables:
    if not tables:
        return CountedTables(tables, common, {})
    helpers = WorkingColumns.beside(common)
    rows = offered(common, _named(tables), attributes, helpers, numbered=False)
    counts = count_by_source(engine, syntax.subquery(rows, "offered"), helpers, attributes)
    return CountedTables(
        tables, common, {source: counts.get(source, Counter()) for source in tables}
    )


def count_by_source(
    engine: Engine, rows: exp.Expr, helpers: WorkingColumns, attributes: Sequence[str]
) -> dict[int, Counter[Group]]:
    figures = [syntax.column(helpers.source), syntax.count_rows(), *map(text_of, attributes)]
    grouping = map(syntax.column, [helpers.source, *attributes])
    query = syntax.select(figures, rows).group_by(*grouping, copy=False)
    found = engine.fetch(query.limit(MAX_GROUPS + 1, copy=False))
    if len(found) > MAX_GROUPS:
        raise LimitError(
            f"{listing(attributes)} has too many values to be a group: the limit is "
            f"{MAX_GROUPS:,} over all sources. Band it with an expression in the target."
        )
    counts: dict[int, Counter[Group]] = {}
    for source, count, *group in sorted(found, key=lambda row: (row[0], str(row[2:]))):
        counts.setdefault(source, Counter())[tuple(group)] += count
    return counts


def pooled(counts: Iterable[Counter[Group]]) -> Counter[Group]:
    total: Counter[Group] = Counter()
    for own in counts:
        total.update(own)
    return total


def _named(tables: Mapping[int, Table]) -> list[tuple[int, str]]:
    return [(source, table.name) for source, table in tables.items()]


def _domain(counts: Counter[Group], place: int) -> Counter[str]:
    domain: Counter[str] = Counter()
    for group, count in counts.items():
        if (value := group[place]) is not None:
            domain[value] += count
    return domain
