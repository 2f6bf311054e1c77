"""The attributes that are identifiers without being named: the key of the grain."""

from fairsql.discovery.names.key_names import column_name
from fairsql.plan.model import ColumnSource, EntityTable, Plan
from fairsql.profiling.statistics import Statistics


def grain_ids(plan: Plan, statistics: Statistics) -> list[str]:
    keys = {
        source.attribute
        for member in plan.members
        for source in member.column_sources
        if plan.uses(source) and not source.path and _is_id(member, source, statistics)
    }
    return [name for name in plan.attributes if name in keys]


def _is_id(member: EntityTable, source: ColumnSource, statistics: Statistics) -> bool:
    """A column is never an identifier just for being unique, as salaries can be.

    Nor is every part of a longer key: the course beside a student's id is a feature like any other.
    """
    counts = statistics[member.table][source.match.column]
    column = counts.column
    if member.key == (column,) and column.kind in ("integer", "text"):
        return True
    is_key = column in member.key or not counts.repeats
    return is_key and column_name(column.name).sure
