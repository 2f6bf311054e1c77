"""Count the groups in the tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.engines.engine import Engine
from fairsql.errors import LimitError
from fairsql.sources.catalog import Table
from fairsql.sql import syntax
from fairsql.tailoring.cells import Values
from fairsql.tailoring.providers.common_columns import Shape, Shaper
from fairsql.tailoring.providers.ranking import Helpers, offered, text_of

# Pairs of a source and a group. Past this, `by` is surely an identifier or a measurement.
MAX_TALLIES = 1_000_000


@dataclass(frozen=True, eq=False)
class Survey:
    """`counts` has, for each table's place among the sources, its rows by their group's values."""

    tables: Mapping[int, Table]
    shape: Shape
    counts: Mapping[int, Counter[Values]]

    @cached_property
    def groups(self) -> Counter[Values]:
        return pooled(self.counts.values())


def survey(shaper: Shaper, tables: Mapping[int, Table], attributes: Sequence[str]) -> Survey:
    """Shape the tables and count their groups. Like tables may still differ in spelling."""
    listed = list(tables.values())
    found = count_groups(shaper.engine, tables, shaper.shape(listed), attributes)
    if found.shape.is_matched:
        return found
    for place, name in enumerate(attributes):
        if found.shape.types[name] == "VARCHAR":
            domains = [_domain(counts, place) for counts in found.counts.values()]
            if any(old in own for old in shaper.other_spellings(name, domains) for own in domains):
                return count_groups(shaper.engine, tables, shaper.matched(listed), attributes)
    return found


def count_groups(
    engine: Engine, tables: Mapping[int, Table], shape: Shape, attributes: Sequence[str]
) -> Survey:
    if not tables:
        return Survey(tables, shape, {})
    helpers = Helpers.beside(shape)
    rows = offered(shape, _named(tables), attributes, helpers, numbered=False)
    counts = count_by_source(engine, syntax.subquery(rows, "offered"), helpers, attributes)
    return Survey(tables, shape, {source: counts.get(source, Counter()) for source in tables})


def count_by_source(
    engine: Engine, rows: exp.Expr, helpers: Helpers, attributes: Sequence[str]
) -> dict[int, Counter[Values]]:
    figures = [syntax.column(helpers.source), syntax.count_rows(), *map(text_of, attributes)]
    grouping = map(syntax.column, [helpers.source, *attributes])
    query = syntax.select(figures, rows).group_by(*grouping, copy=False)
    tallies = engine.fetch(query.limit(MAX_TALLIES + 1, copy=False))
    if len(tallies) > MAX_TALLIES:
        raise LimitError(
            f"{listing(attributes)} has too many values to be a group: the limit is "
            f"{MAX_TALLIES:,} over all sources. Band it with an expression in the target."
        )
    counts: dict[int, Counter[Values]] = {}
    for source, count, *group in sorted(tallies, key=lambda row: (row[0], str(row[2:]))):
        counts.setdefault(source, Counter())[tuple(group)] += count
    return counts


def pooled(counts: Iterable[Counter[Values]]) -> Counter[Values]:
    total: Counter[Values] = Counter()
    for own in counts:
        total.update(own)
    return total


def _named(tables: Mapping[int, Table]) -> list[tuple[int, str]]:
    return [(source, table.name) for source, table in tables.items()]


def _domain(counts: Counter[Values], place: int) -> Counter[str]:
    domain: Counter[str] = Counter()
    for group, count in counts.items():
        if (value := group[place]) is not None:
            domain[value] += count
    return domain
