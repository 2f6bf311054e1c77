"""Count long text by its start, where that tells the values apart and so also orders them."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.metrics.measured_table import MeasuredTable, comparable
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# The lengths to try. Even the shortest is past that of any text that is read as an amount or time.
_LENGTHS = (64, 256)
_IS_LONG = "SELECT avg(length(v)) >= $least FROM (SELECT v FROM $values LIMIT 1000) AS first_rows"
_CLASH = """
SELECT 1 FROM $values WHERE v IS NOT NULL
GROUP BY substr(v, 1, $length) HAVING min(hash(v)) <> max(hash(v)) LIMIT 1
"""
_WHOLE_IF_COMMON = """
CASE WHEN $start IN (SELECT $start FROM $table GROUP BY 1 HAVING count(*) >= $least)
THEN $v ELSE $start END
"""


def telling_length(
    engine: Engine, table: str, column: Column, values: Sequence[exp.Expr]
) -> int | None:
    """How many characters of the column's values are enough. None if they are short or need all."""
    if not engine.long_text or column.type != "VARCHAR":
        return None
    each = (syntax.select([syntax.named(value.copy(), "v")], table) for value in values)
    listed = syntax.subquery(syntax.union_all(each), "texts")
    least = syntax.literal(_LENGTHS[-1])
    if not engine.fetch(syntax.fill_query(_IS_LONG, values=listed, least=least))[0][0]:
        return None
    for length in _LENGTHS:
        if not engine.fetch(
            syntax.fill_query(_CLASH, values=listed, length=syntax.literal(length))
        ):
            return length
    return None


def start_of(value: exp.Expr, length: int) -> exp.Expr:
    return syntax.fill("substr($v, 1, $length)", v=value, length=syntax.literal(length))


def start_if_rare(value: exp.Expr, length: int, table: str, common: int) -> exp.Expr:
    """A text that so many of the table's rows have stays whole."""
    parts = {"table": syntax.table(table), "least": syntax.literal(common)}
    return syntax.fill(_WHOLE_IF_COMMON, v=value, start=start_of(value, length), **parts)


def to_rank(data: MeasuredTable, column: Column) -> exp.Expr:
    """`comparable`, for what needs only the order of the values."""
    value = comparable(column)
    length = telling_length(data.engine, data.table, column, [value])
    return value if length is None else start_of(value, length)
