"""Stop where two tables have a key in common, and the plan pairs their rows another way."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, permutations

from fairsql.core.names import find_name
from fairsql.core.text import listing
from fairsql.discovery.names.key_names import column_name, table_words
from fairsql.discovery.paths.possible_joins import PossibleJoins, giving
from fairsql.discovery.paths.routes import Reading, agreeing
from fairsql.discovery.relations import Join
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.model import Branch, joins_of
from fairsql.profiling.keys import Key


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
    ends = {join for join in joins_of(branches) if join.kind == "lookup" and not join.given}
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
