"""Errors for a plan that rests on a join which may be wrong, or on the lack of one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from fairsql.core.names import find_name
from fairsql.discovery.discover import Schema
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.paths.possible_joins import PossibleJoins
from fairsql.discovery.paths.routes import Reading, agreeing, names_role
from fairsql.discovery.relations import Doubt, IndirectJoin, Join
from fairsql.errors import JoinError
from fairsql.options.advice import as_typed, stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.unreached import as_advice
from fairsql.plan.model import Branch, Plan
from fairsql.profiling.keys import Key

# A column may refer to a key that has this share of its values.
_MOST_VALUES = 0.5
_JOINS_LISTED = 12


def check_doubts(schema: Schema, branches: Sequence[Branch], involved: set[str]) -> None:
    """A doubtful lookup matters if the plan follows it; any other doubt, if it uses both tables."""
    followed = _followed(branches)
    keys = {key for join in followed if join.kind == "lookup" for key in (join.key, join.ref)}
    read = {name for aggregate in schema.formulas.aggregates.values() for name in aggregate.fields}
    read_tables = {match.table for match in schema.matches if match.attribute in read}
    involved |= {table for join in followed for table in (join.table, join.ref_table)}

    def matters(doubt: Doubt) -> bool:
        tables = set(doubt.tables)
        if doubt.key is not None:
            return doubt.key in keys and any(tables == {j.table, j.ref_table} for j in followed)
        return bool(tables & involved) and tables <= involved | read_tables

    if doubts := list(filter(matters, schema.relations.doubts)):
        raise _doubt_error(doubts[0], followed)


def _doubt_error(doubt: Doubt, followed: Sequence[Join]) -> JoinError:
    """To turn inference off is a way out only together with the job's other joins."""
    others = [
        entry
        for join in followed
        if not (join.given or isinstance(join, IndirectJoin))
        if {join.table, join.ref_table} != set(doubt.tables)
        for entry in as_advice(join)["joins"]
    ]
    without: dict[str, object] = {"infer_joins": False}
    message = doubt.message
    if 0 < len(others) <= _JOINS_LISTED:
        without["joins"] = others
        message += f" This job's other joins are {as_typed([{'joins': others}])}."
    readings = [choice for choice in doubt.choices if "infer_joins" not in choice]
    return JoinError(message, advice=[*readings, without])


def check_named_keys(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """`origin_town` is not filled through `destination` because only that join was found."""
    aggregates = chooser.schema.formulas.aggregates
    ways = [
        (chooser.user_of(s.attribute), s.path) for b in branches for s in b.column_sources if s.path
    ]
    for made in (aggregation for branch in branches for aggregation in branch.aggregations):
        ways += [(aggregates[f].attribute, c.path) for f in made.fields for c in made.inputs]
    joined = {join.key for join in chooser.graph.lookups}
    for name, join in (
        (name, join) for name, path in ways for join in path if join.kind == "lookup"
    ):
        columns = chooser.statistics[join.table]
        named = [
            c for c in columns if Key(join.table, (c,)) not in joined and names_role(name, c, join)
        ]
        if named and not chooser.target[name].via:
            for other in (replace(join, columns=(column,)) for column in named):
                if _overlap(chooser, other.key, other.ref) >= _MOST_VALUES:
                    both = [entry for each in (other, join) for entry in as_advice(each)["joins"]]
                    raise stop(
                        f"{name!r} would follow {join.describe()}, but its name suggests "
                        f"{other.key}, which has values of {other.ref} too.",
                        [{"joins": both}, chooser.with_via(name, join.columns[0])],
                    )


def check_unused_keys(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Raise where a table has another's key by name, and the plan pairs their rows otherwise."""
    sources = [s for b in branches for s in (*b.column_sources, *b.aggregated_sources)]
    ends = {join for join in _followed(branches) if join.kind == "lookup" and not join.given}
    holders = {source.match.table for source in sources}
    holders &= {table for join in ends for table in (join.table, join.ref_table)}
    for own, ref in (
        k for pair in permutations(sorted(holders), 2) for k in _unused(chooser, *pair)
    ):
        if _overlap(chooser, own, ref) and not _pairs_alike(chooser, own, ref):
            named = (own.table, list(own.columns), ref.table, list(ref.columns), "lookup")
            made = [entry for join in sorted(ends, key=str) for entry in as_advice(join)["joins"]]
            raise stop(
                f"{own} has values of {ref}, but the joins that were inferred pair their rows "
                "differently.",
                [{"joins": [named]}, {"joins": made}],
            )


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
    taken = [graph.set_of[table].keys[table], *(join.columns for join in joins)]
    for key in [*keys, identifier] if len(identifier) > 1 else keys:
        own = tuple(filter(None, (find_name(name, statistics[table]) for name in key)))
        if len(own) == len(key) and not any(set(own) <= set(columns) for columns in taken):
            yield Key(table, own), Key(other, key)


def _overlap(chooser: SourceChooser, key: Key, ref: Key) -> float:
    possible = PossibleJoins(chooser.catalog, chooser.statistics, [key.table], [ref.table])
    return possible.overlap(key, ref)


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
