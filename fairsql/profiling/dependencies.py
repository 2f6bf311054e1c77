"""Approximate functional dependencies between single columns, measured by g3."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fairsql.core.names import name_key
from fairsql.core.progress import stage
from fairsql.engines.engine import Engine
from fairsql.profiling.keys import KeyCounts
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

# Pairs are quadratic in a table's width. Past these, fewer columns are tried as the dependent.
PAIRS_PER_TABLE = 200
PAIRS_IN_ALL = 2000
_PAIRS_PER_QUERY = 24
# Numbers are grouped several times faster than text, which repays coding a long column read often.
_ROWS_TO_CODE, _USES_TO_CODE = 50_000, 4

_CODES = """
SELECT v, CAST(row_number() OVER (ORDER BY v) AS INTEGER) AS code
FROM (SELECT DISTINCT $value AS v FROM $table) AS different
"""

# For each value of one column, the rows with the commonest value of the other are kept. One count
# of the pairs of values gives both directions.
_KEPT = """
SELECT $n, backward, CAST(sum(kept) AS BIGINT) FROM (
    SELECT GROUPING(x) AS backward, max(n) AS kept
    FROM (SELECT $x AS x, $y AS y, count(*) AS n FROM $table GROUP BY 1, 2) AS pairs
    GROUP BY GROUPING SETS ((x), (y))
) AS commonest GROUP BY backward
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
            found += _measure(counts.engine, source, pairs)
    return [each for each in found if not wanted or name_key(each.dependent) in wanted]


def _measure(engine: Engine, source: str, pairs: Sequence[_Pair]) -> Iterator[Dependency]:
    table, queries = syntax.table(source), []
    for number, pair in enumerate(pairs):
        x, y = (syntax.column(each.column.name, source) for each in pair)
        queries.append(syntax.fill_query(_KEPT, n=syntax.literal(number), table=table, x=x, y=y))
    for number, backward, kept in sorted(engine.fetch_many(queries, at_once=_PAIRS_PER_QUERY)):
        column, dependent = pairs[number][::-1] if backward else pairs[number]
        names = column.column.name, dependent.column.name
        yield Dependency(column.table, *names, kept / column.rows)


@contextmanager
def _coded(engine: Engine, table: str, pairs: Sequence[_Pair]) -> Iterator[str]:
    """The table, with small numbers in place of the text that many pairs read."""
    uses = Counter(column for pair in pairs for column in pair)
    texts = [c for c, n in uses.items() if c.column.kind == "text" and n >= _USES_TO_CODE]
    if not texts or texts[0].rows < _ROWS_TO_CODE:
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
    scratch = engine.materialise(query, "codes")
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
