"""Find lookups whose foreign key is spread over a table and that table's own lookups."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.relations import IndirectJoin, Join
from fairsql.profiling.keys import AS_IS
from fairsql.sources.catalog import Catalog, Table
from fairsql.sql import syntax

# Every column of the key agrees in name, so most of the combinations need only exist.
_LEAST_OVERLAP = 0.5


def indirect_joins(catalog: Catalog, graph: JoinGraph, wanted: Collection[str]) -> list[Join]:
    """Those that lead to the entities of the `wanted` tables."""
    joins: list[Join] = []
    children = [table for table in catalog.tables.values() if graph.outgoing(table.name)]
    for entities in graph.entity_sets:
        if len(entities.forms) < 2 or entities.keys.keys().isdisjoint(wanted):
            continue
        for child in children:
            if not entities.keys.keys().isdisjoint(graph.paths(child.name)):
                continue
            measured = [
                _measured(catalog, join)
                for table, key in entities.keys.items()
                if table not in entities.repeating
                for join in _candidate(catalog, graph, child, catalog.tables[table], key)
            ]
            if sum(join.overlap for join in measured) >= _LEAST_OVERLAP:
                joins += [join for join in measured if join.overlap > 0]
    return joins


def _candidate(
    catalog: Catalog, graph: JoinGraph, child: Table, parent: Table, key: tuple[str, ...]
) -> Iterator[IndirectJoin]:
    lookups = [(join, catalog.tables[join.ref_table]) for join in graph.outgoing(child.name)]
    places = []
    for wanted in map(parent.column, key):
        found = [
            (key_join, column.name)
            for key_join, table in [(None, child), *lookups]
            for column in table.columns
            if (column.name.lower(), column.kind) == (wanted.name.lower(), wanted.kind)
        ]
        if not found or (len(found) > 1 and found[0][0] is not None):
            return
        places.append(found[0])
    key_joins, columns = zip(*places, strict=True)
    if None in key_joins and any(key_joins):
        forms = AS_IS * len(key)
        yield IndirectJoin(
            child.name, columns, parent.name, key, 0.0, "lookup", forms, key_joins=key_joins
        )


def _measured(catalog: Catalog, join: IndirectJoin) -> IndirectJoin:
    rows = Joined(join.table)
    found = syntax.fill("count($key)", key=rows.column((join,), join.ref_columns[0]))
    ((matched, total),) = catalog.engine.fetch(rows.select([found, syntax.count_rows()]))
    overlap = matched / total if total else 0.0
    parts = " and ".join(
        f"{column} from {key_join.ref_table}"
        for column, key_join in zip(join.columns, join.key_joins, strict=True)
        if key_join
    )
    evidence = f"same names as the key, with {parts}; {overlap:.0%} of the rows find their row"
    return replace(join, overlap=overlap, score=overlap, evidence=evidence)
