"""Find the one-to-many tables that an aggregate runs over, and their way to the entities."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.text import in_words, listing
from fairsql.discovery.paths.join_graph import passes, route
from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.paths.routes import (
    Reading,
    agreeing,
    is_detour,
    names_key,
    says_role,
    telling_keys,
    words_named,
)
from fairsql.discovery.relations import EntitySet, Path, turned
from fairsql.discovery.target.formulas import Aggregate
from fairsql.errors import JoinError
from fairsql.options.advice import stop
from fairsql.plan.build.aggregates.aggregated_tables import AggregatedTables
from fairsql.plan.build.aggregates.every_part import through_every_part
from fairsql.plan.build.aggregates.linked_rows import through_links
from fairsql.plan.build.aggregates.shared_parents import through_parents
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.missed_joins import join_advice, may_join_directly, unmade_joins
from fairsql.plan.describe import alternatives, describe_path
from fairsql.plan.model import AggregateInput, Aggregation, ColumnSource
from fairsql.sql import syntax

# A row that counts twice changes none of these.
_REPEAT_PROOF = (exp.Min, exp.Max, exp.LogicalAnd, exp.LogicalOr)


def plan_aggregations(
    chooser: SourceChooser,
    entities: EntitySet,
    aggregates: Mapping[str, Aggregate],
    describing: Collection[str],
) -> list[Aggregation]:
    """One aggregation for each set of tables that some aggregates run over.

    `describing` are the entities' tables that give them plain attributes.
    """
    children = _children(chooser, entities, describing) if aggregates else {}
    planned: list[Aggregation] = []
    for name, aggregate in aggregates.items():
        tables = AggregatedTables(chooser, entities, aggregate)
        made = (
            _over_children(tables, children)
            or through_links(tables, describing)
            or through_parents(tables, describing)
        )
        if made is None:
            continue
        _check_via_is_used(tables, made, describing)
        for child in made.inputs:
            _check_own_rows(tables, child, children)
        made = replace(made, aggregates=((name, aggregate.call),))
        # Aggregates over the same rows share one pass, which reads the columns of them all.
        for at, earlier in enumerate(planned):
            if _can_share(earlier, made):
                inputs = tuple(map(_combined, earlier.inputs, made.inputs))
                aggregated = (*earlier.aggregates, *made.aggregates)
                planned[at] = replace(earlier, inputs=inputs, aggregates=aggregated)
                break
        else:
            planned.append(made)
    return planned


def _children(
    chooser: SourceChooser, entities: EntitySet, describing: Collection[str]
) -> dict[str, list[Path]]:
    children: dict[str, list[Path]] = {}
    # A table with at most one row for each entity was merged, but may be aggregated all the same.
    for join in (each for link in entities.links for each in (link, turned(link))):
        if join.table not in describing and join.ref_table in describing:
            children[join.table] = [(join,)]
    for table in chooser.catalog.tables:
        reach = chooser.graph.paths(table, siblings=table not in entities.keys)
        paths = [path for parent in entities.keys for path in reach.get(parent, ())]
        if paths := [path for path in paths if path and path[-1].kind == "lookup"]:
            children[table] = sorted([*children.get(table, ()), *paths], key=len)
    return children


def _over_children(
    tables: AggregatedTables, children: Mapping[str, list[Path]]
) -> Aggregation | None:
    entities, routes = tables.entities, {}
    for table, paths in children.items():
        paths = [path for path in paths if not tables.keys_left(table, [path])]
        if table in entities.keys and not tables.via_keys:
            paths = _of_own_table(tables, table, paths)
        if paths:
            routes[table] = paths
    nearest = tables.nearest(routes)
    if not nearest or tables.lacking(nearest[0]):
        return None
    nearest = tables.pooled(nearest)
    inputs: list[AggregateInput] = []
    for table in nearest:
        path = _one_route(tables, table, routes[table])
        if not route(path) and table not in tables.via_tables:
            _check_own_row_is_meant(tables, table, children[table])
        key = entities.keys[path[-1].ref_table]
        child = AggregateInput(table, path, key, tables.sources(table, [path]))
        inputs += through_every_part(tables, child, routes[table])
    return Aggregation(tuple(inputs), ())


def _of_own_table(tables: AggregatedTables, table: str, paths: Sequence[Path]) -> list[Path]:
    """The entities' rows count for each other only if the attribute is named for their role.

    A merged table's row counts for its own entity only where the aggregate reads that table.
    """
    name = tables.aggregate.attribute
    if not tables.aggregate.fields and table not in tables.via_tables:
        return []
    named = [
        path
        for path in paths
        if len(route(path)) == 1 and says_role(name, path[-1])
        if not _counts_own_key(tables, Reading(table, path, ()))
    ]
    return named or [path for path in paths if not route(path)]


def _check_own_row_is_meant(tables: AggregatedTables, table: str, paths: Sequence[Path]) -> None:
    """`count(manager_id)` in a table with one row for each person need not be 1 for everyone."""
    name = tables.aggregate.attribute
    keys = sorted({path[0].columns[0] for path in paths if len(path) == len(route(path)) == 1})
    if keys:
        raise stop(
            f"The aggregate for {name!r} could run over an entity's own row of {table!r}, or over "
            f"those that name it in {listing(keys)}.",
            (tables.chooser.with_via(name, via) for via in [*keys, table]),
        )


def _one_route(tables: AggregatedTables, table: str, paths: Sequence[Path]) -> Path:
    chooser, name, keys = tables.chooser, tables.aggregate.attribute, tables.entities.keys
    for key in tables.via_keys:
        if following := [path for path in paths if passes(path, key)]:
            paths = [path for path in following if len(route(path)) == len(route(following[0]))]
    firsts = (each[0] for each in grouped(paths, route).values())
    readings = [Reading(table, path, keys[path[-1].ref_table]) for path in firsts]
    said, counted = name, [each for each in readings if _counts_own_key(tables, each)]
    if 0 < len(counted) < len(readings):
        # `followers` may be named for what it counts, and not for the key that leads to the entity.
        said = ""
        if tables.aggregate.call.find(exp.Distinct):
            readings = [each for each in readings if each not in counted]
    most = max(words_named(said, each) for each in readings)
    readings = [each for each in readings if words_named(said, each) == most]
    tied = [
        each
        for each in readings
        if not any(names_key(said, other, each) or is_detour(each, other) for other in readings)
    ]
    if len(tied) == 1:
        return tied[0].path
    if all(each.columns for each in tied) and (agreed := agreeing(chooser.catalog.engine, tied)):
        return agreed.path
    ways = [each.path for each in tied]
    chooser.check_role(name, ways)
    raise stop(
        f"The aggregate for {name!r} could follow {alternatives(map(describe_path, ways))}",
        (chooser.with_via(name, telling_keys(own, set(ways) - {own})) for own in ways),
    )


def _counts_own_key(tables: AggregatedTables, reading: Reading) -> bool:
    """Whether the aggregate counts the column by which these rows refer to the entity."""
    count = tables.aggregate.call.find(exp.Count)
    fields = {node.name for node in count.find_all(exp.Column)} if count else set()
    sources = (s for field in fields for s in tables.candidates(reading.table).get(field, ()))
    columns = {source.match.column for source in sources if not source.path}
    return len(reading.path) == 1 and columns == set(reading.path[0].columns)


def _check_via_is_used(
    tables: AggregatedTables, made: Aggregation, describing: Collection[str]
) -> None:
    """`via="customers"` does not give a rental's own payments, as if it had not been written."""
    chooser, name = tables.chooser, tables.aggregate.attribute
    paths = [p for c in made.inputs for p in (c.joins, *(s.path for s in c.column_sources))]
    used = {*(c.table for c in made.inputs), *(join.ref_table for path in paths for join in path)}
    if not tables.via_tables or not used.isdisjoint(tables.via_tables):
        return
    table = made.inputs[0].table
    ways = chooser.graph.paths(table, siblings=True)
    shared = chooser.graph.reached(tables.entities) & tables.via_tables
    keys = [key[0] for t in sorted(shared) for way in ways.get(t, ()) for key in route(way)[-1:]]
    raise stop(
        f"The aggregate for {name!r} has via={tables.aggregate.via!r}, but the rows of {table!r} "
        f"lead to {listing(sorted(describing))} without that table.",
        ({"target": {name: replace(chooser.target[name], via=key)}} for key in [*keys, None]),
    )


def _check_own_rows(
    tables: AggregatedTables, child: AggregateInput, children: Collection[str]
) -> None:
    """`sum(staff.salary)` adds up the staff's rows, and not a salary for each of their lessons."""
    chooser, aggregate = tables.chooser, tables.aggregate
    call = aggregate.call.this if isinstance(aggregate.call, exp.Filter) else aggregate.call
    read = {node.name for node in call.find_all(exp.Column)}
    values = [source for source in child.column_sources if source.attribute in read]
    if not values or not all(route(source.path) for source in values):
        return
    source, holder = values[0], values[0].match.table
    if child.table in tables.via_tables or any(passes(source.path, k) for k in tables.via_keys):
        return
    has_own_rows = holder in children or any(join.table == holder for join in child.joins)
    is_named, is_far = source.match.given, len(route(child.path)) != 1
    if not has_own_rows:
        if not all(route(each.path) for each in child.column_sources):
            return
        # Its own join to the entities may be the one that is meant, and have been missed.
        ends = [holder], tables.entities.keys
        missed = unmade_joins(chooser.schema, *ends)
        if (
            missed
            or child.to_parents
            or (is_named and (is_far or may_join_directly(chooser, *ends)))
        ):
            raise _through_another_table(tables, child, source)
    repeat_proof = isinstance(call, _REPEAT_PROOF) or call.find(exp.Distinct)
    if (
        (has_own_rows or is_named or is_far)
        and not repeat_proof
        and _repeats(chooser, child, source)
    ):
        raise _through_another_table(tables, child, source)


def _repeats(chooser: SourceChooser, child: AggregateInput, source: ColumnSource) -> bool:
    """Whether an entity reaches one row of the source's table through several of the child's."""
    joined, paths = Joined(child.table), [*(child.to_parents or [child.path]), source.path]
    keys = [key for path in paths for key in joined.foreign_key(path)]
    query = joined.select([syntax.literal(1)]).where(*(syntax.not_null(k.copy()) for k in keys))
    repeated = query.group_by(*keys).having(syntax.count_rows() > 1)
    return bool(chooser.catalog.engine.fetch(repeated.limit(1)))


def _through_another_table(
    tables: AggregatedTables, child: AggregateInput, source: ColumnSource
) -> JoinError:
    chooser, name, holder = tables.chooser, tables.aggregate.attribute, source.match.table
    entities, paths = tables.entities, chooser.graph.paths(holder, siblings=True)
    is_joined = holder in chooser.graph.reached(entities) or paths.keys() & entities.keys.keys()
    ends = in_words(map(repr, dict.fromkeys([holder, child.joins[-1].ref_table])))
    return stop(
        f"The aggregate for {name!r} reads {holder!r}, but would run over the rows of "
        f"{child.table!r}, which lead to {ends}. Say if a value is to count once "
        f"for each of those rows.",
        [
            chooser.with_via(name, route(source.path)[0][0]),
            *([] if is_joined else join_advice(chooser, entities.keys, [holder])),
        ],
    )


def _can_share(one: Aggregation, other: Aggregation) -> bool:
    """The same rows, in which no field has two meanings."""

    def rows(made: Aggregation) -> Iterable[object]:
        return [made.to_parents, *((c.table, c.path, c.to_parents) for c in made.inputs)]

    def meanings(made: Aggregation) -> dict[str, list[ColumnSource]]:
        return grouped((s for c in made.inputs for s in c.column_sources), lambda s: s.attribute)

    own, theirs = meanings(one), meanings(other)
    return rows(one) == rows(other) and all(own[f] == theirs[f] for f in own.keys() & theirs.keys())


def _combined(one: AggregateInput, other: AggregateInput) -> AggregateInput:
    sources = dict.fromkeys((*one.column_sources, *other.column_sources))
    return replace(one, column_sources=tuple(sources))
