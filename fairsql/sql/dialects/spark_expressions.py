"""Rewrite the expressions that Spark would refuse, or answer differently from DuckDB.

Each rule takes a node whose children are rewritten already, and returns it or its replacement.
"""

import re

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.dialects.spark_types import is_binary, is_text, type_of
from fairsql.sql.syntax import function

DIALECT = "spark"

_T = exp.DType
_WIDE = "DECIMAL(38, 0)"
_HEXADECIMAL = exp.Literal.string("0x")
_STAND_INS = {
    **dict.fromkeys([_T.INT128, _T.UINT128, _T.UBIGINT], _WIDE),
    **dict.fromkeys([_T.UTINYINT, _T.USMALLINT, _T.UINT], "BIGINT"),
    **dict.fromkeys([_T.TIMESTAMP, _T.TIMESTAMP_S, _T.TIMESTAMP_MS, _T.TIMESTAMP_NS], "TIMESTAMP"),
    **dict.fromkeys([_T.ENUM, _T.VARCHAR, _T.CHAR], "VARCHAR"),
}
# Java writes 1.0E7, 1.0E-5 and Infinity where DuckDB writes 10000000.0, 1e-05 and inf.
_BINARY_AS_TEXT = r"""
CASE WHEN :x = 0 OR ABS(:x) >= 0.001 AND ABS(:x) < 10000000 THEN CAST(:x AS STRING)
WHEN CAST(:x AS STRING) RLIKE 'E(-4|[0-9]|1[0-5])$' THEN REGEXP_REPLACE(
    CAST(CAST(CAST(:x AS STRING) AS DECIMAL(38, 21)) AS STRING), '(?<=[0-9])0+$', '')
ELSE LOWER(REGEXP_REPLACE(REGEXP_REPLACE(REGEXP_REPLACE(CAST(:x AS STRING),
    '[.]0(?=E)|inity', ''), 'E(?!-)', 'E+'), 'E-(?=.$)', 'E-0')) END
"""
# 2.675 is stored as a little less, yet times 100 it is 267.5. What that product lost is found from
# the number's high and low bits (Dekker's method).
_ROUNDED = """
CASE WHEN ABS(:x * :scale) > 1e308 THEN :x
WHEN ABS(:x * :scale) % 1 = 0.5 AND (:high * :scale - :x * :scale + (:x - :high) * :scale) * :x < 0
THEN (:x * :scale - SIGNUM(:x) / 2) / :scale ELSE ROUND(:x * :scale) / :scale END
"""
# Spark's own cast to a DECIMAL keeps 17 digits. One to BIGINT is exact, so there are two of those.
_HIGH_BITS = "CAST(:x / POWER(2, 62) AS BIGINT)"
_WIDE_WHOLE = """
(CAST(:high AS DECIMAL(38, 0)) * 4611686018427387904
    + CAST(RINT(:x - :high * POWER(2, 62)) AS BIGINT))
"""
_SUM_IN_ORDER = """
CASE WHEN SIZE(:sorted) > 0
THEN AGGREGATE(:sorted, CAST(0 AS DOUBLE), (total, term) -> total + term) END
"""


def fill(pattern: str, /, **parts: exp.Expr) -> exp.Expr:
    """`syntax.fill` for a constant pattern in Spark SQL, whose holes are `:name`."""
    return syntax.fill(pattern, DIALECT, **parts)


def data_type(node: exp.DataType) -> exp.Expr:
    return syntax.data_type(_STAND_INS[node.this]) if node.this in _STAND_INS else node


def literal(node: exp.Literal) -> exp.Expr:
    """Spark puts settings and environment variables in place of `${name}`, even inside quotes."""
    if not node.is_string or "${" not in node.name:
        return node
    return function("CONCAT", *map(exp.Literal.string, re.split(r"(?<=\$)(?=\{)", node.name)))


def cast(node: exp.Cast) -> exp.Expr:
    value, goal = node.this, type_of(node)
    tried = isinstance(node, exp.TryCast) or node.find_ancestor(exp.Try) is not None

    def to(inner: exp.Expr, kind: exp.Expr) -> exp.Expr:
        return (
            exp.TryCast(this=inner, to=kind, safe=True) if tried else exp.Cast(this=inner, to=kind)
        )

    if goal in exp.DataType.TEXT_TYPES and is_binary(value):
        return _as_text(value)
    if goal == _T.BIGINT and isinstance(value, exp.DPipe) and value.this == _HEXADECIMAL:
        return to(function("CONV", value.expression, exp.convert(16), exp.convert(10)), node.to)
    if goal == _T.INT128 and is_binary(value) and not tried:
        return fill(_WIDE_WHOLE, x=value, high=fill(_HIGH_BITS, x=value))
    if goal in exp.DataType.INTEGER_TYPES:
        # Spark cuts a fraction off, and refuses one in text. DuckDB rounds.
        if is_binary(value):
            value = function("RINT", value)
        elif is_text(value) or type_of(value) == _T.DECIMAL:
            value = to(value, exp.DataType.build(_WIDE))
    if tried and goal in exp.DataType.NUMERIC_TYPES and _is_temporal(type_of(value)):
        value = exp.Null()
    elif tried and is_text(value) and goal in (_T.FLOAT, _T.DOUBLE):
        value = fill("CASE WHEN NOT :x RLIKE '[0-9.][dDfF] *$' THEN :x END", x=value)
    elif tried and is_text(value) and _is_temporal(goal):
        # To Spark, a year by itself is a date.
        value = fill("CASE WHEN :x RLIKE '^ *[0-9]+-[0-9]+-[0-9]' THEN :x END", x=value)
    return to(value, node.to)


def _is_temporal(kind: exp.DType) -> bool:
    return kind in exp.DataType.TEMPORAL_TYPES


def _as_text(value: exp.Expr) -> exp.Expr:
    if is_binary(value):
        return fill(_BINARY_AS_TEXT, x=value)
    return value if is_text(value) else syntax.cast(value, "VARCHAR")


def attempt(node: exp.Try) -> exp.Expr:
    """Spark has no `try`. The casts inside it, which are what can fail, have become TRY_CAST."""
    return exp.Paren(this=node.this)


def concatenation(node: exp.Concat | exp.ConcatWs | exp.DPipe) -> exp.Expr:
    if isinstance(node, exp.ConcatWs):
        return function("CONCAT_WS", *map(_as_text, node.expressions))
    for part in list(node.iter_expressions()):
        if is_binary(part) or isinstance(node, exp.Concat):
            part.replace(_as_text(part.copy()))
    return node


def division(node: exp.Div) -> exp.Expr:
    """DuckDB divides in floating point, and by zero too."""
    left, right = node.this, node.expression
    if type_of(left) == _T.INTERVAL:
        return node
    if _T.DECIMAL in (type_of(left), type_of(right)):
        left = syntax.cast(left, "DOUBLE")
    if right.is_number and right.to_py() != 0:
        return fill(":a / :b", a=left, b=right)
    return fill(
        "CASE WHEN :b = 0 THEN :a * CAST('inf' AS DOUBLE) ELSE :a / :b END", a=left, b=right
    )


def rounding(node: exp.Floor | exp.Ceil | exp.Round) -> exp.Expr:
    """DuckDB keeps a floating-point number so, and rounds its exact value."""
    if not is_binary(node.this):
        return node
    digits = node.args.get("decimals")
    if not isinstance(node, exp.Round):
        pattern = "CASE WHEN ABS(:x) < 1e18 THEN CAST(:whole AS DOUBLE) ELSE :x END"
        return fill(pattern, x=node.this, whole=node)
    if digits is None or not digits.is_int or digits.to_py() < 0:
        return node
    scale = exp.Literal.number(f"1e{digits.to_py()}")
    high = fill("(:x * 134217729 - (:x * 134217729 - :x))", x=node.this)
    return fill(_ROUNDED, x=node.this, scale=scale, high=high)


def epoch(node: exp.TimeToUnix) -> exp.Expr:
    if type_of(node.this) == _T.INTERVAL:
        return fill("CAST(CAST(:x AS DECIMAL(20, 6)) AS DOUBLE)", x=node.this)
    return fill(
        "(TIMESTAMPDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP_NTZ), :x) / 1e6)", x=node.this
    )


def percentile(node: exp.WithinGroup) -> exp.Expr:
    """Spark's own takes only numbers, and returns a DOUBLE."""
    if not isinstance(node.this, exp.PercentileDisc):
        return node
    (key,) = node.expression.expressions
    values = function(
        "SORT_ARRAY", function("COLLECT_LIST", key.this), exp.convert(not key.args.get("desc"))
    )
    place = fill("CAST(GREATEST(1, CEIL(:p * COUNT(:x))) AS INT)", p=node.this.this, x=key.this)
    return function("TRY_ELEMENT_AT", values, place)


def aggregate(node: exp.AggFunc | exp.Filter) -> exp.Expr:
    """Spark has no ORDER BY inside an aggregate, so the values are sorted in an array."""
    if isinstance(node.parent, exp.Filter | exp.Window) and node.arg_key == "this":
        return node
    call = node.this if isinstance(node, exp.Filter) else node
    order = call.this
    if isinstance(order, exp.Order):
        if (ordered := _in_order(call, order, node)) is not None:
            return ordered
        call.set("this", order.this)
    if isinstance(call, exp.Avg) and type_of(call.this) == _T.DECIMAL:
        call.set("this", syntax.cast(call.this, "DOUBLE"))
    return node


def _in_order(call: exp.Expr, order: exp.Order, whole: exp.Expr) -> exp.Expr | None:
    """None where the order cannot change the answer by more than a rounding error."""

    def collected(value: exp.Expr) -> exp.Expr:
        values = function("COLLECT_LIST", value.copy())
        if isinstance(whole, exp.Filter):
            values = exp.Filter(this=values, expression=whole.expression.copy())
        return values

    value = order.this
    is_distinct = isinstance(value, exp.Distinct)
    value = value.expressions[0] if is_distinct else value
    if isinstance(call, exp.Sum | exp.Avg) and is_binary(value):
        values = collected(value)
        values = function(
            "SORT_ARRAY", function("ARRAY_DISTINCT", values) if is_distinct else values
        )
        total = fill(_SUM_IN_ORDER, sorted=values)
        if isinstance(call, exp.Avg):
            return fill("(:total / NULLIF(SIZE(:sorted), 0))", total=total, sorted=values)
        return total
    if not isinstance(call, exp.First | exp.Last | exp.AnyValue | exp.ArrayAgg | exp.GroupConcat):
        return None
    falling = {bool(key.args.get("desc")) for key in order.expressions}
    if len(falling) > 1:
        return whole  # Spark refuses it, which is better than another answer.
    if isinstance(call, exp.GroupConcat):
        value = _as_text(value)
    fields = []
    for key in order.expressions:
        nulls_high = bool(key.args.get("nulls_first")) == bool(key.args.get("desc"))
        fields += [(syntax.is_null if nulls_high else syntax.not_null)(key.this.copy()), key.this]
    named = [syntax.named(field, f"key{n}") for n, field in enumerate(fields)]
    rows = collected(function("STRUCT", *named, syntax.named(value, "item")))
    items: exp.Expr = exp.Dot(
        this=function("SORT_ARRAY", rows, exp.convert(falling == {False})),
        expression=syntax.identifier("item"),
    )
    if isinstance(call, exp.GroupConcat):
        # Spark's own LISTAGG fails in a query that has several DISTINCT aggregates.
        items = function("ARRAY_DISTINCT", items) if is_distinct else items
        return fill(
            "CASE WHEN SIZE(:items) > 0 THEN ARRAY_JOIN(:items, :mark) END",
            items=function("ARRAY_COMPACT", items),
            mark=call.args.get("separator") or exp.Literal.string(","),
        )
    if isinstance(call, exp.ArrayAgg):
        return fill("CASE WHEN SIZE(:items) > 0 THEN :items END", items=items)
    if isinstance(call, exp.AnyValue):
        items = function("ARRAY_COMPACT", items)
    return function("TRY_ELEMENT_AT", items, exp.convert(-1 if isinstance(call, exp.Last) else 1))


def ignoring_nulls(node: exp.IgnoreNulls) -> exp.Expr:
    """`any_value` comes with this clause, which is left over once `aggregate` has replaced it."""
    return node if isinstance(node.this, exp.AggFunc) else exp.Paren(this=node.this)


def best_by(node: exp.ArgMin | exp.ArgMax) -> exp.Expr:
    """DuckDB passes over the rows whose value is NULL, and Spark only those whose key is."""
    present = syntax.not_null(node.this.copy())
    node.set("expression", syntax.case([(present, node.expression)]))
    return node
