"""Rewrite the arithmetic that Spark would refuse, or answer differently from DuckDB."""

from sqlglot import exp

from fairsql.errors import OptionError
from fairsql.sql import syntax
from fairsql.sql.dialects.spark_expressions import fill
from fairsql.sql.dialects.spark_types import is_binary, type_of, with_type

_T = exp.DType
_LOGARITHM = """
CASE WHEN :x = 0 THEN CAST('-inf' AS DOUBLE) WHEN :x < 0 THEN CAST('nan' AS DOUBLE) ELSE :log END
"""
LOGARITHMS = {"": "LOG10", "10": "LOG10", "2": "LOG2"}


def whole_division(node: exp.IntDiv) -> exp.Expr:
    """With a fraction on either side, DuckDB's `//` is plain division."""
    sides = node.this, node.expression
    if not any(is_binary(side) or type_of(side) == _T.DECIMAL for side in sides):
        return node
    return with_type(fill("(CAST(:a AS DOUBLE) / :b)", a=sides[0], b=sides[1]), _T.DOUBLE)


def remainder(node: exp.Mod) -> exp.Expr:
    left, right = node.this, node.expression
    if not (is_binary(left) or is_binary(right)):
        return node
    pattern = "CASE WHEN :b = 0 THEN :a * CAST('nan' AS DOUBLE) ELSE :a % :b END"
    return fill(pattern, a=left, b=right)


def base_of(node: exp.Expr) -> str:
    return node.this.sql() if node.expression else ""


def logarithm(node: exp.Ln | exp.Log) -> exp.Expr:
    """Spark gives NULL for 0 and below, and reads `log` as `ln`."""
    name = "LN" if isinstance(node, exp.Ln) else LOGARITHMS.get(base_of(node))
    if name is None:
        return node
    value = node.expression or node.this
    return fill(_LOGARITHM, x=value, log=syntax.function(name, value.copy()))


def sign(node: exp.Sign) -> exp.Expr:
    return with_type(syntax.cast(node.copy(), "TINYINT"), _T.TINYINT)


def summed(node: exp.Sum | exp.Avg) -> exp.Expr:
    """DuckDB counts a true value as 1."""
    holder = node.this if isinstance(node.this, exp.Order) else node
    if type_of(holder.this) == _T.BOOLEAN:
        holder.set("this", syntax.cast(holder.this, "INTEGER"))
    return node


def count_if(node: exp.CountIf) -> exp.Expr:
    """In DuckDB it is a sum, and so NULL where every value is."""
    return exp.Sum(this=syntax.cast(node.this, "INTEGER"))


def quantile(node: exp.Median | exp.PercentileCont) -> exp.Expr:
    """`quantile_cont(x, 0.9)` is `percentile_cont` without WITHIN GROUP."""
    within = node.parent if isinstance(node.parent, exp.WithinGroup) else None
    value = within.expression.expressions[0].this if within else node.this
    value = value.this if isinstance(value, exp.Order) else value
    if type_of(value) == _T.DECIMAL:
        raise OptionError(
            "A median or quantile of a DECIMAL is cut to its scale on DuckDB and not on Spark. "
            "Write it as in median(CAST(amount AS DOUBLE))."
        )
    if node.expression is None:
        return node
    return syntax.function("PERCENTILE", value, node.expression)
