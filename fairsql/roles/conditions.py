"""Read a holdout's condition, and add the attributes that it names to those of the job."""

from dataclasses import replace

from sqlglot import exp

from fairsql.core.names import find_name
from fairsql.discovery.target.formulas import aggregate_calls, parse_expression
from fairsql.discovery.target.wanted import Wanted
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError
from fairsql.options.target import Attribute
from fairsql.sql import syntax


def with_role_attributes(
    engine: Engine, wanted: Wanted, weight: str | None, holdout: float | str | None
) -> tuple[Wanted, exp.Expr | None]:
    """The job's attributes with the weight and what the condition reads, and the condition.

    Those that the target lacks are gathered but not output.
    """
    attributes = dict(wanted.attributes)

    def included(typed: str, detail: Attribute) -> str:
        name = find_name(typed, attributes) or typed
        attributes.setdefault(name, detail)
        return name

    def resolved(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        if not node.table:
            return syntax.column(included(node.name, Attribute()))
        source = Attribute(syntax.column(node.name, node.table).sql(syntax.DIALECT))
        return syntax.column(included(f"{node.table}.{node.name} (holdout)", source))

    if weight is not None:
        included(weight, Attribute())
    condition = _parsed(holdout, engine).transform(resolved) if isinstance(holdout, str) else None
    return replace(wanted, attributes=attributes), condition


def _parsed(text: str, engine: Engine) -> exp.Expr:
    condition = parse_expression("holdout", text, engine)
    if any(aggregate_calls(condition)):
        raise OptionError(
            f"holdout={text!r} has an aggregate. Name the aggregate in the target, and use that "
            "name in the condition."
        )
    if not condition.find(exp.Column):
        raise OptionError(
            f"holdout={text!r} reads no attribute. Give a share such as 0.25, with no quotes, or a "
            "condition such as 'year >= 2026'."
        )
    return condition
