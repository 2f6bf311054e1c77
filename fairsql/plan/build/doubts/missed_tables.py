"""Stop where the job needs a table to which no join was found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from fairsql.core.clusters import grouped
from fairsql.core.names import find_name
from fairsql.core.text import listing
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.relations import Join
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.missed_joins import as_inferred, unmade_joins
from fairsql.plan.model import Branch, joins_of
from fairsql.profiling.keys import Key

# The shares of a key's values that its parts hold add up to 1, but for rounding.
_ALL = 1 - 1e-9


def check_exact_names(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """A similar name does not stand in for the very name because a join to that was missed."""
    sources = [source for branch in branches for source in branch.column_sources]
    read = sorted({table for source in sources for table in (source.table, source.match.table)})
    for name, own in grouped(sources, lambda source: source.attribute).items():
        if name not in chooser.target or any(s.match.score >= 1 or s.match.role for s in own):
            continue
        exact = [m for m in chooser.schema.matches if m.attribute == name and m.score >= 1]
        # A column that refers to the similar one has its values already.
        used = {Key(source.match.table, (source.match.column,)) for source in own}
        same = {join.key for join in chooser.graph.lookups if join.ref in used}
        far = [
            m.table for m in exact if m.table not in read and Key(m.table, (m.column,)) not in same
        ]
        if missed := unmade_joins(chooser.schema, read, far):
            similar = dict.fromkeys((s.match.table, s.match.column, name) for s in own)
            raise stop(
                f"{name!r} would be {own[0].match.table}.{own[0].match.column}, but "
                f"{listing(far)} has a column of that very name, and may be joined.",
                [*map(giving, missed[:2]), {"matches": list(similar)}],
            )


def check_missed_parts(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Raise where the keys that a lookup does not find are in another table that the job needs.

    That is a part with the same attributes, or a second kind of thing that the column may name.
    """
    graph, statistics = chooser.graph, chooser.statistics

    @cache
    def held(table: str) -> set[str]:
        columns = {column for join in graph.outgoing(table) for column in join.columns}
        return {m.attribute for m in chooser.by_table.get(table, ()) if m.column not in columns}

    def shares_attributes(table: str, other: str) -> bool:
        return not held(table).isdisjoint(held(other))

    def is_part(table: str, of: str) -> bool:
        """A table that the rows only pass through has no attributes, but leads the same way."""
        own, theirs = ({join.ref for join in graph.outgoing(each)} for each in (table, of))
        return shares_attributes(table, of) or bool(own & theirs)

    members = {member.table for branch in branches for member in branch.members}

    @cache
    def others(ref: Key) -> list[Key]:
        tables = members if ref.table in members else graph.set_of
        named = ((t, find_name(ref.columns[0], statistics[t])) for t in sorted(tables))
        unique = (Key(t, (c,)) for t, c in named if c and not statistics[t][c].repeats)
        return [key for key in unique if is_part(key.table, ref.table)]

    followed = set(joins_of(branches))
    used = members.union(join.ref_table for join in followed)
    identifiers = [
        Key(t, k) for t, each in sorted(graph.set_of.items()) if len(k := each.keys[t]) == 1
    ]

    def other_kinds(join: Join, found: float) -> Iterator[Key]:
        """A number is among other keys by chance, so those must have all that were not found."""
        key, own = join.key, statistics[join.table][join.columns[0]]
        for ref in identifiers:
            # Another site's table may call its key by another name, and be left out so far.
            if ref.table not in used and not shares_attributes(ref.table, join.ref_table):
                continue
            theirs = statistics[ref.table][ref.columns[0]]
            fits = own.column.kind == theirs.column.kind and not theirs.repeats
            if fits and (not own.span or found + chooser.overlap(key, ref) >= _ALL):
                yield ref

    for key, joins in grouped(graph.lookups, lambda join: join.key).items():
        join = next((each for each in joins if each in followed), None)
        found = sum(each.overlap for each in joins)
        if not join or len(key.columns) > 1 or found >= _ALL:
            continue
        reached = {key.table, *(each.ref_table for each in joins)}
        refs = list(dict.fromkeys([*others(join.ref), *other_kinds(join, found)]))
        if join.given:
            # It may have been given for one site's table, as an error's advice gives it.
            refs = [ref for ref in refs if shares_attributes(ref.table, join.ref_table)]
        missed: list[Key] = []
        for ref in (each for each in refs if each.table not in reached):
            known = (join.ref, *missed)
            if chooser.overlap(key, ref) and not any(chooser.overlap(ref, k) for k in known):
                missed.append(ref)
        if missed:
            parts = (replace(join, ref_table=ref.table, ref_columns=ref.columns) for ref in missed)
            raise stop(
                f"{key} refers to {join.ref}, but some of its other values are in {missed[0]}, to "
                "which no join was found.",
                [giving(*joins, *parts), as_inferred(branches)],
            )
