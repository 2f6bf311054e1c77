"""Arrange a branch's members so that few joins merge many tables.

Tables that share no key can be stacked into one union, and only the unions are joined. Likewise,
sources whose members share no key can use one column, a choice.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from fairsql.plan.model import Branch, ColumnSource, EntityTable


def overlapping(branch: Branch) -> Mapping[str, set[str]]:
    """For each member, those that have some of its entities, itself among them."""
    others = {member.table: {member.table} for member in branch.members}
    for link in branch.links:
        others[link.table].add(link.ref_table)
        others[link.ref_table].add(link.table)
    return others


def stack_members(branch: Branch) -> list[list[EntityTable]]:
    """Unions of disjoint members that have fields in common. Those that add rows come first."""
    overlaps = overlapping(branch)
    unions: list[tuple[list[EntityTable], set[str], set[str]]] = []
    for member in sorted(branch.members, key=lambda member: not member.adds_rows):
        own = {source.attribute for source in member.column_sources}
        fitting = [
            (members, tables, fields)
            for members, tables, fields in unions
            if members[0].adds_rows == member.adds_rows and own & fields
            if tables.isdisjoint(overlaps[member.table])
        ]
        if not fitting:
            unions.append(([], set(), set()))
        members, tables, fields = max(fitting or unions[-1:], key=lambda union: len(own & union[2]))
        members.append(member)
        tables.add(member.table)
        fields |= own
    return [members for members, _, _ in unions]


def assign_choices(branch: Branch, sources: Iterable[ColumnSource]) -> dict[ColumnSource, int]:
    """Number each field's sources so that, for any entity, the preferred one has the lowest."""
    overlaps = overlapping(branch)
    last: dict[str, dict[str, int]] = defaultdict(dict)
    choices = {}
    for source in sorted(sources, key=lambda source: source.rank):
        taken = last[source.attribute]
        ahead = overlaps[source.table] & taken.keys()
        choices[source] = taken[source.table] = 1 + max((taken[t] for t in ahead), default=-1)
    return choices
