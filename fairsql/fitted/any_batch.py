"""A plan without what it took for granted from the training rows, and without its choice of rows.

It gives each training row the values that it had.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from fairsql.discovery.relations import Join
from fairsql.plan.compile.disjoint_unions import overlapping
from fairsql.plan.compile.query_parts import UNIONS_PER_STEP
from fairsql.plan.model import Branch, EntityTable, Plan


def for_every_entity(plan: Plan) -> Plan:
    """Whether a row is subsumed depends on the other rows, and `require` would drop entities."""
    changes = tuple(each for each in plan.interventions if each.changes != "rows")
    return replace(plan, require=(), subsume=False, holdout=None, interventions=changes)


def for_any_batch(plan: Plan) -> Plan:
    branches = tuple(each for branch in plan.branches for each in _with_keyless(_linked(branch)))
    return replace(for_every_entity(plan), branches=branches)


def key_names(member: EntityTable) -> tuple[str, ...]:
    return tuple(column.name for column in member.key)


def _linked(branch: Branch) -> Branch:
    """Members that happened to share no key value are merged too.

    Many members stay stacked, as merging all would need a column for each. An assumption then
    says that they are still apart.
    """
    if len(branch.members) > UNIONS_PER_STEP:
        return branch
    overlaps, why = overlapping(branch), "their keys identify the same entities"
    links = (
        Join(a.table, key_names(a), b.table, key_names(b), 0.0, "same", branch.forms, evidence=why)
        for a, b in combinations(branch.members, 2)
        if b.table not in overlaps[a.table]
    )
    return replace(branch, links=(*branch.links, *links))


def _with_keyless(branch: Branch) -> Iterator[Branch]:
    """A row without a key joins nothing and is an entity of its own, as it is in training."""
    if branch.is_lone:
        yield branch
        return
    yield replace(branch, members=tuple(replace(m, some_lack_key=True) for m in branch.members))
    for member in branch.members:
        if member.adds_rows and not member.some_lack_key:
            keyless = replace(member, key=(), repeats=False, lacking=key_names(member))
            shared = tuple(each for each in branch.aggregations if each.to_parents)
            yield Branch((keyless,), aggregations=shared)
