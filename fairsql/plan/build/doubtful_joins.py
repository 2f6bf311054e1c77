"""Errors for a plan that rests on a join which may be wrong, or on the lack of one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise, permutations

from fairsql.core.clusters import grouped
from fairsql.core.names import find_name
from fairsql.core.text import listing
from fairsql.discovery.discover import Schema
from fairsql.discovery.joins.verdicts import POSSIBLE
from fairsql.discovery.names.key_names import column_name, table_words
from fairsql.discovery.paths.possible_joins import PossibleJoins, giving
from fairsql.discovery.paths.routes import Reading, agreeing
from fairsql.discovery.relations import Doubt, IndirectJoin, Join
from fairsql.errors import JoinError
from fairsql.options.advice import as_typed, stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.missed_joins import join_advice, unmade_joins
from fairsql.plan.build.pooling import is_counter
from fairsql.plan.model import Branch, Plan
from fairsql.profiling.keys import Key

_JOINS_LISTED = 12
# The shares of a key's values that its parts hold add up to 1, but for rounding.
_ALL = 1 - 1e-9

# Whether the plan would be another, or none, if inference had made these lookups too.
ChangesPlan = Callable[[Sequence[Join]], bool]


def check_doubts(
    schema: Schema, branches: Sequence[Branch], involved: set[str], changes_plan: ChangesPlan
) -> None:
    """A doubtful lookup matters if the plan follows it; any other doubt, if it uses both tables."""
    followed = _followed(branches)
    keys = {key for join in followed if join.kind == "lookup" for key in (join.key, join.ref)}
    read = {name for aggregate in schema.formulas.aggregates.values() for name in aggregate.fields}
    read_tables = {match.table for match in schema.matches if match.attribute in read}
    involved |= {table for join in followed for table in (join.table, join.ref_table)}

    def matters(doubt: Doubt) -> bool:
        tables = set(doubt.tables)
        if doubt.rows_of and all(m.table != doubt.rows_of for b in branches for m in b.members):
            return False
        if doubt.key is not None:
            return doubt.key in keys and any(tables == {j.table, j.ref_table} for j in followed)
        # Part of a key repeats, but the plan has the rest of it from a lookup.
        if any(isinstance(j, IndirectJoin) and tables == {j.table, j.ref_table} for j in followed):
            return False
        return bool(tables & involved) and tables <= involved | read_tables

    doubts = list(filter(matters, schema.relations.doubts))
    if doubts := _deciding(doubts, schema.relations.rejected, changes_plan):
        # Without the join in doubt, the plan may go another way through the same tables.
        between = (j for j in schema.relations.lookups if {j.table, j.ref_table} <= involved)
        raise _doubt_error(doubts[0], [*dict.fromkeys([*followed, *between])])


def _deciding(
    doubts: list[Doubt], rejected: Sequence[Join], changes_plan: ChangesPlan
) -> list[Doubt]:
    """Without the doubts about unmade lookups, if the plan is the same whatever the answers."""
    unmade = {
        doubt: [join for join in rejected if giving(join) in doubt.choices]
        for doubt in doubts
        if doubt.key is None and doubt.rows_of is None
    }
    deciding = (d for d in doubts if not unmade.get(d) or any(changes_plan([j]) for j in unmade[d]))
    if first := next(deciding, None):
        return [first]
    every = list(dict.fromkeys(join for joins in unmade.values() for join in joins))
    return doubts if len(every) > 1 and changes_plan(every) else []


def _doubt_error(doubt: Doubt, followed: Sequence[Join]) -> JoinError:
    """To turn inference off is a way out only together with the job's other joins."""
    others = [
        join
        for join in followed
        if not (join.given or isinstance(join, IndirectJoin))
        if {join.table, join.ref_table} != set(doubt.tables)
    ]
    without: dict[str, object] = {"infer_joins": False}
    message = doubt.message
    if 0 < len(others) <= _JOINS_LISTED:
        without |= giving(*others)
        message += f" This job's other joins are {as_typed([giving(*others)])}."
    readings = [choice for choice in doubt.choices if "infer_joins" not in choice]
    return JoinError(message, advice=[*readings, without])


def check_exact_names(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """A similar name does not stand in for the very name because a join to that was missed."""
    sources = [source for branch in branches for source in branch.column_sources]
    read = sorted({table for source in sources for table in (source.table, source.match.table)})
    for name, own in grouped(sources, lambda source: source.attribute).items():
        if name not in chooser.target or any(s.match.score >= 1 or s.match.role for s in own):
            continue
        exact = [m.table for m in chooser.schema.matches if m.attribute == name and m.score >= 1]
        far = [table for table in exact if table not in read]
        if missed := unmade_joins(chooser.schema, read, far):
            similar = dict.fromkeys((s.match.table, s.match.column, name) for s in own)
            raise stop(
                f"{name!r} would be {own[0].match.table}.{own[0].match.column}, but "
                f"{listing(far)} has a column of that very name, and may be joined.",
                [*map(giving, missed[:2]), {"matches": list(similar)}],
            )


def check_row_numbers(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Two tables that each count their rows are not paired by that if a key joins them too."""
    for join in _followed(branches):
        if join.given or join.kind != "lookup" or not _pairs_counters(chooser, join):
            continue
        ends = {join.table, join.ref_table}
        between = (j for j in chooser.graph.lookups if {j.table, j.ref_table} == ends)
        if keys := [each for each in between if not _pairs_counters(chooser, each)]:
            # Other tables' row numbers may have been joined too, and lead the same way round.
            others = (j for j in _followed(branches) if not _pairs_counters(chooser, j))
            stated = [j for j in others if not (j.given or isinstance(j, IndirectJoin))]
            only_keys = {**giving(*dict.fromkeys([*keys, *stated])), "infer_joins": False}
            raise stop(
                f"{join.key} and {join.ref} may each only number their table's rows, and "
                f"{keys[0].key} joins those tables too.",
                [only_keys, giving(join)],
            )


def check_chains(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Tables keyed `id` are not paired just because each was merged with a third."""
    for join in _followed(branches):
        if join.kind == "same" and join.score < POSSIBLE and column_name(join.columns[0]).is_bare:
            others = join_advice(chooser, [join.table], [join.ref_table])
            raise stop(
                f"{join.key} and {join.ref} are unlikely to identify the same entities, though "
                "each fits a third table.",
                [*others, giving(join)],
            )


def check_own_counts(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Tables are not merged on `id` alone where one's numbers stop before half of the other's.

    Some of the other's entities would be spread over its range. A table's own count is not.
    """
    for join in _followed(branches):
        is_bare = len(join.columns) == 1 and column_name(join.columns[0]).is_bare
        if join.kind == "same" and is_bare and not join.given and _ends_early(chooser, join):
            others = join_advice(chooser, [join.table], [join.ref_table])
            raise stop(
                f"{join.key} and {join.ref} may each only count their table's rows: both start "
                "at the bottom, one ends far sooner, and no other column confirms the pairs.",
                [giving(join), *others],
            )


def _ends_early(chooser: SourceChooser, join: Join) -> bool:
    statistics, keys = chooser.statistics, chooser.graph.set_of[join.table].keys
    ids = {table: statistics[table][key[0]] for table, key in keys.items() if len(key) == 1}
    spans = {table: column.span for table, column in ids.items() if column.span}
    ends = join.table, join.ref_table
    if not set(ends) <= set(spans):
        return False
    short, long = sorted(ends, key=lambda table: spans[table][1])
    (start, end), (other_start, other_end) = spans[short], spans[long]
    if 2 * end >= other_end or max(start, other_start) > end / 4:
        return False

    def shares_columns(table: str) -> bool:
        names = (name for name in statistics[short] if name not in keys[short])
        return any(find_name(name, statistics[table]) for name in names)

    # A further part of the short table goes on with its count.
    return not any(shares_columns(t) for t, span in spans.items() if span[1] > end)


def _pairs_counters(chooser: SourceChooser, join: Join) -> bool:
    if join.columns != join.ref_columns or column_name(name := join.columns[0]).is_telling:
        return False
    columns = (chooser.statistics[table].get(name) for table in (join.table, join.ref_table))
    return all(column and is_counter(column) for column in columns)


def check_half_pairs(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Two tables with several parents in common are not paired unasked by just one of them."""
    graph, forward = chooser.graph, set(chooser.graph.lookups)
    for source in (source for branch in branches for source in branch.column_sources):
        for up, down in pairwise(source.path):
            if up not in forward or down in forward or down.kind != "lookup":
                continue
            near, far = up.table, down.ref_table
            theirs = {(join.columns, join.ref) for join in graph.outgoing(far)}
            shared = [j for j in graph.outgoing(near) if (j.columns, j.ref) in theirs]
            if others := sorted({j.ref_table for j in shared if j.columns != up.columns}):
                keys = {column: column for join in shared for column in join.columns}
                keys |= zip(up.columns, down.ref_columns, strict=False)
                whole = (near, list(keys), far, list(keys.values()), "lookup")
                named = PossibleJoins(chooser.catalog, chooser.statistics, [near], [far]).by_name()
                raise stop(
                    f"{near!r} and {far!r} would be paired by their row of {up.ref_table!r} alone, "
                    f"but both also refer to {listing(others)}. They may be joined directly.",
                    [{"joins": [whole]}, *map(giving, named), {"grain": source.table}],
                )


def check_unused_keys(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Raise where a table has another's key by name, and the plan pairs their rows otherwise."""
    ends = {join for join in _followed(branches) if join.kind == "lookup" and not join.given}
    inferred = {table for join in ends for table in (join.table, join.ref_table)}
    pairs = {p for tables in _paired(branches) for p in permutations(tables & inferred, 2)}
    for own, ref in (keys for pair in sorted(pairs) for keys in _unused(chooser, *pair)):
        if _is_mostly_used(ends, own, ref):
            continue
        if chooser.overlap(own, ref) and not _pairs_alike(chooser, own, ref):
            named = (own.table, list(own.columns), ref.table, list(ref.columns), "lookup")
            raise stop(
                f"{own} has values of {ref}, but the joins that were inferred pair their rows "
                "differently.",
                [{"joins": [named]}, giving(*sorted(ends, key=str))],
            )


def check_missed_parts(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Raise where the keys that a lookup does not find are in another table that the job needs.

    That is a part with the same attributes, or a second kind of thing that the column may name.
    """
    graph, statistics = chooser.graph, chooser.statistics

    def held(table: str) -> set[str]:
        columns = {column for join in graph.outgoing(table) for column in join.columns}
        return {m.attribute for m in chooser.by_table.get(table, ()) if m.column not in columns}

    def is_part(table: str, of: str) -> bool:
        """A table that the rows only pass through has no attributes, but leads the same way."""
        own, theirs = ({join.ref for join in graph.outgoing(each)} for each in (table, of))
        return bool(held(table) & held(of) or own & theirs)

    members = {member.table for branch in branches for member in branch.members}

    @cache
    def others(ref: Key) -> list[Key]:
        tables = members if ref.table in members else graph.set_of
        named = ((t, find_name(ref.columns[0], statistics[t])) for t in sorted(tables))
        unique = (Key(t, (c,)) for t, c in named if c and not statistics[t][c].repeats)
        return [key for key in unique if is_part(key.table, ref.table)]

    followed = set(_followed(branches))
    used = sorted(members.union(join.ref_table for join in followed))
    identifiers = [Key(t, names) for t in used if len(names := graph.set_of[t].keys[t]) == 1]

    def other_kinds(key: Key, found: float) -> Iterator[Key]:
        """A number is among other keys by chance, so those must have all that were not found."""
        own = statistics[key.table][key.columns[0]]
        for ref in identifiers:
            theirs = statistics[ref.table][ref.columns[0]]
            fits = own.column.kind == theirs.column.kind and not theirs.repeats
            if fits and (not own.span or found + chooser.overlap(key, ref) >= _ALL):
                yield ref

    for key, joins in grouped(graph.lookups, lambda join: join.key).items():
        join = next((each for each in joins if each in followed and not each.given), None)
        found = sum(each.overlap for each in joins)
        if not join or len(key.columns) > 1 or found >= _ALL:
            continue
        reached = {key.table, *(each.ref_table for each in joins)}
        refs = dict.fromkeys([*others(join.ref), *other_kinds(key, found)])
        missed: list[Key] = []
        for ref in (each for each in refs if each.table not in reached):
            known = (join.ref, *missed)
            if chooser.overlap(key, ref) and not any(chooser.overlap(ref, k) for k in known):
                missed.append(ref)
        if missed:
            # Given joins are not checked again, so the advice must have every part.
            parts = (replace(join, ref_table=ref.table, ref_columns=ref.columns) for ref in missed)
            raise stop(
                f"{key} refers to {join.ref}, but some of its other values are in {missed[0]}, to "
                "which no join was found.",
                [giving(*joins, *parts), giving(*joins)],
            )


def _paired(branches: Sequence[Branch]) -> Iterator[set[str]]:
    """Tables whose values the plan brings into one row. Two aggregates have rows of their own."""
    for branch in branches:
        own = {source.match.table for source in branch.column_sources}
        yield own
        for child in branch.inputs:
            yield own | {source.match.table for source in child.column_sources}


def _is_mostly_used(joins: Collection[Join], key: Key, ref: Key) -> bool:
    """Whether the rows are paired by most of a composite key, or by a part that is a key."""
    own, theirs = (
        {c.lower() for join in joins if join.table == end.table for c in join.columns}
        & set(map(str.lower, end.columns))
        for end in (key, ref)
    )
    is_referred_to = any(
        (join.table, join.ref_table) == (ref.table, key.table)
        and set(join.columns) < set(ref.columns)
        and set(join.ref_columns) < set(key.columns)
        for join in joins
    )
    return is_referred_to or (len(key.columns) > 1 and 2 * len(own & theirs) > len(key.columns))


def _unused(chooser: SourceChooser, table: str, other: str) -> Iterator[tuple[Key, Key]]:
    """The columns of `table` that are named as a key of `other`, and that no join starts from."""
    graph, statistics = chooser.graph, chooser.statistics
    if graph.set_of[table] is graph.set_of[other]:
        return
    keys = [
        (name,)
        for name, column in statistics[other].items()
        if not column.repeats and column_name(name).is_telling
        if not any(name in join.columns for join in graph.outgoing(other))
    ]
    identifier = graph.set_of[other].keys[other]
    # A second key that inference is sure of is kept as a fallback, and so was not overlooked.
    spare = (join for join in chooser.schema.relations.fallbacks if join.table == table)
    joins = [*graph.outgoing(table), *spare]
    taken = [join.columns for join in joins]
    named = [(key, key) for key in ([*keys, identifier] if len(identifier) > 1 else keys)]
    if not any(join.ref_table == other for join in joins):
        # The key also goes by the names under which the tables on the way refer to it.
        on_the_way = {j for path in graph.paths(table).get(other, ()) for j in path[-1:]}
        named += sorted(
            (j.columns, j.ref_columns) for j in on_the_way if j.columns != j.ref_columns
        )
        if len(identifier) == 1:
            after = (c for c in statistics[table] if column_name(c).stem == table_words(other))
            named += [((name,), identifier) for name in after]
    for names, key in dict.fromkeys(named):
        own = tuple(filter(None, (find_name(name, statistics[table]) for name in names)))
        if len(own) > 1 and set(own) <= set(graph.set_of[table].keys[table]):
            continue
        if len(own) == len(key) and not any(set(own) <= set(columns) for columns in taken):
            yield Key(table, own), Key(other, key)


def _pairs_alike(chooser: SourceChooser, key: Key, ref: Key) -> bool:
    """Whether lookups from either table find rows that have the same value in the other column."""
    return any(
        agreeing(
            chooser.catalog.engine,
            [Reading(a.table, (), a.columns), Reading(a.table, path, b.columns)],
        )
        for a, b in ((key, ref), (ref, key))
        for path in chooser.graph.paths(a.table).get(b.table, ())[:1]
    )


def _followed(branches: Sequence[Branch]) -> tuple[Join, ...]:
    return Plan((), (), tuple(branches)).joins
