"""Errors for a plan that cannot be made without guessing, inventing or repeating rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from fairsql.core.clusters import Clusters, grouped
from fairsql.core.text import in_words, listing
from fairsql.discovery.paths.possible_joins import PossibleJoins, giving
from fairsql.engines.engine import Engine
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.doubts.open_doubts import ChangesPlan, check_doubts
from fairsql.plan.build.missed_joins import join_advice
from fairsql.plan.build.typed_keys import check_typed_keys
from fairsql.plan.build.unreached import (
    unreached_aggregate,
    unreached_column,
)
from fairsql.plan.model import Branch, joins_of
from fairsql.profiling.keys import Key, is_filled
from fairsql.sql import syntax

# Tables may be about the same entities where this share of one's keys is in the other.
_MOST_KEYS = 0.5


def check_reach(
    chooser: SourceChooser, branches: Sequence[Branch], changes_plan: ChangesPlan
) -> None:
    """Raise unless every field is filled, by joins that are beyond doubt."""
    formulas, matches = chooser.schema.formulas, chooser.schema.matches
    filled = {source.attribute for branch in branches for source in branch.column_sources}
    aggregated = {name for b in branches for each in b.aggregations for name in each.fields}
    missing = [name for name in formulas.plain if name not in filled]
    unmade = [each for name, each in formulas.aggregates.items() if name not in aggregated]
    lacking = {*missing, *(name for aggregate in unmade for name in aggregate.fields)}
    stranded = [match for match in matches if match.attribute in lacking]
    grain = list(dict.fromkeys(member.table for branch in branches for member in branch.members))

    lost = {match.table for match in stranded}
    involved = {*grain, *lost}
    if chooser.infers:
        joins = joins_of(branches)
        used = involved.union(*((join.table, join.ref_table) for join in joins))
        check_typed_keys(chooser, joins, used, lost)
    check_doubts(chooser.schema, branches, involved, changes_plan)
    if missing:
        raise unreached_column(chooser, [m for m in stranded if m.attribute == missing[0]], grain)
    if unmade:
        holders = [match for match in stranded if match.attribute in unmade[0].fields]
        raise unreached_aggregate(chooser, unmade[0], holders, grain)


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
                    *map(giving, merges),
                    *join_advice(chooser, near, far),
                    {"grain": list(dict.fromkeys(adding))},
                ],
            )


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
