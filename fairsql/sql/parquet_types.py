"""The types that DuckDB would round on their way into a Parquet file."""

import re

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.columns import Column

_HUGE = re.compile(r"\bU?HUGEINT\b")
# True for a value that the file would not give back.
_LOST = {
    "INTERVAL": "microsecond($x) % 1000 <> 0 OR contains(CAST($x AS VARCHAR), '-') "
    "OR hour($x) > 1000",
    "TIME WITH TIME ZONE": "date_part('timezone', $x) <> 0",
}


def is_fragile(column: Column) -> bool:
    return column.type in _LOST or bool(_HUGE.search(column.type))


def stored_type(column: Column) -> str:
    """What a fragile column is saved as, unless a value `is_lost` in it: then it is text."""
    return _HUGE.sub("DECIMAL(38, 0)", column.type)


def is_lost(column: Column) -> exp.Expr:
    value = syntax.column(column.name)
    if column.type in _LOST:
        return syntax.fill(_LOST[column.type], x=value)
    stored = exp.TryCast(this=value.copy(), to=syntax.data_type(stored_type(column)))
    differs = "CAST($stored AS VARCHAR) IS DISTINCT FROM CAST($x AS VARCHAR)"
    return syntax.fill(differs, stored=stored, x=value)
