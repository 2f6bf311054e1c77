"""Count long text by its start, where that tells the values apart and so also orders them."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.sql import syntax

# The lengths to try. Even the shortest is past that of any text that is read as an amount or time.
_LENGTHS = (64, 256)
_IS_LONG = "SELECT avg(length(v)) >= $least FROM (SELECT v FROM $values LIMIT 1000) AS first_rows"
_CLASH = """
SELECT 1 FROM $values WHERE v IS NOT NULL
GROUP BY substr(v, 1, $length) HAVING min(hash(v)) <> max(hash(v)) LIMIT 1
"""


def telling_length(engine: Engine, table: str, values: Sequence[exp.Expr]) -> int | None:
    """How many characters of these texts are enough. None where they are short, or need all."""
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
