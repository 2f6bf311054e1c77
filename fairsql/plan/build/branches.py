"""Build the branches for a set of entities."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.discovery.matching import Match
from fairsql.discovery.relations import EntitySet, Join, KeyForm
from fairsql.plan.build.aggregations import plan_rollups
from fairsql.plan.build.column_sources import SupplyChooser
from fairsql.plan.build.formulas import Formulas
from fairsql.plan.model import Branch, Piece, Rollup, Supply
from fairsql.sources.catalog import Table

_AS_IS: tuple[KeyForm, ...] = ("as is",)


def entity_branches(
    chooser: SupplyChooser,
    entities: EntitySet,
    formulas: Formulas,
    *,
    grain: Collection[str] = (),
    unreferenced: Sequence[Join] = (),
) -> list[Branch]:
    """One branch for the entities, and one for each table's rows that lack the key."""
    supplies = chooser.supplies(entities, set(formulas.plain))
    describing = _contributing(entities, supplies, grain)
    rollups = plan_rollups(chooser, entities, formulas.aggregates, describing)
    if read := _own_fields_read(rollups):
        supplies = chooser.supplies(entities, {*formulas.plain, *read})
    tables = _contributing(entities, supplies, grain)
    by_table = defaultdict(list)
    for supply in _with_every_key(entities, supplies, tables):
        by_table[supply.table].append(supply)
    pieces = [
        _piece(chooser, entities, table, by_table[table], adds_rows=not grain or table in grain)
        for table in sorted(tables, key=lambda name: _preference(chooser.catalog.tables[name]))
    ]
    if len(pieces) == 1 and not rollups and not pieces[0].repeats:
        # With nothing to merge, a key that some rows lack is of no use.
        piece = pieces[0]
        lone = replace(piece, key=(), some_lack_key=False) if piece.some_lack_key else piece
        return [Branch((lone,), _AS_IS * len(lone.key), unreferenced=tuple(unreferenced))]
    links = tuple(link for link in entities.links if {link.table, link.ref_table} <= tables)
    keyless = [
        replace(p, key=(), some_lack_key=False, repeats=False, lacking=entities.keys[p.table])
        for p in pieces
        if p.some_lack_key and p.adds_rows
    ]
    forms = entities.forms or _AS_IS * len(pieces[0].key)
    return [
        Branch(tuple(pieces), forms, links, tuple(rollups), tuple(unreferenced)),
        *(Branch((piece,)) for piece in keyless),
    ]


def _preference(table: Table) -> tuple[int, int, str]:
    return table.listed, -table.rows, table.name


def _own_fields_read(rollups: Sequence[Rollup]) -> set[str]:
    return {
        column.name
        for rollup in rollups
        for _, call in rollup.aggregates
        for column in call.find_all(exp.Column)
        if all(supply.attribute != column.name for supply in rollup.feeds[0].supplies)
    }


def _is_key(supply: Supply, entities: EntitySet) -> bool:
    return not supply.path and supply.match.column in entities.keys[supply.table]


def _contributing(
    entities: EntitySet, supplies: Sequence[Supply], grain: Collection[str]
) -> set[str]:
    """A table that would add nothing but its key is not asked for, and neither are its rows."""
    tables = {s.table for s in supplies if s.match.given or not _is_key(s, entities)}
    return (tables | entities.keys.keys() & set(grain)) or set(entities.keys)


def _with_every_key(
    entities: EntitySet, supplies: Sequence[Supply], tables: Collection[str]
) -> list[Supply]:
    """Where an attribute is the key, every table has it, under whatever name."""
    kept = [supply for supply in supplies if supply.table in tables]
    supplied = {(supply.table, supply.attribute) for supply in kept}
    positions: Mapping[str, int] = {
        supply.attribute: entities.keys[supply.table].index(supply.match.column)
        for supply in supplies
        if _is_key(supply, entities)
    }
    for attribute, position in positions.items():
        for table, key in entities.keys.items():
            if table in tables and (table, attribute) not in supplied:
                match = Match(table, key[position], attribute, 1.0, "the key that it is joined on")
                kept.append(Supply(table, (), match))
    return [replace(supply, rank=rank) for rank, supply in enumerate(kept)]


def _piece(
    chooser: SupplyChooser,
    entities: EntitySet,
    name: str,
    supplies: Sequence[Supply],
    adds_rows: bool,
) -> Piece:
    table, key = chooser.catalog.tables[name], entities.keys[name]
    return Piece(
        name,
        tuple(map(table.column, key)),
        tuple(supplies),
        table.column_names,
        adds_rows=adds_rows,
        some_lack_key=any(chooser.statistics[name][column].nulls for column in key),
        repeats=name in entities.repeating,
    )
