"""Approximate functional dependencies between single columns, measured by g3."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.names import name_key
from fairsql.core.progress import stage
from fairsql.engines.engine import Engine
from fairsql.profiling.keys import KeyCounts
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

# Pairs are quadratic in a table's width. Past these, fewer columns are tried as the dependent.
PAIRS_PER_TABLE = 200
PAIRS_IN_ALL = 2000
# Planning a longer union costs more than linear time.
_AT_ONCE, _STACKED = 12, 48
# From this length, a scan costs more than planning it.
_LONG = 50_000
# Numbers are grouped several times faster than text, which repays coding a long column read often.
_USES_TO_CODE = 4
# To copy a column costs about as much as coding saves in two pairs.
_USES_PER_COPIED_COLUMN = 2

# Counts by several columns stand in for the table where it has this many rows for each count.
_ROWS_PER_CELL = 50

_CODES = """
SELECT v, CAST(row_number() OVER (ORDER BY v) AS INTEGER) AS code
FROM (SELECT DISTINCT $value AS v FROM $table) AS different
"""

_COUNTS = "SELECT $n AS pair, $x AS x, $y AS y, $rows AS n FROM $table GROUP BY 2, 3"
# For each value of one column, the rows with the commonest value of the other are kept. One count
# of the pairs of values gives both directions.
_KEPT = """
SELECT pair, backward, CAST(sum(kept) AS BIGINT) FROM (
    SELECT pair, GROUPING(x) AS backward, max(n) AS kept
    FROM $counts GROUP BY GROUPING SETS ((pair, x), (pair, y))
) AS commonest GROUP BY pair, backward
"""

_Pair = tuple[ColumnStatistics, ColumnStatistics]


@dataclass(frozen=True)
class Dependency:
    """`coefficient` is the largest share of the rows on which `column` determines `dependent`.

    NULL counts as a value on both sides.
    """

    table: str
    column: str
    dependent: str
    coefficient: float


@stage("Measuring dependencies")
def dependencies(counts: KeyCounts, dependents: Sequence[str] = ()) -> list[Dependency]:
    """With `dependents`, every column against the columns of those names, and no bound."""
    budget = min(PAIRS_PER_TABLE, PAIRS_IN_ALL // len(counts.tables))
    wanted = {name_key(name) for name in dependents}
    found: list[Dependency] = []
    for table, columns in counts.statistics.items():
        pairs = list(_pairs(columns.values(), wanted, budget))
        with _coded(counts.engine, table, pairs) as source:
            found += _measure(counts, source, pairs)
    return [each for each in found if not wanted or name_key(each.dependent) in wanted]


def _measure(counts: KeyCounts, source: str, pairs: Sequence[_Pair]) -> Iterator[Dependency]:
    if not pairs:
        return
    table = counts.catalog.tables[pairs[0][0].table]
    if table.rows >= _LONG or table.collations:
        queries = (_by_one_scan(source, bundle) for bundle in _bundles(pairs, table.rows))
    else:
        queries = (_kept(_counts(source, *each) for each in like) for like in _of_like_types(pairs))
    for number, backward, kept in sorted(counts.engine.fetch_many(queries, at_once=_AT_ONCE)):
        column, dependent = pairs[number][::-1] if backward else pairs[number]
        names = column.column.name, dependent.column.name
        yield Dependency(column.table, *names, kept / column.rows)


def _of_like_types(pairs: Sequence[_Pair]) -> Iterator[list[tuple[int, list[str]]]]:
    """Numbers and names of pairs whose counts can be stacked, so that less need be planned."""
    by_types = grouped(enumerate(pairs), lambda each: tuple(c.column.type for c in each[1]))
    for like in by_types.values():
        named = [(number, [c.column.name for c in pair]) for number, pair in like]
        yield from (named[start : start + _STACKED] for start in range(0, len(named), _STACKED))


def _bundles(pairs: Sequence[_Pair], rows: int) -> Iterator[dict[int, _Pair]]:
    """Pairs, by number, whose columns have so few combinations that one scan can count them all."""
    waiting = dict(sorted(enumerate(pairs), key=lambda each: -_cells(each[1])))
    while waiting:
        columns = set(next(iter(waiting.values())))
        for pair in waiting.values():
            if _cells(columns.union(pair)) * _ROWS_PER_CELL <= rows:
                columns.update(pair)
        held = [number for number, pair in waiting.items() if columns.issuperset(pair)]
        yield {number: waiting.pop(number) for number in held}


def _cells(columns: Iterable[ColumnStatistics]) -> int:
    return math.prod(column.distinct + bool(column.nulls) for column in columns)


def _by_one_scan(source: str, bundle: Mapping[int, _Pair]) -> exp.Query:
    if len(bundle) == 1:
        ((number, pair),) = bundle.items()
        return _kept([_counts(source, number, [each.column.name for each in pair])])
    names = dict.fromkeys(each.column.name for pair in bundle.values() for each in pair)
    aliases = {name: f"c{place}" for place, name in enumerate(names)}
    values = [syntax.named(syntax.column(name, source), alias) for name, alias in aliases.items()]
    counts = syntax.select([*values, syntax.named(syntax.count_rows(), "rows")], source)
    counts.group_by(*(syntax.column(name, source) for name in names), copy=False)
    cube, rows = f"{source} cube", exp.Sum(this=syntax.column("rows"))
    union = syntax.union_all(
        _kept([_counts(cube, number, [aliases[each.column.name] for each in pair], rows.copy())])
        for number, pair in bundle.items()
    )
    union.with_(exp.to_identifier(cube, quoted=True), counts, copy=False)
    return syntax.select([exp.Star()], syntax.subquery(union, "bundle"))


def _counts(
    table: str, number: int, names: Sequence[str], rows: exp.Expr | None = None
) -> exp.Query:
    x, y = (syntax.column(name, table) for name in names)
    parts = {"n": syntax.literal(number), "table": syntax.table(table)}
    return syntax.fill_query(_COUNTS, x=x, y=y, rows=rows or syntax.count_rows(), **parts)


def _kept(counts: Iterable[exp.Query]) -> exp.Query:
    return syntax.fill_query(_KEPT, counts=syntax.subquery(syntax.union_all(counts), "pairs"))


@contextmanager
def _coded(engine: Engine, table: str, pairs: Sequence[_Pair]) -> Iterator[str]:
    """The table, with small numbers in place of the text that many pairs read."""
    uses = Counter(column for pair in pairs for column in pair)
    texts = [c for c, n in uses.items() if c.column.kind == "text" and n >= _USES_TO_CODE]
    is_worth_a_copy = sum(map(uses.__getitem__, texts)) >= _USES_PER_COPIED_COLUMN * len(uses)
    if not texts or texts[0].rows < _LONG or not is_worth_a_copy:
        yield table
        return
    plain = [syntax.column(c.column.name, "source") for c in uses if c not in texts]
    query = syntax.select(plain, syntax.table(table, "source"))
    for number, column in enumerate(texts):
        name, alias = column.column.name, f"codes {number}"
        codes = syntax.fill_query(_CODES, value=syntax.column(name), table=syntax.table(table))
        found = syntax.equal(syntax.column(name, "source"), syntax.column("v", alias))
        query.join(syntax.subquery(codes, alias), on=found, join_type="left", copy=False)
        query.select(syntax.named(syntax.column("code", alias), name), copy=False)
    scratch = engine.materialise(query, "codes", in_order=False)
    try:
        yield scratch
    finally:
        engine.drop(scratch)


def _pairs(columns: Iterable[ColumnStatistics], wanted: set[str], budget: int) -> Iterator[_Pair]:
    """Unique and constant columns are left out, since their dependencies are trivial."""
    usable = [
        c for c in columns if c.column.kind != "other" and 1 < c.distinct + bool(c.nulls) < c.rows
    ]
    if wanted:
        usable.sort(key=lambda column: name_key(column.column.name) not in wanted)
        count = sum(name_key(column.column.name) in wanted for column in usable)
    else:
        # The columns with the fewest values are the likeliest to name groups of people.
        usable.sort(key=lambda column: column.distinct)
        every = len(usable) * (len(usable) - 1) <= 2 * budget
        count = len(usable) if every else max(budget // len(usable), 1)
    for place, dependent in enumerate(usable[:count]):
        yield from ((column, dependent) for column in usable[place + 1 :])
