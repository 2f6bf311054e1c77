"""Errors for a plan that cannot be made without guessing, inventing or repeating rows."""

from collections.abc import Iterable, Sequence

from fairsql.core.text import in_words, listing
from fairsql.discovery.discover import Schema
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.target.formulas import Formulas
from fairsql.engines.engine import Engine
from fairsql.errors import JoinError
from fairsql.plan.model import Branch
from fairsql.profiling.keys import Key, is_filled
from fairsql.profiling.statistics import Statistics
from fairsql.sql import syntax


def check_reach(
    branches: Sequence[Branch], schema: Schema, graph: JoinGraph, statistics: Statistics
) -> None:
    """Raise unless every field is filled, by joins that are beyond doubt."""
    formulas, matches = schema.formulas, schema.matches
    filled = {source.attribute for branch in branches for source in branch.column_sources}
    aggregated = {name for b in branches for each in b.aggregations for name in each.fields}
    missing = [name for name in formulas.plain if name not in filled]
    unmade = [each for name, each in formulas.aggregates.items() if name not in aggregated]
    lacking = {*missing, *(name for aggregate in unmade for name in aggregate.fields)}
    stranded = [match for match in matches if match.attribute in lacking]
    grain = [member.table for branch in branches for member in branch.members]

    involved = {*grain, *(match.table for match in stranded)}
    read = {name for aggregate in formulas.aggregates.values() for name in aggregate.fields}
    read_tables = {match.table for match in matches if match.attribute in read}
    involved |= {j.ref_table for b in branches for source in b.column_sources for j in source.path}
    for doubt in schema.relations.doubts:
        tables = set(doubt.tables)
        if tables & involved and len(tables & (involved | read_tables)) >= min(2, len(tables)):
            raise JoinError(doubt.message)

    if missing:
        holders = [match for match in stranded if match.attribute == missing[0]]
        raise _unreached(holders, formulas, grain, graph, statistics)
    if unmade:
        holders = [match for match in stranded if match.attribute in unmade[0].fields]
        reached = {table for name in grain for table in graph.reached(graph.set_of[name])}
        if holders and reached.isdisjoint(match.table for match in holders):
            raise _no_join_path(holders[0], grain)
        raise JoinError(
            f"{unmade[0].attribute!r} is an aggregate, but no table with its columns has many rows "
            f"for each row of {listing(dict.fromkeys(grain))}. Drop the aggregate, or choose a "
            "coarser table with grain=."
        )


def _unreached(
    holders: Sequence[Match],
    formulas: Formulas,
    grain: Sequence[str],
    graph: JoinGraph,
    statistics: Statistics,
) -> JoinError:
    for match in holders:
        if match.role is not None:
            return JoinError(
                f"No lookup from {grain[0]!r} follows a column {match.role!r} to {match.table!r}, "
                f"which {match.attribute!r} needs. Check via=, or give the join with joins=."
            )
        for child in [match.table, *graph.set_of]:
            reached = graph.paths(child, siblings=True)
            if match.table in reached and not reached.keys().isdisjoint(grain):
                parent = next(table for table in grain if table in reached)
                return _fan_out(match, formulas, child, parent, statistics)
    return _no_join_path(holders[0], grain)


def _fan_out(
    match: Match, formulas: Formulas, child: str, parent: str, statistics: Statistics
) -> JoinError:
    users = (name for name in formulas.expressions if match.attribute in formulas.fields_of(name))
    name = next(users, match.attribute)
    function = "avg" if statistics[match.table][match.column].column.is_number else "max"
    column = match.column if match.column.isidentifier() else f'"{match.column}"'
    through = "" if child == match.table else f" through {child!r}"
    return JoinError(
        f"{name!r} comes from {match.table!r}, which{through} has many rows for each row of "
        f"{parent!r}, so joining it would repeat those rows (a fan-out). Either aggregate it, as "
        f"in target={{{name!r}: {f'{function}({column})'!r}, ...}}, or ask for one output row per "
        f"row of that table with grain={child!r}."
    )


def _no_join_path(match: Match, grain: Sequence[str]) -> JoinError:
    return JoinError(
        f"{match.attribute!r} is in {match.table!r}, but there is no join path from "
        f"{listing(dict.fromkeys(grain))} to it. If they share a key, give it, as in "
        f"joins=[({grain[0]!r}, 'its_column', {match.table!r}, 'its_key')]. Otherwise drop "
        f"{match.attribute!r} from the target."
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
            raise JoinError(
                f"In {member.table!r}, {keys:,} values of {in_words(key)} have several rows that "
                "disagree, so there is no one row for each entity. Pass conflicts='keep' for a row "
                "per version, or give the join as a 'lookup' and aggregate that table's columns."
            )
