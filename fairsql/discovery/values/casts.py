"""One type for an attribute's columns, by casts that change no value."""

import datetime
import re
from collections.abc import Collection
from decimal import Decimal

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.columns import Column

TEXT = "VARCHAR"
_WIDEST_DECIMAL = 38
_BIGINT_DIGITS = 19
_WITHIN_BIGINT = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
_VALUE_TYPES = (
    (bool, "BOOLEAN"),
    (int, "BIGINT"),
    (float | Decimal, "DOUBLE"),
    (datetime.datetime, "TIMESTAMP"),
    (datetime.date, "DATE"),
)

_REAL_AS_TEXT = """
CASE WHEN $value = floor($value) AND abs($value) < 1e15 THEN CAST(CAST($value AS BIGINT) AS VARCHAR)
ELSE CAST($value AS VARCHAR) END
"""
# Leading zeros are part of a value, and a DOUBLE vouches for 15 digits only.
_TEXT_KEEPS_NUMBER = r"""
CAST($cast AS VARCHAR) = $value OR (
    CAST($cast AS DOUBLE) = TRY_CAST($value AS DOUBLE)
    AND NOT regexp_matches($value, '^ *[-+]?0[0-9]|[0-9.]{17}'))
"""


def value_type(value: object) -> str:
    return next((name for kind, name in _VALUE_TYPES if isinstance(value, kind)), TEXT)


def common_types(types: Collection[str]) -> list[str]:
    """The types that might hold all of these, the best first. The last always does."""
    distinct = set(types)
    kinds = {Column("", name).kind for name in distinct}
    if len(distinct) == 1 and not min(distinct).startswith("ENUM"):
        return [*distinct]
    if kinds == {"date"}:
        return ["TIMESTAMP", "TIMESTAMP_NS", TEXT]
    if not kinds or not kinds <= {"integer", "real", "boolean"}:
        return [TEXT]
    whole = ["BIGINT"] if kinds != {"real"} else []
    if "real" not in kinds:
        return [*whole, "HUGEINT", TEXT]
    scales = [int(found[1]) for name in distinct if (found := re.search(r",\s*(\d+)\)", name))]
    exact = f"DECIMAL({_WIDEST_DECIMAL},{max(scales, default=_WIDEST_DECIMAL - _BIGINT_DIGITS)})"
    is_binary = bool(distinct & {"FLOAT", "DOUBLE"})
    return [*whole, *(["DOUBLE"] if is_binary else [exact]), TEXT]


def is_always_safe(own: str, wanted: str) -> bool:
    if wanted in (own, TEXT) or (own, wanted) in (("FLOAT", "DOUBLE"), ("DATE", "TIMESTAMP")):
        return True
    return wanted == "BIGINT" and own in (*_WITHIN_BIGINT, "BOOLEAN")


def converted(value: exp.Expr, own: str, wanted: str) -> exp.Expr:
    """The value in the wanted type."""
    if own == wanted:
        return value
    if wanted == TEXT and own in ("FLOAT", "DOUBLE"):
        return syntax.fill(_REAL_AS_TEXT, value=value)
    if (own, wanted) == ("FLOAT", "DOUBLE"):
        # A direct cast would turn 0.1 into 0.10000000149.
        return syntax.cast(syntax.cast(value, TEXT), wanted)
    return syntax.cast(value, wanted)


def is_changed(value: exp.Expr, own: str, wanted: str) -> exp.Expr:
    """Whether a cast would alter or lose a value that is not NULL."""
    cast = syntax.try_cast(value, wanted)
    source, goal = Column("", own), Column("", wanted)
    if source.kind != "text":
        kept = syntax.equal(syntax.try_cast(cast, own), value.copy())
    elif goal.is_number:
        kept = syntax.fill(_TEXT_KEEPS_NUMBER, cast=cast, value=syntax.cast(value.copy(), TEXT))
    elif wanted == "DATE":
        kept = syntax.equal(cast, syntax.try_cast(value, "TIMESTAMP"))
    else:
        kept = syntax.not_null(cast)
    return syntax.fill("$value IS NOT NULL AND NOT coalesce($kept, false)", value=value, kept=kept)
