"""The one definition of a row's group."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.core.groups import SEPARATOR
from fairsql.sql import syntax


def group_key(values: Sequence[exp.Expr]) -> exp.Expr:
    """The sensitive values as text, joined with ` & `. NULL where any of them is missing."""
    key = syntax.cast(values[0], "VARCHAR")
    for value in values[1:]:
        key = exp.DPipe(this=key, expression=syntax.literal(SEPARATOR))
        key = exp.DPipe(this=key, expression=syntax.cast(value, "VARCHAR"))
    return key
