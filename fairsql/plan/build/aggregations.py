"""Find the one-to-many tables that an aggregate runs over, and their way to the entities."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from fairsql.core.text import listing
from fairsql.discovery.paths.join_graph import follows, route
from fairsql.discovery.profile_index import SAME_SHAPE
from fairsql.discovery.relations import EntitySet, Path, turned
from fairsql.discovery.target.formulas import Aggregate
from fairsql.errors import JoinError
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.describe import describe_path
from fairsql.plan.model import AggregateInput, Aggregation, ColumnSource


def plan_aggregations(
    chooser: SourceChooser,
    entities: EntitySet,
    aggregates: Mapping[str, Aggregate],
    describing: Collection[str],
) -> list[Aggregation]:
    """One aggregation for each set of tables that some aggregates run over.

    `describing` are the entities' tables that give them plain attributes.
    """
    if not aggregates:
        return []
    children = _children(chooser, entities)
    # A table with at most one row for each entity was merged, but may be aggregated all the same.
    merged: dict[str, list[Path]] = {
        join.table: [(join,)]
        for link in entities.links
        for join in (link, turned(link))
        if join.table not in describing and join.ref_table in describing
    }
    # Aggregates over the same rows share one pass, which reads the columns of them all.
    grouped: dict[tuple[tuple[str, Path], ...], Aggregation] = {}
    for name, aggregate in aggregates.items():
        own = {t: paths for t, paths in children.items() if aggregate.via or t not in entities.keys}
        inputs = _inputs(chooser, entities, own, aggregate)
        if not inputs and aggregate.fields:
            inputs = _inputs(chooser, entities, merged, aggregate)
        if rows := tuple((child.table, child.path) for child in inputs):
            earlier = grouped.get(rows, Aggregation(tuple(inputs), ()))
            combined = tuple(map(_combined, earlier.inputs, inputs))
            grouped[rows] = Aggregation(combined, (*earlier.aggregates, (name, aggregate.call)))
    return list(grouped.values())


def _children(chooser: SourceChooser, entities: EntitySet) -> dict[str, list[Path]]:
    children = {}
    for table in chooser.catalog.tables:
        reach = chooser.graph.paths(table, siblings=table not in entities.keys)
        paths = [path for parent in entities.keys for path in reach.get(parent, ())]
        if paths := [path for path in paths if path and path[-1].kind == "lookup"]:
            children[table] = sorted(paths, key=len)
    return children


def _inputs(
    chooser: SourceChooser,
    entities: EntitySet,
    children: Mapping[str, list[Path]],
    aggregate: Aggregate,
) -> list[AggregateInput]:
    by_distance = defaultdict(list)
    routes = {}
    for table, paths in children.items():
        routes[table] = [p for p in paths if aggregate.via is None or follows(p, aggregate.via)]
        sources = _sources(chooser, entities, table, aggregate.fields)
        if routes[table] and (sources or not aggregate.fields):
            path, lookups = routes[table][0], tuple(len(source.path) for source in sources)
            child = AggregateInput(table, path, entities.keys[path[-1].ref_table], sources)
            by_distance[-len(sources), lookups, len(path)].append(child)
    if not by_distance:
        return []
    nearest = by_distance[min(by_distance)]
    _check_alike(chooser, [child.table for child in nearest], aggregate)
    _check_complete(chooser, entities, nearest, aggregate)
    for child in nearest:
        _check_one_route(routes[child.table], aggregate)
    return nearest


def _sources(
    chooser: SourceChooser, entities: EntitySet, table: str, fields: Sequence[str]
) -> tuple[ColumnSource, ...]:
    """The nearest column for each field, short of the entities, which bring their own."""
    found: dict[str, list[ColumnSource]] = {name: [] for name in fields}
    for other, paths in chooser.graph.paths(table, siblings=table not in entities.keys).items():
        if paths and not any(join.ref_table in entities.keys for join in paths[0]):
            for match in chooser.by_table.get(other, ()):
                if match.attribute in found:
                    found[match.attribute].append(ColumnSource(table, paths[0], match))
    ranked = [chooser.ranked(sources) for sources in found.values() if sources]
    return tuple(s for each in ranked for s in each if route(s.path) == route(each[0].path))


def _check_alike(chooser: SourceChooser, tables: list[str], aggregate: Aggregate) -> None:
    """Several tables are unioned only where they are one table cut into files."""
    shapes = {frozenset(map(str.lower, chooser.statistics[table])) for table in tables}
    sets = {chooser.graph.set_of[table] for table in tables}
    widest = max(shapes, key=len)
    alike = all(shape <= widest and len(shape) >= SAME_SHAPE * len(widest) for shape in shapes)
    if not alike or len(sets) < len(tables):
        column = next(iter(aggregate.fields or chooser.statistics[tables[0]]))
        raise JoinError(
            f"The aggregate for {aggregate.attribute!r} could run over {listing(tables)}. Name "
            f"the table of a column in it, as in {tables[0]}.{column.removesuffix(' (source)')}."
        )


def _check_complete(
    chooser: SourceChooser, entities: EntitySet, inputs: list[AggregateInput], aggregate: Aggregate
) -> None:
    """A column that neither the rows nor their entity has would be NULL in every row."""
    reached = chooser.graph.reached(entities)
    own = {match.attribute for table in reached for match in chooser.by_table.get(table, ())}
    for child in inputs:
        if lacking := set(aggregate.fields) - own - {s.attribute for s in child.column_sources}:
            raise JoinError(
                f"The aggregate for {aggregate.attribute!r} runs over {child.table!r}, whose "
                f"rows have no one value of {min(lacking)!r}. Aggregate each table on its own, as "
                "in 'sum(a) * sum(b)', or give the join that leads there with joins=."
            )


def _check_one_route(paths: list[Path], aggregate: Aggregate) -> None:
    first = paths[0]
    for other in paths[1:]:
        if len(other) == len(first) and route(other) != route(first):
            own = next((key for key in route(first) if key not in route(other)), route(first)[-1])
            raise JoinError(
                f"The aggregate for {aggregate.attribute!r} could follow {describe_path(first)}, "
                f"or {describe_path(other)}. Say which, as in "
                f"Attribute(..., via={own[0]!r})."
            )


def _combined(one: AggregateInput, other: AggregateInput) -> AggregateInput:
    sources = dict.fromkeys((*one.column_sources, *other.column_sources))
    return replace(one, column_sources=tuple(sources))
