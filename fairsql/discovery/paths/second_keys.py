"""Tell a second key that repeats a lookup from one that leads to other rows of the same table."""

from collections.abc import Iterable
from dataclasses import replace

from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.relations import Join, Relations
from fairsql.engines.engine import Engine
from fairsql.sql import syntax

# A copied key that has gone stale names another row this seldom. More often, it has its own role.
_STALE = 0.05


def with_second_routes(engine: Engine, relations: Relations) -> Relations:
    """A fallback join that finds other rows than each lookup beside it is a lookup itself."""
    routes = [
        spare
        for spare in relations.fallbacks
        if all(
            disagreement(engine, join, spare) > _STALE for join in beside(spare, relations.lookups)
        )
    ]
    if not routes:
        return relations
    spares = tuple(join for join in relations.fallbacks if join not in routes)
    return replace(relations, lookups=(*relations.lookups, *routes), fallbacks=spares)


def beside(join: Join, others: Iterable[Join]) -> list[Join]:
    """Those that lead from the same table to the same table."""
    return [each for each in others if (each.table, each.ref_table) == (join.table, join.ref_table)]


def disagreement(engine: Engine, one: Join, other: Join) -> float:
    """Of the rows for which both joins find a row, the share for which those differ."""
    joined = Joined(one.table)
    found = [syntax.not_null(joined.column((j,), j.ref_columns[0])) for j in (one, other)]
    same = syntax.all_of(
        syntax.equal(joined.column((one,), name), joined.column((other,), name))
        for name in one.ref_columns
    )
    counts = [syntax.count_rows(), syntax.fill("count(CASE WHEN $same THEN 1 END)", same=same)]
    ((both, alike),) = engine.fetch(joined.select(counts).where(*found))
    return float(1 - alike / both) if both else 0.0
