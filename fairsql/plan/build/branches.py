"""Build the branches for a set of entities."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.discovery.matching import Match
from fairsql.discovery.relations import EntitySet, Join
from fairsql.discovery.target.formulas import Formulas
from fairsql.plan.build.aggregates.aggregations import plan_aggregations
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.model import Aggregation, Branch, ColumnSource, EntityTable
from fairsql.profiling.keys import AS_IS


def entity_branches(
    chooser: SourceChooser,
    entities: EntitySet,
    formulas: Formulas,
    *,
    grain: Collection[str] = (),
    unreferenced: Sequence[Join] = (),
) -> list[Branch]:
    """One branch for the entities, and one for each table's rows that lack the key."""
    entities = _keyed(chooser, entities) if formulas.aggregates else entities
    sources = chooser.choose(entities, set(formulas.plain), grain)
    describing = _contributing(entities, sources, grain)
    aggregations = plan_aggregations(chooser, entities, formulas.aggregates, describing)
    if read := _own_fields_read(aggregations):
        sources = chooser.choose(entities, {*formulas.plain, *read}, grain)
    tables = _contributing(entities, sources, grain)
    named = {name for name, reference in formulas.references.items() if reference.table}
    by_table = grouped(
        _with_every_key(entities, sources, tables, named), lambda source: source.table
    )
    listed = [chooser.catalog.tables[name] for name in tables]
    members = [
        EntityTable(
            table.name,
            tuple(map(table.column, key := entities.keys[table.name])),
            tuple(by_table[table.name]),
            table.column_names,
            adds_rows=not grain or table.name in grain,
            some_lack_key=any(chooser.statistics[table.name][column].nulls for column in key),
            repeats=table.name in entities.repeating,
        )
        for table in sorted(listed, key=lambda table: (table.listed, -table.rows, table.name))
    ]
    shared = tuple(aggregation for aggregation in aggregations if aggregation.to_parents)
    if len(members) == 1 and len(shared) == len(aggregations) and not members[0].repeats:
        # With nothing to merge, a key that some rows lack is of no use.
        member = members[0]
        lone = replace(member, key=(), some_lack_key=False) if member.some_lack_key else member
        return [Branch((lone,), AS_IS * len(lone.key), (), shared, tuple(unreferenced))]
    links = tuple(link for link in entities.links if {link.table, link.ref_table} <= tables)
    keyless = [
        replace(m, key=(), some_lack_key=False, repeats=False, lacking=entities.keys[m.table])
        for m in members
        if m.some_lack_key and m.adds_rows
    ]
    forms = entities.forms or AS_IS * len(members[0].key)
    return [
        Branch(tuple(members), forms, links, tuple(aggregations), tuple(unreferenced)),
        *(Branch((member,), aggregations=_reaching(shared, member)) for member in keyless),
    ]


def _keyed(chooser: SourceChooser, entities: EntitySet) -> EntitySet:
    """A table with no identifier is aggregated by the fullest column that others refer to."""
    joins = [join for join in chooser.graph.lookups if entities.keys.get(join.ref_table) == ()]
    if not joins:
        return entities
    columns = chooser.statistics[table := joins[0].ref_table]
    join = min(joins, key=lambda join: sum(columns[name].nulls for name in join.ref_columns))
    return EntitySet({table: join.ref_columns}, repeating=frozenset([table] * join.ref_copies))


def _reaching(shared: Sequence[Aggregation], member: EntityTable) -> tuple[Aggregation, ...]:
    """A row that lacks its own key still has its parents."""
    return tuple(a for a in shared if any(p[0][0].table == member.table for p in a.to_parents))


def _own_fields_read(aggregations: Sequence[Aggregation]) -> set[str]:
    return {
        column.name
        for aggregation in aggregations
        for _, call in aggregation.aggregates
        for column in call.find_all(exp.Column)
        if all(source.attribute != column.name for source in aggregation.inputs[0].column_sources)
    }


def _is_key(source: ColumnSource, entities: EntitySet) -> bool:
    return not source.path and source.match.column in entities.keys[source.table]


def _contributing(
    entities: EntitySet, sources: Sequence[ColumnSource], grain: Collection[str]
) -> set[str]:
    """A table that would add nothing but its key is not asked for, and neither are its rows."""
    tables = {s.table for s in sources if s.match.given or not _is_key(s, entities)}
    return (tables | entities.keys.keys() & set(grain)) or set(entities.keys)


def _with_every_key(
    entities: EntitySet,
    sources: Sequence[ColumnSource],
    tables: Collection[str],
    named: Collection[str],
) -> list[ColumnSource]:
    """Where an attribute is the key, every table has it, unless it is `named` as one table's."""
    kept = [source for source in sources if source.table in tables]
    filled = {(source.table, source.attribute) for source in kept}
    positions: Mapping[str, int] = {
        source.attribute: entities.keys[source.table].index(source.match.column)
        for source in sources
        if _is_key(source, entities) and source.attribute not in named
    }
    for attribute, position in positions.items():
        for table, key in entities.keys.items():
            if table in tables and (table, attribute) not in filled:
                match = Match(table, key[position], attribute, 1.0, "the key that it is joined on")
                kept.append(ColumnSource(table, (), match))
    return [replace(source, rank=rank) for rank, source in enumerate(kept)]
