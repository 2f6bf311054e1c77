"""A plan that only picks from one table of long text reads it where it lies, with no copy."""

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.plan.interventions import Merge
from fairsql.plan.model import Plan
from fairsql.sources.scan_order import in_scan_order


def is_read_in_place(engine: Engine, plan: Plan, *, identified: bool) -> bool:
    """Whether its entities come in order, from a query that is quick and cannot fail.

    `identified` rows need a sort, unless they have a key.
    """
    if len(plan.branches) > 1 or not (branch := plan.branches[0]).is_lone:
        return False
    (member,) = branch.members
    long = engine.long_text.get(member.table, ())
    return (
        any(source.match.column in long for source in plan.used_column_sources)
        and not any(source.path for source in member.column_sources)
        and not (branch.aggregations or branch.unreferenced or plan.subsume)
        and not any(output.expression and not output.hidden for output in plan.outputs)
        and not (plan.holdout and (plan.holdout.condition or plan.person))
        and not any(isinstance(each, Merge) and each.is_large for each in plan.interventions)
        and (bool(member.key) or not (identified or plan.holdout))
    )


def view_in_order(engine: Engine, query: exp.Query, purpose: str) -> str:
    """The rows are in the table's order as it is, and sorting them would copy them."""
    query.set("order", None)
    return engine.view(in_scan_order(query), purpose)
