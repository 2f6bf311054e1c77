"""Rewrite the arithmetic of dates, which Spark would answer differently from DuckDB."""

import re

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.dialects.spark_expressions import fill
from fairsql.sql.dialects.spark_types import type_of, with_type

_T = exp.DType
_EPOCH = "CAST('1970-01-01' AS TIMESTAMP_NTZ)"
_SECONDS = {"HOUR": 3600, "MINUTE": 60, "SECOND": 1}
PARTS = {
    **{unit: f"{unit}(:t)" for unit in ("YEAR", "QUARTER", "MONTH", "DAY")},
    **{unit: f"FLOOR(EXTRACT({unit} FROM :t))" for unit in _SECONDS},
    **{"WEEK": "WEEKOFYEAR(:t)", "DOY": "DAYOFYEAR(:t)"},
    **{"DOW": "DAYOFWEEK(:t) - 1", "ISODOW": "WEEKDAY(:t) + 1"},
}
PART_FUNCTIONS: dict[type[exp.Expr], str] = {
    **{exp.Year: "YEAR", exp.Quarter: "QUARTER", exp.Month: "MONTH", exp.Week: "WEEK"},
    **{exp.Day: "DAY", exp.DayOfYear: "DOY", exp.DayOfWeek: "DOW", exp.DayOfWeekIso: "ISODOW"},
    **{exp.Hour: "HOUR", exp.Minute: "MINUTE", exp.Second: "SECOND"},
}
# date_diff counts the boundaries that lie between two times, such as New Years.
BOUNDARIES = {
    "YEAR": "YEAR(:b) - YEAR(:a)",
    "QUARTER": "(YEAR(:b) - YEAR(:a)) * 4 + QUARTER(:b) - QUARTER(:a)",
    "MONTH": "(YEAR(:b) - YEAR(:a)) * 12 + MONTH(:b) - MONTH(:a)",
    "WEEK": "(UNIX_DATE(CAST(:b AS DATE)) - UNIX_DATE(CAST(:a AS DATE))) DIV 7",
    "DAY": "UNIX_DATE(CAST(:b AS DATE)) - UNIX_DATE(CAST(:a AS DATE))",
    **{
        unit: " - ".join(
            f"FLOOR(CAST(TIMESTAMPDIFF(MICROSECOND, {_EPOCH}, {end}) AS DECIMAL(20, 0))"
            f" / {seconds}000000)"
            for end in (":b", ":a")
        )
        for unit, seconds in _SECONDS.items()
    },
}
# date_sub counts whole periods, as an age does. A month from 31 January ends with February.
WHOLE_PERIODS = {
    "YEAR": ":months DIV 12",
    "MONTH": ":months",
    "DAY": "TIMESTAMPDIFF(DAY, :a, :b)",
}
_WHOLE_MONTHS = """
(:n + CASE WHEN :a < :b AND TIMESTAMPADD(MONTH, :n, :a) > :b THEN -1
    WHEN :a > :b AND TIMESTAMPADD(MONTH, -:n, :b) > :a THEN 1 ELSE 0 END)
"""
STARTS = {
    **{unit: f"TRUNC(CAST(:t AS DATE), '{unit}')" for unit in ("YEAR", "QUARTER", "MONTH", "WEEK")},
    "DAY": "CAST(:t AS DATE)",
}
INTERVAL_UNITS = ("YEAR", "MONTH", "WEEK", "DAY", *_SECONDS, "MICROSECOND")
FORMAT = re.compile(r"(?:%[YmdHMS]|[-/:. ])+")


def unit_of(node: exp.Expr) -> str:
    """The unit that a call or an interval names, in capitals and in the singular."""
    if isinstance(node, exp.Anonymous):
        unit = node.expressions[0] if node.expressions else None
    else:
        unit = node.this if isinstance(node, exp.Extract) else node.args.get("unit")
    return unit.name.upper().removesuffix("S") if isinstance(unit, exp.Var | exp.Literal) else ""


def _timestamp(value: exp.Expr) -> exp.Expr:
    return syntax.cast(value.copy(), "TIMESTAMP")


def _whole(pattern: str, **parts: exp.Expr) -> exp.Expr:
    return with_type(syntax.cast(fill(pattern, **parts), "BIGINT"), _T.BIGINT)


def part(node: exp.Expr) -> exp.Expr:
    if type(node) in PART_FUNCTIONS:
        unit, time = PART_FUNCTIONS[type(node)], node.this
    elif isinstance(node, exp.Extract):
        unit, time = unit_of(node), node.expression
    else:
        unit, time = unit_of(node), node.expressions[-1]
    return _whole(PARTS[unit], t=_timestamp(time)) if unit in PARTS else node


def difference(node: exp.DateDiff) -> exp.Expr:
    if unit_of(node) not in BOUNDARIES:
        return node
    return _whole(BOUNDARIES[unit_of(node)], a=_timestamp(node.expression), b=_timestamp(node.this))


def named_call(node: exp.Anonymous) -> exp.Expr:
    """The two that sqlglot knows only by name."""
    name = node.name.lower()
    if name == "date_part":
        return part(node)
    if name != "date_sub" or unit_of(node) not in WHOLE_PERIODS:
        return node
    a, b = map(_timestamp, node.expressions[1:])
    months = fill(_WHOLE_MONTHS, a=a, b=b, n=fill(BOUNDARIES["MONTH"], a=a, b=b))
    return _whole(WHOLE_PERIODS[unit_of(node)], a=a, b=b, months=months)


def start(node: exp.DateTrunc | exp.TimestampTrunc) -> exp.Expr:
    if unit_of(node) not in STARTS:
        return node
    return with_type(_timestamp(fill(STARTS[unit_of(node)], t=node.this)), _T.TIMESTAMP)


def arithmetic(node: exp.Add | exp.Sub | exp.DateAdd) -> exp.Expr:
    """Two dates differ by a number of days, and a date plus an interval is a timestamp."""
    left, right, subtracts = node.this, node.expression, isinstance(node, exp.Sub)
    if isinstance(left.unnest(), exp.Interval) and not subtracts:
        left, right = right, left
    if isinstance(interval := right.unnest(), exp.Interval) and unit_of(interval) in INTERVAL_UNITS:
        count = syntax.cast(interval.this.copy(), "BIGINT")
        pattern = f"TIMESTAMPADD({unit_of(interval)}, {'-' * subtracts}:n, :t)"
        return with_type(fill(pattern, n=count, t=_timestamp(left)), _T.TIMESTAMP)
    if type_of(right) == _T.DATE and not subtracts:
        left, right = right, left
    kinds = {type_of(left), type_of(right)}
    if subtracts and kinds <= exp.DataType.TEMPORAL_TYPES and kinds != {_T.DATE}:
        return with_type(fill("(:a - :b)", a=_timestamp(left), b=_timestamp(right)), _T.INTERVAL)
    if type_of(left) != _T.DATE:
        return node
    if type_of(right) == _T.DATE:
        return _whole(BOUNDARIES["DAY"], a=right, b=left)
    if type_of(right) in exp.DataType.INTEGER_TYPES:
        days = fill(f"{'-' * subtracts}CAST(:n AS INT)", n=right)
        return with_type(syntax.function("DATE_ADD", left, days), _T.DATE)
    return node
