"""The query for a long column's NULLs, distinct values, least value and greatest."""

from sqlglot import exp

from fairsql.sql import syntax

# The least and greatest are sought among the distinct values, not among all rows.
BY_VALUE = """
SELECT $number, CAST(sum(CASE WHEN v IS NULL THEN n ELSE 0 END) AS BIGINT), count(v),
    CAST(min(v) AS VARCHAR), CAST(max(v) AS VARCHAR)
FROM (SELECT $value AS v, count(*) AS n FROM $table GROUP BY 1) AS counted
"""


def figures(pattern: str, number: int, table: str, column: str) -> exp.Query:
    """One row, which starts with `number`."""
    value, rows = syntax.column(column, table), syntax.table(table)
    return syntax.fill_query(pattern, number=syntax.literal(number), value=value, table=rows)


def each_value() -> exp.Column:
    """For a further aggregate in `BY_VALUE`, which sees each distinct value once."""
    return syntax.column("v")
