"""A DuckDB query as one that gives the same answer on Spark. This needs no Spark."""

from collections.abc import Callable
from types import UnionType
from typing import Any

from sqlglot import exp

from fairsql.sql.dialects import spark_clauses as queries
from fairsql.sql.dialects import spark_expressions as values
from fairsql.sql.dialects.spark_types import Tables, mark_types, typed_like

_RULES: tuple[tuple[type | UnionType, Callable[[Any], exp.Expr]], ...] = (
    (exp.DataType, values.data_type),
    (exp.Literal, values.literal),
    (exp.Cast, values.cast),
    (exp.Try, values.attempt),
    (exp.Concat | exp.ConcatWs | exp.DPipe, values.concatenation),
    (exp.Div, values.division),
    (exp.Floor | exp.Ceil | exp.Round, values.rounding),
    (exp.TimeToUnix, values.epoch),
    (exp.WithinGroup, values.percentile),
    (exp.ArgMin | exp.ArgMax, values.best_by),
    (exp.AggFunc | exp.Filter, values.aggregate),
    (exp.IgnoreNulls, values.ignoring_nulls),
    (exp.Order, queries.sort_keys),
    (exp.Window, queries.position),
    (exp.Select, queries.ranking),
    (exp.Select, queries.distinct_counts),
    (exp.Select, queries.qualification),
    (exp.Union, queries.union_by_name),
)


def for_spark(query: exp.Query, tables: Tables) -> exp.Query:
    """Rewrite the query in place. `tables` has the columns of those that it reads.

    >>> from fairsql.sql import syntax
    >>> for_spark(syntax.fill_query("SELECT row_number() OVER ()"), {}).sql("spark")
    'SELECT (MONOTONICALLY_INCREASING_ID() + 1)'
    """
    mark_types(query, tables)
    root = query
    for node in reversed(list(query.walk())):
        parent, key, index = node.parent, node.arg_key, node.index
        rewritten = (rule(node) for kind, rule in _RULES if isinstance(node, kind))
        new = next((each for each in rewritten if each is not node), None)
        if node is query and isinstance(new, exp.Query):
            root = new
        elif new is not None and parent is not None and key is not None:
            parent.set(key, typed_like(new, node), index)
    return root
