"""Rewrite the clauses that Spark lacks, or that would gather a table's rows on one executor."""

from sqlglot import exp

from fairsql import syntax
from fairsql.engine.spark_types import outputs_of
from fairsql.engine.spark_values import fill

# Three hexadecimal digits cut each group into 4,096 even runs.
_RUN = "SUBSTRING(:digest, 1, 3)"
_RUN_STARTS = """
SELECT `run group`, `run digits`,
    SUM(n) OVER (PARTITION BY `run group` ORDER BY `run digits`) - n AS `rows before run`
FROM (
    SELECT :key AS `run group`, :run AS `run digits`, COUNT(*) AS n FROM :source GROUP BY 1, 2
) AS sizes
"""


def position(node: exp.Window) -> exp.Expr:
    """Fairsql's own row numbers need only rise and differ, so partitions number their own rows."""
    order = node.args.get("order")
    unordered = order is None or all(isinstance(key.this, exp.Null) for key in order.expressions)
    if not isinstance(node.this, exp.RowNumber) or not unordered:
        return node
    # The nodes of an audited query have a place, and there the numbers themselves may matter.
    if node.args.get("partition_by") or node.args.get("alias") or "place" in node.meta:
        if not node.args.get("alias"):
            node.set("order", exp.Order(expressions=[exp.Ordered(this=exp.Null())]))
        return node
    return fill("(MONOTONICALLY_INCREASING_ID() + 1)")


def sort_keys(node: exp.Order) -> exp.Expr:
    """NULL sorts last, which sqlglot spells out only for a key that has a direction."""
    keys = [k if isinstance(k, exp.Ordered) else exp.Ordered(this=k) for k in node.expressions]
    node.set("expressions", keys)
    return node


def ranking(node: exp.Select) -> exp.Expr:
    """Rank a group by digest in many runs side by side, each after the rows of earlier runs.

    As written, the cap would sort all of a group's rows in one task.
    """
    windows = [value.this for value in node.expressions if _ranks_by_digest(value.this)]
    clauses = {key for key, value in node.args.items() if value}
    if len(windows) != 1 or clauses - {"with_"} != {"expressions", "from_"}:
        return node
    (window,), source = windows, node.args["from_"].this
    (group,) = window.args["partition_by"]
    run = fill(_RUN, digest=window.args["order"].expressions[0].this)
    starts = fill(_RUN_STARTS, key=group, run=run, source=source)
    assert isinstance(starts, exp.Query)
    same = fill(":key <=> `run group` AND :run = `run digits`", key=group, run=run)
    node.append("joins", exp.Join(this=syntax.subquery(starts, "run starts"), on=same))
    window.append("partition_by", run)
    window.replace(fill("`rows before run` + :place", place=window))
    for star in [value for value in node.expressions if isinstance(value, exp.Star)]:
        star.replace(exp.Column(this=star.copy(), table=syntax.identifier(source.alias_or_name)))
    return node


def _ranks_by_digest(node: object) -> bool:
    return (
        isinstance(node, exp.Window)
        and isinstance(node.this, exp.RowNumber)
        and "place" not in node.meta
        and len(node.args.get("partition_by") or ()) == 1
        and isinstance(node.args["order"].expressions[0].this, exp.MD5)
    )


def union_by_name(node: exp.Union) -> exp.Expr:
    left, right = outputs_of(node.this), outputs_of(node.expression)
    if not node.args.get("by_name") or not left or not right:
        return node
    added = [name for name in right if name not in left]
    padding = [syntax.named(exp.Null(), name) for name in added]
    aligned = [syntax.column(name) if name in right else exp.Null() for name in [*left, *added]]
    node.set("this", syntax.select([exp.Star(), *padding], syntax.subquery(node.this, "upper")))
    node.set("expression", syntax.select(aligned, syntax.subquery(node.expression, "lower")))
    node.set("by_name", None)
    return node
