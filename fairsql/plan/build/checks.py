"""Errors for a plan that cannot be made without guessing, inventing or repeating rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from fairsql.core.clusters import Clusters, grouped
from fairsql.core.text import in_words, listing
from fairsql.discovery.discover import Schema
from fairsql.discovery.paths.possible_joins import PossibleJoins
from fairsql.discovery.paths.routes import names_role
from fairsql.discovery.relations import Doubt, IndirectJoin, Join
from fairsql.engines.engine import Engine
from fairsql.errors import JoinError
from fairsql.options.advice import as_typed, stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.unreached import (
    as_advice,
    join_advice,
    unreached_aggregate,
    unreached_column,
)
from fairsql.plan.model import Branch, Plan
from fairsql.profiling.keys import Key, is_filled
from fairsql.sql import syntax

# Tables may be about the same entities where this share of one's keys is in the other.
_MOST_KEYS = 0.5
_JOINS_LISTED = 12


def check_reach(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Raise unless every field is filled, by joins that are beyond doubt."""
    formulas, matches = chooser.schema.formulas, chooser.schema.matches
    filled = {source.attribute for branch in branches for source in branch.column_sources}
    aggregated = {name for b in branches for each in b.aggregations for name in each.fields}
    missing = [name for name in formulas.plain if name not in filled]
    unmade = [each for name, each in formulas.aggregates.items() if name not in aggregated]
    lacking = {*missing, *(name for aggregate in unmade for name in aggregate.fields)}
    stranded = [match for match in matches if match.attribute in lacking]
    grain = list(dict.fromkeys(member.table for branch in branches for member in branch.members))

    _check_doubts(chooser.schema, branches, {*grain, *(match.table for match in stranded)})
    if missing:
        raise unreached_column(chooser, [m for m in stranded if m.attribute == missing[0]], grain)
    if unmade:
        holders = [match for match in stranded if match.attribute in unmade[0].fields]
        raise unreached_aggregate(chooser, unmade[0], holders, grain)


def _check_doubts(schema: Schema, branches: Sequence[Branch], involved: set[str]) -> None:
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


def check_side_by_side(chooser: SourceChooser, branches: Sequence[Branch], infer: bool) -> None:
    """Raise where two attributes could never be in one row, unless the tables are plainly sites.

    Sites have most of the target in common, and no key that would merge them.
    """
    formulas, holders = chooser.schema.formulas, defaultdict(set)
    for branch in branches:
        for source in branch.column_sources:
            holders[source.attribute].add(source.table)
        for name in (name for aggregation in branch.aggregations for name in aggregation.fields):
            holders[name] |= {member.table for member in branch.members}
    tables = {
        name: frozenset(table for field in formulas.fields_of(name) for table in holders[field])
        for name in chooser.target
    }
    links = ((join.table, join.ref_table) for branch in branches for join in branch.links)
    merged = Clusters(chooser.catalog.tables, links)
    by_tables = grouped(filter(tables.get, tables), tables.__getitem__)
    for own, theirs in combinations(by_tables, 2):
        if own & theirs or any(not theirs.isdisjoint(merged.members(table)) for table in own):
            continue
        names = by_tables[own] + by_tables[theirs]
        shared = [name for name, held in tables.items() if held & own and held & theirs]
        named = any(
            formulas.references[field].table
            for name in names
            for field in formulas.fields_of(name)
            if field in formulas.references
        )
        if not infer and not named:
            continue
        near, far = sorted(own), sorted(theirs)
        by_name = PossibleJoins(chooser.catalog, chooser.statistics, near, far).by_name()
        merges = [
            replace(j, kind="same") for j in by_name if j.one_to_one and j.overlap >= _MOST_KEYS
        ]
        if named or len(shared) < len(names) or any(len(join.columns) > 1 for join in merges):
            adding = [m.table for branch in branches for m in branch.members if m.adds_rows]
            raise stop(
                f"No row could have both {by_tables[own][0]!r} and {by_tables[theirs][0]!r}, since "
                f"nothing joins {listing(near)} to {listing(far)}. Join them, or ask for the rows "
                "of each with gaps.",
                [
                    *map(as_advice, merges),
                    *join_advice(chooser, near, far),
                    {"grain": list(dict.fromkeys(adding))},
                ],
            )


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
            possible = PossibleJoins(
                chooser.catalog, chooser.statistics, [join.table], [join.ref_table]
            )
            for other in (replace(join, columns=(column,)) for column in named):
                if possible.overlap(other.key, other.ref) >= _MOST_KEYS:
                    both = [entry for each in (other, join) for entry in as_advice(each)["joins"]]
                    raise stop(
                        f"{name!r} would follow {join.describe()}, but its name suggests "
                        f"{other.key}, which has values of {other.ref} too.",
                        [{"joins": both}, chooser.with_via(name, join.columns[0])],
                    )


def _followed(branches: Sequence[Branch]) -> tuple[Join, ...]:
    return Plan((), (), tuple(branches)).joins


def check_repeats(engine: Engine, branches: Iterable[Branch]) -> None:
    """Rows that repeat a key are harmless if they agree on every column that the plan reads."""
    for member in (member for branch in branches for member in branch.members if member.repeats):
        key = [column.name for column in member.key]
        read = [s.path[0].columns if s.path else (s.match.column,) for s in member.column_sources]
        names = dict.fromkeys([*key, *(n for each in read for n in each if n in member.columns)])
        versions = syntax.select(map(syntax.column, names), member.table).distinct()
        versions = versions.where(is_filled(Key(member.table, tuple(key))))
        repeated = syntax.select([syntax.count_rows()], syntax.subquery(versions, "versions"))
        repeated = repeated.group_by(*map(syntax.column, key)).having(syntax.count_rows() > 1)
        counting = syntax.select([syntax.count_rows()], syntax.subquery(repeated, "repeated"))
        ((keys,),) = engine.fetch(counting)
        if keys:
            raise stop(
                f"In {member.table!r}, {keys:,} values of {in_words(key)} have several rows that "
                "disagree, so there is no one row for each entity, only for each version.",
                [{"conflicts": "keep"}],
                "Or give the join as a 'lookup', and aggregate that table's columns.",
            )
