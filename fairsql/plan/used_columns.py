"""The source columns that a plan uses. No other has a say in its rows, or is saved with it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from sqlglot import exp

from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.relations import Join, with_key_joins
from fairsql.plan.model import Branch, ColumnSource, EntityTable, Plan
from fairsql.profiling.keys import AS_IS
from fairsql.profiling.statistics import Statistics
from fairsql.sql.columns import Column


def columns_behind(sources: Iterable[ColumnSource], joins: Iterable[Join]) -> dict[str, set[str]]:
    found, joins = defaultdict(set), list(joins)
    for source in sources:
        found[source.match.table].add(source.match.column)
        joins += source.path
    for join in with_key_joins(joins):
        found[join.table].update(join.columns)
        found[join.ref_table].update(join.ref_columns)
    return found


def used_columns(plan: Plan) -> dict[str, set[str]]:
    """By table: what gives its values, joins, filters and orders its rows, and draws among them."""
    unreferenced = (join for branch in plan.branches for join in branch.unreferenced)
    used = columns_behind(plan.used_column_sources, [*plan.joins, *unreferenced])
    for branch in plan.branches:
        for member in branch.members:
            used[member.table].update(column.name for column in member.key)
            used[member.table].update(member.lacking)
            if not member.key and (plan.draws_rows or plan.holdout):
                used[member.table].update(member.identity or member.columns)
    for table, condition in plan.where:
        used[table].update(column.name for column in condition.find_all(exp.Column))
    return used


def identified_by_use(plan: Plan, statistics: Statistics, given_keys: Collection[str]) -> Plan:
    """Rows that are merged with none are told apart without the columns that nothing else reads.

    Otherwise a phone number would decide who is drawn, and have to be saved with the script.
    """
    read = columns_behind(plan.used_column_sources, plan.joins)

    def key_of(member: EntityTable) -> tuple[Column, ...]:
        own = read[member.table]
        is_serial = [c.kind == "integer" and column_name(c.name).sure for c in member.key] == [True]
        if is_serial or member.table in given_keys or all(c.name in own for c in member.key):
            return member.key
        # The saved job, which lacks that key, will take this one.
        unique = (s for n, s in statistics[member.table].items() if n in own and not s.repeats)
        return tuple(s.column for s in unique if not s.nulls and column_name(s.column.name).sure)[
            :1
        ]

    def identified(branch: Branch) -> Branch:
        if not branch.is_lone:
            return branch
        (member,) = branch.members
        own = tuple(name for name in member.columns if name in read[member.table])
        key = member.key if branch.unreferenced else key_of(member)
        forms = branch.forms if key == member.key else AS_IS * len(key)
        return replace(branch, members=(replace(member, key=key, identity=own),), forms=forms)

    return replace(plan, branches=tuple(map(identified, plan.branches)))
