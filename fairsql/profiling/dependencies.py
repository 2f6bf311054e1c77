"""Approximate functional dependencies between single columns, measured by g3."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlglot import exp

from fairsql import syntax
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.profiling.survey import Survey

# Pairs are quadratic in a table's width. Past these, fewer columns are tried as the dependent.
PAIRS_PER_TABLE = 200
PAIRS_IN_ALL = 2000
_PAIRS_PER_QUERY = 24

# For each value of one column, the rows with the commonest value of the other are kept. One count
# of the pairs of values gives both directions.
_KEPT = """
SELECT $number, backward, CAST(sum(kept) AS BIGINT) FROM (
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


def dependencies(survey: Survey, dependents: Sequence[str] = ()) -> list[Dependency]:
    """With `dependents`, every column against the columns of those names, and no bound."""
    budget = min(PAIRS_PER_TABLE, PAIRS_IN_ALL // len(survey.tables))
    wanted = {name.lower() for name in dependents}
    pairs = (
        pair
        for columns in survey.statistics.values()
        for pair in _pairs(list(columns.values()), wanted, budget)
    )
    found = []
    while batch := list(islice(pairs, _PAIRS_PER_QUERY)):
        query = syntax.union_all(_kept(number, *pair) for number, pair in enumerate(batch))
        for number, backward, kept in sorted(survey.engine.fetch(query)):
            column, dependent = batch[number][::-1] if backward else batch[number]
            names = column.column.name, dependent.column.name
            if not wanted or names[1].lower() in wanted:
                found.append(Dependency(column.table, *names, kept / column.rows))
    return found


def _pairs(columns: Sequence[ColumnStatistics], wanted: set[str], budget: int) -> Iterator[_Pair]:
    """Unique and constant columns are left out, since their dependencies are trivial."""
    usable = [
        c for c in columns if c.column.kind != "other" and 1 < c.distinct + bool(c.nulls) < c.rows
    ]
    if wanted:
        usable.sort(key=lambda column: column.column.name.lower() not in wanted)
        count = sum(column.column.name.lower() in wanted for column in usable)
    else:
        # The columns with the fewest values are the likeliest to name groups of people.
        usable.sort(key=lambda column: column.distinct)
        every = len(usable) * (len(usable) - 1) <= 2 * budget
        count = len(usable) if every else max(budget // len(usable), 1)
    for place, dependent in enumerate(usable[:count]):
        yield from ((column, dependent) for column in usable[place + 1 :])


def _kept(number: int, column: ColumnStatistics, dependent: ColumnStatistics) -> exp.Query:
    return syntax.fill_query(
        _KEPT,
        number=syntax.literal(number),
        table=syntax.table(column.table),
        x=syntax.column(column.column.name, column.table),
        y=syntax.column(dependent.column.name, column.table),
    )
