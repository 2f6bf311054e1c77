"""Which conditions choose rows, and which only ask that some data be there."""

from collections.abc import Iterator

from sqlglot import exp

from fairsql.ledger.query.select_parts import conjuncts, is_aggregating, own_sources
from fairsql.sql import syntax

_CHOOSING = ("having", "limit", "offset")


def asks_for_data(condition: exp.Expr, query: exp.Query) -> bool:
    """Whether it is IS NOT NULL, or asks for any row at all of another table."""
    if isinstance(condition, exp.Exists):
        return not chooses_rows(condition.this, query)
    if isinstance(condition, exp.In) and (listed := condition.args.get("query")):
        return listed.find(exp.Table) is not None and not chooses_rows(listed, query)
    return is_not_null(condition)


def is_not_null(condition: exp.Expr, negated: bool = False) -> bool:
    """Whether it is made of IS NOT NULL alone, however that is spelt."""
    test = condition.unnest()
    if isinstance(test, exp.Not):
        return is_not_null(test.this, not negated)
    if isinstance(test, exp.And | exp.Or):
        return all(is_not_null(part, negated) for part in test.flatten())
    is_null_test = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
    return is_null_test and negated != bool(test.args.get("negate"))


def chooses_rows(node: exp.Expr, query: exp.Query) -> bool:
    """Whether a part of the query, or a CTE behind it, holds only the rows that the user picked."""
    for part in _with_ctes(node, query):
        if isinstance(part, exp.Values | exp.Except) or any(map(part.args.get, _CHOOSING)):
            return True
        if isinstance(part, exp.Join) and part.kind == "ANTI":
            return True
        tests = part if isinstance(part, exp.Where) else part.args.get("on")
        if isinstance(part, exp.Where | exp.Join) and any(map(_is_choice, conjuncts(tests))):
            return True
    return False


def unfiltered(node: exp.Expr, query: exp.Query) -> exp.Expr | None:
    """A subquery or a CTE's name, without the conditions that choose who has a row in it, if any.

    One that comes before a GROUP BY or a QUALIFY stays: it picks what is summed up or ranked.
    """
    copy = node.copy()
    if isinstance(node, exp.Table) and (cte := _cte_of(node, query)) and not _is_recursive(cte):
        names = (node if node.alias_column_names else cte).args["alias"].copy()
        names.set("this", syntax.identifier(node.alias_or_name))
        copy = exp.Subquery(this=cte.this.copy(), alias=names)
    select = copy.unnest() if isinstance(copy, exp.Subquery) else None
    if not isinstance(select, exp.Select):
        return None
    before = select.copy()
    picks_among = is_aggregating(select) or select.args.get("qualify")
    for clause in _CHOOSING:
        select.set(clause, None)
    parts = [] if picks_among else conjuncts(select.args.get("where"))
    if len(kept := [part for part in parts if not _is_choice(part)]) < len(parts):
        select.set("where", exp.Where(this=syntax.all_of(kept)) if kept else None)
    for source in () if picks_among else own_sources(select):
        if whole := unfiltered(source, query):
            source.replace(whole)
    return None if select.sql(syntax.DIALECT) == before.sql(syntax.DIALECT) else copy


def _is_choice(condition: exp.Expr) -> bool:
    is_link = isinstance(condition, exp.EQ) and all(
        side.find(exp.Column) and not side.find(exp.Query)
        for side in (condition.left, condition.right)
    )
    return not (is_link or is_not_null(condition) or condition == exp.true())


def _with_ctes(node: exp.Expr, query: exp.Query) -> Iterator[exp.Expr]:
    waiting, seen = [node], set()
    while waiting:
        for part in waiting.pop().walk():
            yield part
            if isinstance(part, exp.Table) and (cte := _cte_of(part, query)):
                waiting += [] if id(cte) in seen else [cte.this]
                seen.add(id(cte))


def _cte_of(table: exp.Table, query: exp.Query) -> exp.CTE | None:
    if (place := table.meta.get("cte")) is None:
        return None
    return next(cte for cte in query.find_all(exp.CTE) if cte.meta["place"] == place)


def _is_recursive(cte: exp.CTE) -> bool:
    return any(table.meta.get("cte") == cte.meta["place"] for table in cte.find_all(exp.Table))
