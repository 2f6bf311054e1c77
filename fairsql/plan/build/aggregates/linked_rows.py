"""Aggregates over rows that a linking table ties to the entity, as a client's payments are."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from fairsql.core.clusters import grouped
from fairsql.core.text import in_words, listing
from fairsql.discovery.paths.join_graph import route
from fairsql.discovery.paths.links import IntoLinks, before_link, link_of, linked_paths
from fairsql.discovery.paths.routes import telling_keys
from fairsql.discovery.relations import Path
from fairsql.errors import Advice, JoinError
from fairsql.options.advice import stop
from fairsql.plan.build.aggregates.aggregated_tables import AggregatedTables
from fairsql.plan.build.aggregates.every_part import through_every_part
from fairsql.plan.build.aggregates.shared_parents import ways_to_parents
from fairsql.plan.build.missed_joins import join_advice, may_join_directly
from fairsql.plan.build.pooling import have_one_shape
from fairsql.plan.model import AggregateInput, Aggregation
from fairsql.profiling.keys import KeyCounts


def through_links(tables: AggregatedTables, describing: Collection[str]) -> Aggregation | None:
    """None where no linking table ties the rows to the entities, or a shared parent is nearer."""
    chooser, keys = tables.chooser, tables.entities.keys
    if not tables.aggregate.fields and not tables.via_tables:
        return None
    shared = ways_to_parents(tables, describing)
    found = {}
    for table in chooser.catalog.tables.keys() - keys.keys():
        paths = list(linked_paths(chooser.graph, table, keys))
        if paths and not tables.lacking(table) and _holds_a_field(tables, table):
            paths = [path for path in paths if not tables.keys_left(table, [path])]
            if named := [path for path in paths if link_of(path).ref_table in tables.via_tables]:
                found[table] = named
            elif not (tables.via_keys and table in shared):
                found[table] = _short_of(paths, shared.get(table, ()))
    routes = {table: found[table] for table in sorted(found) if found[table]}
    nearest = tables.nearest({t: paths for t, paths in shared.items() if t not in routes} | routes)
    if not nearest or not routes.keys() >= set(nearest):
        return None
    nearest = tables.pooled(nearest)
    inputs: list[AggregateInput] = []
    for table in nearest:
        by_link = grouped(routes[table], lambda path: link_of(path).ref_table)
        are_all_named = tables.via_tables.issuperset(by_link)
        for paths in by_link.values() if are_all_named else [routes[table]]:
            inputs += _inputs(tables, _one_link(tables, table, paths, shared.get(table, ())), paths)
    return Aggregation(tuple(inputs), ())


def _inputs(
    tables: AggregatedTables, path: Path, paths: Sequence[Path]
) -> Iterator[AggregateInput]:
    table, link, key = path[0].table, link_of(path), tables.entities.keys[path[-1].ref_table]
    ways = (
        tuple(replace(j, onward=link.onward) if isinstance(j, IntoLinks) else j for j in way)
        for way in paths
        if link_of(way).ref_table == link.ref_table
    )
    child = AggregateInput(table, path, key, tables.sources(table, [path]))
    return through_every_part(tables, child, ways)


def _holds_a_field(tables: AggregatedTables, table: str) -> bool:
    sources = (source for each in tables.candidates(table).values() for source in each)
    return table in tables.via_tables or any(not route(source.path) for source in sources)


def _short_of(paths: Sequence[Path], to_parents: Sequence[Path]) -> list[Path]:
    """A link to a parent that the entity has itself, or to one beyond it, adds nothing."""
    ways = list(map(route, to_parents))
    return [
        path
        for path in paths
        if not any(route(before_link(path))[: len(way)] == way for way in ways)
        and not any(link_of(path).table == way[-1].ref_table for way in to_parents)
    ]


def _one_link(
    tables: AggregatedTables, table: str, paths: Sequence[Path], to_parents: Sequence[Path]
) -> Path:
    # A client's accounts are nearer than the banks that those are with, and than their own bank.
    def is_beyond(way: Path, path: Path) -> bool:
        start = route(before_link(path))
        return len(route(way)) > len(start) and route(way)[: len(start)] == start

    firsts = [
        each[0] for each in grouped(paths, lambda p: (route(p), link_of(p).ref_table)).values()
    ]
    lowest = [path for path in firsts if not any(is_beyond(before_link(path), p) for p in firsts)]
    chooser, keys, link = tables.chooser, tables.entities.keys, link_of(lowest[0])
    is_asked = link.ref_table in tables.via_tables or bool(tables.via_keys)
    rivals = [way for way in to_parents if not is_beyond(way, lowest[0]) and not is_asked]
    if len(lowest) > 1 or rivals or (not is_asked and may_join_directly(chooser, [table], keys)):
        raise _which_rows(tables, table, lowest, to_parents)
    path = lowest[0]
    if link.ref_table in tables.via_tables:
        return tuple(replace(link, onward=()) if join is link else join for join in path)
    is_direct = path[-2] is link
    if not is_direct or KeyCounts(chooser.catalog, chooser.statistics).repeats(link.pair):
        name = tables.aggregate.attribute
        raise stop(
            f"The aggregate for {name!r} reads {table!r}, whose rows lead to "
            f"{path[-1].ref_table!r} through {link.table!r} and {link.ref_table!r}, where one can "
            "reach an entity several times. Say if it is to count once for each linking row.",
            [
                chooser.with_via(name, link.ref_table),
                *_missed(tables, table),
                *_shared(tables, to_parents),
            ],
        )
    return path


def _missed(tables: AggregatedTables, table: str) -> list[Advice]:
    return join_advice(tables.chooser, tables.entities.keys, [table])


def _shared(tables: AggregatedTables, to_parents: Sequence[Path]) -> list[Advice]:
    name = tables.aggregate.attribute
    return [tables.chooser.with_via(name, way[-1].columns[0]) for way in to_parents]


def _which_rows(
    tables: AggregatedTables, table: str, paths: Sequence[Path], to_parents: Sequence[Path]
) -> JoinError:
    name, vias = tables.aggregate.attribute, []
    for link, ways in grouped(paths, lambda path: link_of(path).ref_table).items():
        for way in ways:
            others = [other for other in ways if other is not way]
            vias.append(f"{link}+{telling_keys(way, others)}" if others else link)
    names = list(dict.fromkeys(link_of(path).ref_table for path in paths))
    if len(names) == len(vias) > 1 and have_one_shape(tables.chooser.statistics, names):
        vias.append("+".join(names))
    links = listing(names)
    parents = in_words(dict.fromkeys(repr(way[-1].ref_table) for way in to_parents))
    return stop(
        f"The aggregate for {name!r} reads {table!r}, whose rows are linked to those of "
        f"{paths[0][-1].ref_table!r} by {links}{parents and f', and meet them in {parents}'}. "
        "Say which rows belong to an entity.",
        [
            *(tables.chooser.with_via(name, via) for via in vias),
            *_missed(tables, table),
            *_shared(tables, to_parents),
        ],
    )
