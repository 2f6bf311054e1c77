"""The functions and operators of a user's SQL that mean on Spark what they mean on DuckDB.

tests/spark/test_functions.py compares the engines on each, and fails for one that has no case.
"""

from collections.abc import Callable, Collection
from typing import Any

from sqlglot import exp

from fairsql.errors import OptionError
from fairsql.sql import syntax
from fairsql.sql.dialects import spark_dates as dates
from fairsql.sql.dialects import spark_numbers as numbers
from fairsql.sql.dialects.spark_regex import is_portable

_T = exp.DType
CAST_TYPES = (
    *(_T.TINYINT, _T.SMALLINT, _T.INT, _T.BIGINT, _T.FLOAT, _T.DOUBLE, _T.DECIMAL),
    *(_T.TEXT, _T.BOOLEAN, _T.DATE, _T.TIMESTAMPNTZ),
)
UNITS: dict[type[exp.Expr] | str, Collection[str]] = {
    exp.Extract: dates.PARTS,
    "date_part": dates.PARTS,
    exp.DateDiff: dates.BOUNDARIES,
    "date_sub": dates.WHOLE_PERIODS,
    exp.DateTrunc: dates.STARTS,
    exp.TimestampTrunc: dates.STARTS,
    exp.Interval: dates.INTERVAL_UNITS,
}
_ALWAYS = (
    *(exp.Column, exp.Literal, exp.Null, exp.Boolean, exp.Paren),
    *(exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE),
    *(exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Pow),
    *(exp.Abs, exp.Sign, exp.Floor, exp.Ceil, exp.Sqrt, exp.Exp, exp.Ln),
    *(exp.DPipe, exp.Concat, exp.ConcatWs, exp.Lower, exp.Upper, exp.Length, exp.Trim, exp.MD5),
    *(exp.Substring, exp.Left, exp.Right, exp.SplitPart, exp.Replace, exp.StrPosition),
    *(exp.Like, exp.ILike, exp.StartsWith, exp.EndsWith, exp.Contains),
    *(*dates.PART_FUNCTIONS, exp.DateAdd, exp.DateFromParts, exp.LastDay, exp.TimeToUnix),
    *(exp.Count, exp.CountIf, exp.Sum, exp.Avg, exp.Median, exp.LogicalAnd, exp.LogicalOr),
    *(exp.Stddev, exp.StddevSamp, exp.StddevPop, exp.Variance, exp.VariancePop),
    *(exp.First, exp.Last, exp.AnyValue),
    # Only an audit's query can have these.
    *(exp.Window, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lag, exp.Lead, exp.Exists),
)


def _is_rounding(node: exp.Round) -> bool:
    digits = node.args.get("decimals")
    return digits is None or (digits.is_int and abs(digits.to_py()) <= 11)


def _is_cast(node: exp.Cast) -> bool:
    return node.to.this in CAST_TYPES


# Each with a test of the call's arguments, where only some of its forms agree.
AGREED: dict[type[exp.Expr] | str, Callable[[Any], object]] = {
    **dict.fromkeys(_ALWAYS, lambda _: True),
    **dict.fromkeys(UNITS, lambda node: dates.unit_of(node) in UNITS[kind_of(node)]),
    **dict.fromkeys([exp.Cast, exp.TryCast], _is_cast),
    **dict.fromkeys([exp.RegexpLike, exp.RegexpFullMatch], is_portable),
    **dict.fromkeys([exp.RegexpExtract, exp.RegexpReplace], is_portable),
    **dict.fromkeys([exp.Min, exp.Max], lambda node: not node.expressions),
    **dict.fromkeys([exp.ArgMin, exp.ArgMax], lambda node: not node.args.get("count")),
    exp.ArrayAgg: lambda node: not node.find(exp.Distinct),
    exp.GroupConcat: lambda node: node.find(exp.Order) or not node.find(exp.Distinct),
    exp.PercentileCont: lambda node: node.expression is None or node.expression.is_number,
    exp.PercentileDisc: lambda node: node.expression is None,
    exp.Round: _is_rounding,
    exp.Log: lambda node: numbers.base_of(node) in numbers.LOGARITHMS,
    exp.Pad: lambda node: (fill := node.args.get("fill_pattern")) and fill.is_string and fill.name,
    exp.TimeToStr: lambda node: dates.FORMAT.fullmatch(node.args["format"].name),
}
# Whatever computes a value. Other nodes are a query's clauses.
COMPUTING = (exp.Condition, exp.Func, exp.Interval, exp.Lambda, exp.AtTimeZone, exp.Comprehension)


def kind_of(node: exp.Expr) -> type[exp.Expr] | str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else type(node)


def check_agreed(tree: exp.Expr) -> None:
    for node in tree.find_all(*COMPUTING):
        allows = AGREED.get(kind_of(node))
        if allows is None or not allows(node):
            shown = node.copy()
            for name in shown.find_all(exp.Identifier):
                name.set("quoted", not name.name.isidentifier())
            text = shown.sql(syntax.DIALECT, normalize_functions="lower")[:200]
            raise OptionError(
                f"{text} is not known to give the same values on Spark as on DuckDB"
                f"{' with these arguments' if allows else ''}. Write it with the functions that "
                "docs/reference/spark.md lists, or compute it in the source."
            )
