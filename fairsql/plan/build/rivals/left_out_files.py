"""Stop where one file of a table would be left out, because its joins were inferred otherwise."""

from collections.abc import Sequence
from dataclasses import replace

from fairsql.core.names import find_name
from fairsql.discovery.paths.possible_joins import giving
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.pooling import are_numbered, may_be_files
from fairsql.plan.model import Branch, joins_of
from fairsql.profiling.keys import Key


def check_left_out_files(
    chooser: SourceChooser, branches: Sequence[Branch], grain: Sequence[str]
) -> None:
    graph = chooser.graph
    members = [*dict.fromkeys(member.table for b in branches for member in b.members)]
    joins = joins_of(branches)
    used = {*members, *(table for join in joins for table in (join.table, join.ref_table))}
    stated = {join.table for join in graph.lookups if join.given and join.ref_table in members}
    unused = sorted(chooser.by_table.keys() - used - stated)
    left = {other: t for other in unused for t in members if _continues(chooser, other, t)}
    unmerged = [
        join
        for other, table in left.items()
        for join in graph.outgoing(other)
        if join.one_to_one
        if graph.set_of[table].keys.get(join.ref_table) == join.ref_columns
    ]
    if unmerged:
        other = unmerged[0].table
        raise stop(
            f"{other!r} looks like more of {left[other]!r}, but was not merged as that was.",
            [giving(*(replace(join, kind="same") for join in unmerged)), giving(*unmerged)],
        )
    apart = [other for other, table in left.items() if other not in graph.set_of[table].keys]
    if apart and not grain:
        named = {other: _same_key(chooser, other, left[other]) for other in apart}
        keys = {t: list(key) for t, key in named.items() if key and key != graph.set_of[t].keys[t]}
        raise stop(
            f"{apart[0]!r} looks like more of {left[apart[0]]!r}, with other keys, but would be "
            "left out. Say whose rows you want.",
            [{"grain": [*members, *apart], **({"keys": keys} if keys else {})}, {"grain": members}],
        )


def _continues(chooser: SourceChooser, other: str, table: str) -> bool:
    """Whether it has the table's attributes and its key, for other entities."""
    own, theirs = ({m.attribute for m in chooser.by_table.get(t, ())} for t in (table, other))
    key = chooser.graph.set_of[table].keys[table]
    if not (own and own <= theirs and may_be_files(chooser.statistics, table, other)):
        return False
    if not key:
        return are_numbered([table, other])
    named = _same_key(chooser, other, table)
    return len(named) == len(key) and not chooser.overlap(Key(other, named), Key(table, key))


def _same_key(chooser: SourceChooser, other: str, table: str) -> tuple[str, ...]:
    key = chooser.graph.set_of[table].keys[table]
    return tuple(filter(None, (find_name(name, chooser.statistics[other]) for name in key)))
