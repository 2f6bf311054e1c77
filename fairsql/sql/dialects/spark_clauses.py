"""Rewrite the clauses that Spark lacks, or that would gather a table's rows on one executor."""

from sqlglot import exp, transforms

from fairsql.sql import syntax
from fairsql.sql.dialects.spark_expressions import fill
from fairsql.sql.dialects.spark_types import is_binary, is_scalar, outputs_of

_PLAIN = {"expressions", "from_"}
# Three hexadecimal digits cut each group into 4,096 even runs. A run's name is never NULL, so that
# one shuffle serves both the join and the window, and within a group it sorts as its digests do.
_RUN_NAME = """
COALESCE(SUBSTRING(:digest, 1, 3), 'none') || COALESCE('/' || CAST(:key AS STRING), '')
"""
_RUN_STARTS = """
SELECT /*+ SHUFFLE_HASH */ run AS `fairsql run`,
    SUM(n) OVER (PARTITION BY of_group ORDER BY run) - n AS `fairsql rows before`
FROM (SELECT :key AS of_group, :run AS run, COUNT(*) AS n FROM :source GROUP BY 1, 2) AS sizes
"""
_RUN = "fairsql run"
_DISTINCT_BY_PLACE = """
SELECT place, COUNT(DISTINCT item) AS n
FROM (SELECT POSEXPLODE(:items) AS (place, item) FROM :source) AS items GROUP BY place
"""
_FEW_DISTINCT_COUNTS = 3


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
    if len(windows) != 1 or _clauses(node) - {"where"} != _PLAIN:
        return node
    (window,), source = windows, node.args["from_"].this
    if where := node.args.pop("where", None):
        kept = syntax.select([exp.Star()], source).where(where.this, copy=False)
        source = syntax.subquery(kept, source.alias_or_name)
    (group,) = window.args["partition_by"]
    run = fill(_RUN_NAME, digest=window.args["order"].expressions[0].this, key=group)
    starts = fill(_RUN_STARTS, key=group, run=run, source=source)
    assert isinstance(starts, exp.Query)
    # As a column, the name is computed once, and not at each comparison of a sort.
    rows = syntax.select([exp.Star(), syntax.named(run, _RUN)], source)
    node.set("from_", exp.From(this=syntax.subquery(rows, source.alias_or_name)))
    using = [syntax.identifier(_RUN)]
    node.append("joins", exp.Join(this=syntax.subquery(starts, "fairsql starts"), using=using))
    window.set("partition_by", [syntax.column(_RUN)])
    window.replace(fill("`fairsql rows before` + :place", place=window))
    for star in (value for value in node.expressions if isinstance(value, exp.Star)):
        star.set("except_", [syntax.column(_RUN), syntax.column("fairsql rows before")])
    return node


def _ranks_by_digest(node: object) -> bool:
    return (
        isinstance(node, exp.Window)
        and isinstance(node.this, exp.RowNumber)
        and "place" not in node.meta
        and len(node.args.get("partition_by") or ()) == 1
        and isinstance(node.args["order"].expressions[0].this, exp.MD5)
    )


def distinct_counts(node: exp.Select) -> exp.Expr:
    """Count many columns' distinct values in one narrow table of (place, text).

    Spark would copy each row once for every count, with a column for every count.
    """
    counted = {
        place: text
        for place, value in enumerate(node.expressions)
        if (text := _distinctly_counted(value)) is not None
    }
    if len(counted) <= _FEW_DISTINCT_COUNTS or node.parent or _clauses(node) != _PLAIN:
        return node
    source = node.args["from_"].this
    counts: list[exp.Expr] = []
    figures = [syntax.named(syntax.count_rows(), "rows")]
    for place, value in enumerate(node.expressions):
        if place in counted:
            at = syntax.literal(len(counts))
            count = fill("COALESCE(MAX(CASE WHEN place = :at THEN n END), 0)", at=at)
            counts.append(syntax.named(count, f"figure {place}"))
        else:
            figures.append(syntax.named(value.unalias(), f"figure {place}"))
    items = exp.Array(expressions=list(counted.values()))
    by_place = fill(_DISTINCT_BY_PLACE, items=items, source=source)
    assert isinstance(by_place, exp.Query)
    distinct = syntax.select(counts, syntax.subquery(by_place, "by place"))
    outputs = [
        syntax.named(syntax.column(f"figure {place}"), value.alias or f"figure {place}")
        for place, value in enumerate(node.expressions)
    ]
    node.set("expressions", outputs)
    node.set("from_", exp.From(this=syntax.subquery(syntax.select(figures, source), "plain")))
    node.append("joins", exp.Join(this=syntax.subquery(distinct, "distinct"), kind="CROSS"))
    return node


def _distinctly_counted(value: exp.Expr) -> exp.Expr | None:
    """Text that differs wherever the values of a `count(DISTINCT ...)` do."""
    count = value.unalias()
    if not isinstance(count, exp.Count) or not isinstance(count.this, exp.Distinct):
        return None
    counted, *others = count.this.expressions
    parts = counted.expressions if isinstance(counted, exp.Tuple) else [counted]
    if others or "place" in count.meta or not all(map(is_scalar, parts)):
        return None
    # Adding zero makes one value of 0.0 and -0.0.
    texts = [
        fill("CAST(:x + 0 AS STRING)" if is_binary(part) else "CAST(:x AS STRING)", x=part)
        for part in parts
    ]
    if isinstance(counted, exp.Tuple):
        return fill("TO_JSON(:texts)", texts=exp.Array(expressions=texts))
    return texts[0]


def _clauses(node: exp.Select) -> set[str]:
    return {key for key, value in node.args.items() if value} - {"with_"}


def qualification(node: exp.Select) -> exp.Expr:
    """sqlglot moves QUALIFY to an outer query, whose star must not show the window's column."""
    if not node.args.get("qualify") or not node.is_star:
        return node
    before = set(node.named_selects)
    outer = transforms.eliminate_qualify(node.copy())
    inner = outer.args["from_"].this.this
    helpers = [syntax.column(name) for name in inner.named_selects if name not in before]
    outer.set("expressions", [exp.Star(except_=helpers)])
    return outer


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
