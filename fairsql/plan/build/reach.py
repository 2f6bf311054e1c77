"""Errors for a plan that cannot be made without guessing, inventing or repeating rows."""

from collections.abc import Collection, Sequence

from fairsql.core.text import listing
from fairsql.discovery.discover import Schema
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.target.formulas import Formulas
from fairsql.errors import JoinError
from fairsql.plan.model import Branch
from fairsql.profiling.statistics import Statistics


def check_reach(
    branches: Sequence[Branch], schema: Schema, graph: JoinGraph, statistics: Statistics
) -> None:
    """Raise unless every field is filled, by joins that are beyond doubt."""
    formulas, matches = schema.formulas, schema.matches
    filled = {source.attribute for branch in branches for source in branch.column_sources}
    aggregated = {name for b in branches for r in b.aggregations for name, _ in r.aggregates}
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
        touched = involved.intersection(doubt.tables)
        if touched and len(touched | read_tables & set(doubt.tables)) >= min(
            2, len(set(doubt.tables))
        ):
            raise JoinError(doubt.message)

    if missing:
        holders = [match for match in stranded if match.attribute == missing[0]]
        raise _unreached(holders, formulas, grain, graph, statistics)
    if unmade:
        holders = [match for match in stranded if match.attribute in unmade[0].fields]
        if holders and not any(_related(match.table, grain, graph) for match in holders):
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


def _related(table: str, grain: Collection[str], graph: JoinGraph) -> bool:
    return any(table in graph.reached(graph.set_of[other]) for other in grain)
