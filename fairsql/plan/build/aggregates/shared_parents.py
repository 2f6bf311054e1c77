"""Aggregates over rows that share a parent with the entity, as a household's people do."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.text import in_words, listing
from fairsql.discovery.paths.join_graph import passes, route
from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.paths.routes import telling_keys
from fairsql.discovery.relations import Path
from fairsql.errors import JoinError
from fairsql.options.advice import stop
from fairsql.plan.build.aggregates.aggregated_tables import AggregatedTables
from fairsql.plan.build.aggregates.every_part import to_parents_by_every_part, ways_like
from fairsql.plan.build.missed_joins import TOO_FEW_TO_TELL, join_advice, unmade_joins
from fairsql.plan.model import AggregateInput, Aggregation
from fairsql.sql import syntax

# Several parents are meant together where their keys tell this share of the entities apart, and
# this share of those combinations, or of the rows', is on the other side too.
_NEARLY_ALL = 0.9


class _Meeting(NamedTuple):
    """The ways to one parent, from an entity's table and from the rows to aggregate."""

    own: Path
    theirs: Path

    @property
    def parent(self) -> str:
        return self.own[-1].ref_table

    def follows(self, key: str) -> bool:
        return passes(self.own, key) or passes(self.theirs, key)

    def leads_on_from(self, other: "_Meeting") -> bool:
        ways = [(route(long), route(short)) for long, short in zip(self, other, strict=True)]
        return all(len(long) > len(short) and long[: len(short)] == short for long, short in ways)


def through_parents(tables: AggregatedTables, describing: Collection[str]) -> Aggregation | None:
    """None where no table with the aggregate's columns shares a parent with the entities."""
    members = [table for table in tables.entities.keys if table in describing]
    if not tables.aggregate.fields and not (tables.via_keys or tables.via_tables):
        return None
    found = _by_table(tables, members)
    if not tables.aggregate.fields and tables.via_tables.isdisjoint(found):
        found = {table: found[table] for table in members if table in found}
    nearest = tables.nearest({t: [each.theirs for each in found[t]] for t in found})
    if not nearest:
        return None
    nearest = tables.pooled(nearest)
    lead = max(nearest, key=lambda table: len({each.parent for each in found[table]}))
    first = _chosen(tables, lead, found[lead])
    chosen = {
        table: _chosen(tables, table, found[table])
        for table in nearest
        if not any(_is_of_other_parts(tables, table, each) for each in first)
    }
    if not all(
        len(each) == len(first) and all(map(_is_like, each, first)) for each in chosen.values()
    ):
        return None
    inputs = (
        AggregateInput(table, (), (), tables.sources(table, paths + ours), paths)
        for table, meetings in chosen.items()
        for ours, paths in [zip(*meetings, strict=True)]
    )
    ways = (tuple(_way_from(tables, member, each) for each in first) for member in members)
    chooser = tables.chooser
    own = (product(*(ways_like(chooser, p) for p in paths)) for paths in ways if all(paths))
    parts = (part for child in inputs for part in to_parents_by_every_part(chooser, child))
    return Aggregation(tuple(parts), (), tuple(paths for each in own for paths in each))


def _is_like(one: _Meeting, other: _Meeting) -> bool:
    """In one parent, or in two of its files whose key all write alike, so that none is read."""
    keys = {(path[-1].ref_columns, path[-1].forms) for path in (*one, *other)}
    return one.parent == other.parent or (route(one.own) == route(other.own) and len(keys) == 1)


def ways_to_parents(tables: AggregatedTables, describing: Collection[str]) -> dict[str, list[Path]]:
    """For each table with the aggregate's columns, its ways to the nearest shared parents."""
    found = _by_table(tables, [table for table in tables.entities.keys if table in describing])
    return {table: [each.theirs for each in _lowest(found[table])] for table in found}


def _by_table(tables: AggregatedTables, members: Sequence[str]) -> dict[str, list[_Meeting]]:
    found = {}
    for table in tables.chooser.catalog.tables:
        meetings = [] if tables.lacking(table) else list(_meetings(tables, members, table))
        if meetings and not tables.keys_left(table, [path for each in meetings for path in each]):
            found[table] = meetings
    return found


def _meetings(tables: AggregatedTables, members: Sequence[str], table: str) -> Iterator[_Meeting]:
    graph, keys = tables.chooser.graph, tables.entities.keys

    def upward(start: str) -> dict[str, list[Path]]:
        paths = (path for each in graph.paths(start, siblings=True).values() for path in each)
        ending = (path for path in paths if path and path[-1].kind == "lookup")
        # Another table's rows may lead there through the entities, as a household's visits do.
        leaving = (
            path
            for path in ending
            if start not in keys or not any(j.ref_table in keys for j in path if route((j,)))
        )
        return grouped(leaving, lambda path: path[-1].ref_table)

    seen, reached = set(), upward(table)
    for member in sorted(members, key=lambda member: member != table):
        for parent, paths in upward(member).items():
            for own in paths:
                for theirs in reached[parent] if parent != table else ():
                    routes = route(own), route(theirs)
                    if routes not in seen and (table not in keys or len(set(routes)) == 1):
                        seen.add(routes)
                        yield _Meeting(own, theirs)


def _is_of_other_parts(tables: AggregatedTables, table: str, meeting: _Meeting) -> bool:
    """Whether the same keys lead only to other files of the parent, as to another year's homes."""
    graph = tables.chooser.graph
    paths = graph.paths(table, siblings=True)
    ends = {end for end in paths if route(meeting.theirs) in map(route, paths[end])}
    return bool(ends) and ends.isdisjoint(graph.reached(tables.entities))


def _way_from(tables: AggregatedTables, member: str, meeting: _Meeting) -> Path:
    """Each part of a table that was cut into files has joins of its own."""
    paths = tables.chooser.graph.paths(member, siblings=True).get(meeting.parent, ())
    ending = [path for path in paths if path and path[-1].kind == "lookup"]
    same = [path for path in ending if route(path) == route(meeting.own)]
    return next(iter(same or (ending if len(ending) == 1 else ())), ())


def _lowest(meetings: Sequence[_Meeting]) -> list[_Meeting]:
    return [each for each in meetings if not any(map(each.leads_on_from, meetings))]


def _chosen(tables: AggregatedTables, table: str, meetings: list[_Meeting]) -> list[_Meeting]:
    keys = [key for key in tables.via_keys if any(each.follows(key) for each in meetings)]
    if keys:
        whole = _lowest([each for each in meetings if all(map(each.follows, keys))])
        apart = [_lowest([each for each in meetings if each.follows(key)]) for key in keys]
        groups = [whole] if whole else apart
        nearest = [
            grouped(group, lambda each: len(route(each.own + each.theirs))) for group in groups
        ]
        groups = [group[min(group)] for group in nearest]
        if unclear := next((group for group in groups if len(group) > 1), None):
            raise _which_parent(tables, table, unclear)
        return list(dict.fromkeys(group[0] for group in groups))
    lowest = _lowest(meetings)
    if len(lowest) > 1 and _are_meant_together(tables, table, lowest):
        return _direct(lowest)
    if len(lowest) > 1 or _could_mean_another_thing(tables, table):
        raise _which_parent(tables, table, lowest)
    return lowest


def _direct(meetings: Sequence[_Meeting]) -> list[_Meeting]:
    """Those with a parent that both tables refer to themselves, each in only one way."""
    near = (each for each in meetings if len(route(each.own + each.theirs)) == 2)
    return [each[0] for each in grouped(near, lambda each: each.parent).values() if len(each) == 1]


def _are_meant_together(tables: AggregatedTables, table: str, meetings: Sequence[_Meeting]) -> bool:
    """Whether an entity stands for a combination of parents, such as a driver in a race."""
    direct, catalog = _direct(meetings), tables.chooser.catalog
    starts = {each.own[0].table for each in direct}
    if len(direct) < 2 or len(starts) > 1 or table in tables.entities.keys:
        return False

    def combinations(paths: Sequence[Path]) -> exp.Select:
        joined = Joined(paths[0][0].table)
        keys = [
            joined.column(path, name)
            for path, each in zip(paths, direct, strict=True)
            for name in each.own[-1].ref_columns
        ]
        return joined.select(syntax.named(key, f"k{n}") for n, key in enumerate(keys)).distinct()

    own, theirs = (combinations(paths) for paths in zip(*direct, strict=True))
    both = exp.Intersect(this=own.copy(), expression=theirs.copy(), distinct=True)
    counts = [
        syntax.select([syntax.count_rows()], syntax.subquery(q, "keys"))
        for q in (own, theirs, both)
    ]
    entities, rows, shared = (catalog.engine.fetch(query)[0][0] for query in counts)
    identify = entities >= _NEARLY_ALL * catalog.tables[starts.pop()].rows
    return bool(identify and shared >= max(_NEARLY_ALL * min(entities, rows), TOO_FEW_TO_TELL))


def _could_mean_another_thing(tables: AggregatedTables, table: str) -> bool:
    """Whether the table's rows have, or may have, a nearer tie to the entities than a parent."""
    chooser, entities = tables.chooser, tables.entities
    if table not in entities.keys:
        is_parent = table in chooser.graph.reached(entities)
        return is_parent or bool(unmade_joins(chooser.schema, [table], entities.keys))
    rows = {name: chooser.catalog.tables[name].rows for name in entities.keys}
    is_merged = any(table in (link.table, link.ref_table) for link in entities.links)
    return bool(_own_links(tables, table)) or (is_merged and rows[table] < max(rows.values()))


def _own_links(tables: AggregatedTables, table: str) -> list[str]:
    """The columns by which the entities refer to each other."""
    keys, joins = tables.entities.keys, tables.chooser.graph.outgoing(table)
    return [join.columns[0] for join in joins if table in keys and join.ref_table in keys]


def _which_parent(tables: AggregatedTables, table: str, meetings: Sequence[_Meeting]) -> JoinError:
    chooser, name = tables.chooser, tables.aggregate.attribute
    joins = [each.own[::-1] + each.theirs for each in meetings]
    vias = {
        each: telling_keys(own, set(joins) - {own})
        for each, own in zip(meetings, joins, strict=True)
    }
    together = "+".join(vias[each] for each in _direct(meetings))
    choices = [*_own_links(tables, table), *vias.values(), *filter(None, [together])]
    keys = tables.entities.keys
    missed = unmade_joins(chooser.schema, [table], keys)
    parents = in_words(dict.fromkeys(repr(each.parent) for each in meetings))
    return stop(
        f"The aggregate for {name!r} reads {table!r}, whose rows meet those of "
        f"{listing(dict.fromkeys(each.own[0].table for each in meetings))} in {parents}. Say which "
        "rows belong to an entity.",
        [
            *map(giving, missed),
            *(chooser.with_via(name, via) for via in choices),
            *([] if table in keys else join_advice(chooser, keys, [table])[:2]),
        ],
    )
