"""Point a part of the user's query at the engine's own tables."""

from collections.abc import Mapping

from sqlglot import exp

from fairsql.sql import syntax


def bound(node: exp.Expr, computed: Mapping[int, exp.Query]) -> exp.Expr:
    """A copy that the engine can run, with the CTEs in `computed` replaced by those queries.

    Each table in it is named afresh, so nothing that the user typed can be taken for a file.
    """
    tree = exp.Paren(this=node.copy())
    for cte in list(tree.find_all(exp.CTE)):
        clause = cte.parent
        if cte.meta["place"] not in computed:
            cte.args["alias"].set("this", _cte_name(cte.meta["place"]))
        elif clause is not None:
            (cte if len(clause.expressions) > 1 else clause).pop()
    for column in tree.find_all(exp.Column):
        if column.meta.get("schema"):
            column.set("db", None)
            column.set("catalog", None)
    for table in list(tree.find_all(exp.Table)):
        if "loaded" in table.meta or "cte" in table.meta:
            _bind(table, computed)
    result: exp.Expr = tree.this.pop()
    return result


def _bind(table: exp.Table, computed: Mapping[int, exp.Query]) -> None:
    if not table.alias:
        table.set("alias", exp.TableAlias(this=syntax.identifier(table.name)))
    table.set("db", None)
    table.set("catalog", None)
    if "loaded" in table.meta:
        table.set("this", syntax.identifier(table.meta["loaded"]))
    elif (place := table.meta["cte"]) in computed:
        table.replace(exp.Subquery(**{**table.args, "this": computed[place].copy()}))
    else:
        table.set("this", _cte_name(place))


def _cte_name(place: int) -> exp.Identifier:
    return syntax.identifier(f"fairsql cte #{place}")
