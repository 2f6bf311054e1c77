"""A saved plan's SQL as trees, and proof that it only computes values from the plan's tables."""

from collections.abc import Collection
from contextlib import closing
from functools import lru_cache

import sqlglot
from sqlglot import exp

from fairsql.core.names import repeated_names
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import OptionError
from fairsql.fitted.saved_plan import SavedPlan
from fairsql.sql import syntax
from fairsql.sql.deep_text import statements
from fairsql.sql.safety import objection

_REFUSED = (
    *(exp.DDL, exp.DML, exp.Command, exp.Describe, exp.Summarize, exp.Pivot, exp.Into, exp.With),
    *(exp.Placeholder, exp.Parameter, exp.Lateral, exp.Unnest, exp.Explode, exp.TableSample),
)
_CLAUSES = {"expressions", "from_", "joins", "where", "group", "having", "distinct", "qualify"}


def sql_text(tree: exp.Expr) -> str:
    return tree.sql(syntax.DIALECT, comments=False)


def value_tree(sql: str) -> exp.Expr:
    match _statement(f"SELECT {sql}"):
        case exp.Select(expressions=[value]) as query if len(list(query.iter_expressions())) == 1:
            tree: exp.Expr = value.copy()
            return tree
    raise OptionError(f"{sql[:80]!r} is not one SQL expression.")


def query_tree(sql: str) -> exp.Query:
    if not isinstance(tree := _statement(sql), exp.Select | exp.Union):
        raise OptionError(f"{sql[:80]!r} is not one query.")
    return tree.copy()


@lru_cache(maxsize=4096)
def _statement(sql: str) -> exp.Expr | None:
    try:
        first, *others = statements(sql)
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise OptionError(f"{sql[:80]!r} is not valid SQL.") from error
    return None if others else first


class _Functions:
    """Lists the engine's pure functions at most once, and only if a call needs it."""

    _known: dict[str, bool] | None = None

    def pure_functions(self) -> dict[str, bool]:
        if self._known is None:
            with closing(DuckDBEngine()) as engine:
                self._known = dict(engine.pure_functions())
        return self._known


_FUNCTIONS = _Functions()


def vet(plan: SavedPlan) -> None:
    """Raise unless the plan can read nothing but its own tables, and can change nothing."""
    known = [table.name for table in plan.tables]
    if twice := repeated_names([*known, *(step.name for step in plan.steps)]):
        raise OptionError(f"It has two tables or steps named {twice[0]!r}.")
    for step in plan.steps:
        _vet(query_tree(step.sql), known, f"The step {step.name!r}")
        known.append(step.name)
    _vet(syntax.table(plan.last_step), known, "The output")
    checks = (*(each.sql for each in plan.assumptions), *(each.sql for each in plan.joins))
    for sql in (*checks, *(table.kept for table in plan.tables if table.kept)):
        _vet(query_tree(sql), known, "A check")
    for sql in plan.given:
        _vet(value_tree(sql), (), "An expression")
    lookups = [step.name for step in plan.steps if query_tree(step.sql).find(exp.Values)]
    for each in plan.attributes:
        about = f"The attribute {each.name!r}"
        _vet(value_tree(each.sql), lookups, about)
        for sql in each.range or ():
            _vet(value_tree(sql), (), about)
    for column in (column for table in plan.tables for column in table.columns):
        try:
            _vet(syntax.data_type(column.type), (), f"The type of {column.name!r}")
        except sqlglot.errors.SqlglotError as error:
            raise OptionError(f"{column.type!r} is not a SQL type.") from error


def _vet(tree: exp.Expr, tables: Collection[str], about: str) -> None:
    for node in tree.walk():
        if _reaches_out(node, tables):
            raise OptionError(f"{about} has {sql_text(node)[:80]!r}, which a plan may not run.")
    if reason := objection(tree, _FUNCTIONS):
        raise OptionError(f"{about} {reason}.")


def _reaches_out(node: exp.Expr, tables: Collection[str]) -> bool:
    parts = {key for key, part in node.args.items() if part}
    if isinstance(node, exp.Table):
        is_plain = isinstance(node.this, exp.Identifier) and parts <= {"this", "alias"}
        return not is_plain or node.name not in tables
    if isinstance(node, exp.From | exp.Join):
        return not isinstance(node.this, exp.Table | exp.Subquery | exp.Values)
    if isinstance(node, exp.Explode) and node.parent_select:
        # A large merge's lookup table lists each set's values.
        source = node.parent_select.args.get("from_")
        return not (source and isinstance(source.this, exp.Values))
    if isinstance(node, exp.Select):
        return not parts <= _CLAUSES
    return isinstance(node, _REFUSED)
