"""Stop where one file of a table would lose rows or values, as it was joined otherwise."""

from collections.abc import Sequence
from dataclasses import replace

from fairsql.core.clusters import grouped
from fairsql.core.names import find_name
from fairsql.discovery.paths.possible_joins import giving
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.missed_joins import as_inferred, from_like_files
from fairsql.plan.build.pooling import are_numbered, have_one_shape, may_be_files, named_apart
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


def check_unjoined_files(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """One file's rows do not go without an attribute that a like file looks up by the same key."""
    sources = [source for branch in branches for source in branch.column_sources]
    members = [member.table for branch in branches for member in branch.members]
    for name, own in grouped(sources, lambda source: source.attribute).items():
        served = {chooser.graph.set_of[source.table] for source in own}
        lacking = [table for table in members if chooser.graph.set_of[table] not in served]
        firsts = (source.path[0] for source in own if lacking and source.path)
        for join in {(join.columns, join.ref): join for join in firsts}.values():
            if missed := list(from_like_files(chooser, join, lacking)):
                raise stop(
                    f"{name!r} would be missing for the rows of {missed[0].table!r}, though "
                    f"{missed[0].key} has values of {join.ref}, as {join.key} has.",
                    [giving(*missed), as_inferred(branches)],
                )


def _continues(chooser: SourceChooser, other: str, table: str) -> bool:
    """Whether it has the table's attributes and its key, for other entities."""
    own, theirs = chooser.attributes_in([table]), chooser.attributes_in([other])
    key = chooser.graph.set_of[table].keys[table]
    is_file = own <= theirs and may_be_files(chooser.statistics, table, other)
    is_twin = have_one_shape(chooser.statistics, [table, other]) and not named_apart([table, other])
    if not (own & theirs and (is_file or (key and is_twin))):
        return False
    if not key:
        return are_numbered([table, other])
    named = _same_key(chooser, other, table)
    return len(named) == len(key) and not chooser.overlap(Key(other, named), Key(table, key))


def _same_key(chooser: SourceChooser, other: str, table: str) -> tuple[str, ...]:
    key = chooser.graph.set_of[table].keys[table]
    return tuple(filter(None, (find_name(name, chooser.statistics[other]) for name in key)))
