"""The one definition of a row's group."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.sql import syntax

SEPARATOR = " & "
# How summaries name the rows that have no sensitive value.
UNKNOWN = "(unknown)"


def group_key(values: Sequence[exp.Expr]) -> exp.Expr:
    """The sensitive values as text, joined with ` & `. NULL where any of them is missing."""
    key = syntax.cast(values[0], "VARCHAR")
    for value in values[1:]:
        key = exp.DPipe(this=key, expression=syntax.literal(SEPARATOR))
        key = exp.DPipe(this=key, expression=syntax.cast(value, "VARCHAR"))
    return key
