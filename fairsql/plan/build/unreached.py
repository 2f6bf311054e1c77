"""Why an attribute cannot be reached from the entities, and what would reach it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.core.clusters import Clusters
from fairsql.core.text import listing
from fairsql.discovery.discover import Schema
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.join_graph import route
from fairsql.discovery.paths.possible_joins import PossibleJoins
from fairsql.discovery.relations import Join
from fairsql.discovery.target.formulas import Aggregate
from fairsql.errors import Advice, JoinError
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.sql import syntax

_OFFERED = 4


def unmade_joins(schema: Schema, near: Collection[str], far: Collection[str]) -> list[Join]:
    """The joins between two sets of tables that inference weighed and left, the likeliest first."""
    return [
        join
        for join in schema.relations.rejected
        if join.table != join.ref_table
        if any(
            a in near and b in far
            for a, b in [(join.table, join.ref_table), (join.ref_table, join.table)]
        )
    ]


def as_advice(join: Join) -> Advice:
    own, referred = (k[0] if len(k) == 1 else list(k) for k in (join.columns, join.ref_columns))
    return {"joins": [(join.table, own, join.ref_table, referred, join.kind)]}


def join_advice(
    chooser: SourceChooser, near: Collection[str], far: Collection[str]
) -> list[Advice]:
    """The best joins between these tables, and then between those that they are joined to."""
    if not far:
        return []
    graph, schema = chooser.graph, chooser.schema
    edges = [*graph.lookups, *(link for each in graph.entity_sets for link in each.links)]
    connected = Clusters(graph.set_of, ((join.table, join.ref_table) for join in edges))
    around = [{t for table in side for t in connected.members(table)} for side in (near, far)]
    by_values = PossibleJoins(chooser.catalog, chooser.statistics, near, far).best_first()
    weighed = unmade_joins(schema, near, far)
    farther = unmade_joins(schema, *around) if around[0].isdisjoint(around[1]) else []
    joins = dict.fromkeys([*weighed[:2], *by_values[:2], *farther[:1], *weighed, *by_values])
    return [as_advice(join) for join in joins if join not in graph.lookups][:_OFFERED]


def unreached_column(
    chooser: SourceChooser, holders: Sequence[Match], grain: Sequence[str]
) -> JoinError:
    graph = chooser.graph
    for match in holders:
        if match.role is not None:
            return _no_such_role(chooser, match, grain)
        children = [
            child
            for child in dict.fromkeys([match.table, *graph.set_of])
            for reached in [graph.paths(child, siblings=True)]
            if match.table in reached and not reached.keys().isdisjoint(grain)
        ]
        if children:
            return _fan_out(chooser, match, children, grain)
    return _no_join_path(chooser, holders, grain)


def unreached_aggregate(
    chooser: SourceChooser, aggregate: Aggregate, holders: Sequence[Match], grain: Sequence[str]
) -> JoinError:
    graph, name = chooser.graph, aggregate.attribute
    reached = {table for each in grain for table in graph.reached(graph.set_of[each])}
    children = {
        t for t in graph.set_of if not graph.paths(t, siblings=True).keys().isdisjoint(grain)
    }
    children -= set(grain)
    joined = reached.union(*(graph.paths(child, siblings=True) for child in children))
    by_field = [[m for m in holders if m.attribute == field] for field in aggregate.fields]
    for matches in by_field:
        if joined.isdisjoint(match.table for match in matches):
            return _no_join_path(chooser, matches, grain)
    tables = list(dict.fromkeys(match.table for match in holders if match.table not in grain))
    if aggregate.via:
        ways = [
            p for t in tables or children for each in grain for p in graph.paths(t).get(each, ())
        ]
        ways += [(join,) for table in grain for join in graph.outgoing(table)]
        return stop(
            f"The aggregate for {name!r} has via={aggregate.via!r}, which leads from none of its "
            f"rows to {listing(grain)}.",
            [*_other_vias(chooser, name, ways), *join_advice(chooser, grain, tables)],
        )
    if len(children.intersection(tables)) > 1:
        return stop(
            f"The aggregate for {name!r} reads {listing(tables)}, but no one table's rows have a "
            "value of each column. Aggregate each table on its own, or join them.",
            join_advice(chooser, tables[:1], tables[1:]),
        )
    coarser = [j.ref_table for t in grain for j in graph.outgoing(t) if j.ref_table not in grain]
    others = tables if aggregate.fields else [t for t in graph.set_of if t not in reached]
    return stop(
        f"{name!r} is an aggregate, but no table with its columns has many rows for each row of "
        f"{listing(grain)}.",
        [*join_advice(chooser, grain, others), *({"grain": table} for table in coarser)],
        "Otherwise drop the aggregate." if others or coarser else "Drop the aggregate.",
    )


def _other_vias(
    chooser: SourceChooser, name: str, paths: Sequence[Sequence[Join]]
) -> Iterator[Advice]:
    for keys in dict.fromkeys(key for path in paths for key in route(tuple(path))[:1]):
        yield {"target": {name: replace(chooser.target[name], via=keys[0])}}


def _no_such_role(chooser: SourceChooser, match: Match, grain: Sequence[str]) -> JoinError:
    name = chooser.user_of(match.attribute)
    paths = [p for table in grain for p in chooser.graph.paths(table).get(match.table, ())]
    possible = PossibleJoins(chooser.catalog, chooser.statistics, grain, [match.table]).best_first()
    on_role = [join for join in possible if match.role in join.columns][:_OFFERED]
    return stop(
        f"No lookup from {grain[0]!r} follows a column {match.role!r} to {match.table!r}, which "
        f"{name!r} needs.",
        [*map(as_advice, on_role), *_other_vias(chooser, name, paths)],
        "" if on_role or paths else "Check via=, or give the join with joins=.",
    )


def _fan_out(
    chooser: SourceChooser, match: Match, children: Sequence[str], grain: Sequence[str]
) -> JoinError:
    name, child = chooser.user_of(match.attribute), children[0]
    parent = next(t for t in grain if t in chooser.graph.paths(child, siblings=True))
    attribute = chooser.target[name]
    is_column = name == match.attribute
    is_number = is_column and chooser.statistics[match.table][match.column].column.is_number
    column = attribute.expression or exp.column(match.column).sql(syntax.DIALECT)
    aggregated = replace(attribute, expression=f"{'avg' if is_number else 'max'}({column})")
    has_aggregate = any(a.attribute == name for a in chooser.schema.formulas.aggregates.values())
    through = "" if child == match.table else f" through {child!r}"
    return stop(
        f"{name!r} comes from {match.table!r}, which{through} has many rows for each row of "
        f"{parent!r}, so joining it would repeat those rows (a fan-out). Aggregate it, or ask for "
        "one output row per row of that table.",
        [
            *([] if has_aggregate else [{"target": {name: aggregated}}]),
            *({"grain": table} for table in children[: 1 if child == match.table else _OFFERED]),
            *(join_advice(chooser, [parent], [match.table])[:2] if through else ()),
        ],
    )


def _no_join_path(
    chooser: SourceChooser, holders: Sequence[Match], grain: Sequence[str]
) -> JoinError:
    name, tables = (
        chooser.user_of(holders[0].attribute),
        list(dict.fromkeys(m.table for m in holders)),
    )
    cause = (
        f"{name!r} is in {listing(tables)}, but there is no join path from {listing(grain)} to it."
    )
    advice = join_advice(chooser, grain, tables)
    possible = PossibleJoins(chooser.catalog, chooser.statistics, grain, tables)
    if empty := [t for t in (*grain, *tables) if not chooser.catalog.tables[t].rows]:
        cause += f" {empty[0]!r} has no rows."
    elif pair := possible.repeated_key():
        key, ref = pair
        column = chooser.statistics[ref.table][ref.columns[0]]
        cause += (
            f" {ref} has the values of {key}, but {column.repeats:,} of its {column.filled:,} rows "
            "repeat one, so a join on it would multiply rows. Remove the repeats, or keep a row "
            "for each version."
        )
        versions = (key.table, key.columns[0], ref.table, ref.columns[0], "same")
        advice.append({"joins": [versions], "conflicts": "keep"})
    if not advice:
        return stop(
            f"{cause} No column of either has the values of a unique column of the other. "
            f"Add a table that links them, give a join with joins=, or drop {name!r}.",
            [],
        )
    return stop(cause, advice, f"Otherwise drop {name!r} from the target.")
