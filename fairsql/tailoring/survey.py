"""Count the groups in the tables, and line up each table's rows in the order of drawing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from fairsql import syntax
from fairsql.engine import Engine
from fairsql.errors import LimitError, listing
from fairsql.sources import Table
from fairsql.tailoring.arrays import Integers
from fairsql.tailoring.cells import Cells, Values
from fairsql.tailoring.ranking import (
    MAX_ROWS,
    RANK_BITS,
    Helpers,
    offered,
    ranked,
    text_of,
    values,
)
from fairsql.tailoring.shape import Shape, Shaper

# Pairs of a source and a group. Past this, `by` is surely an identifier or a measurement.
MAX_TALLIES = 1_000_000
# One sort of numbers that pack source, rank and cell is many times quicker than an indirect one.
_CELL_BITS = 16


@dataclass(frozen=True, eq=False)
class Survey:
    """`counts` has, for each table's place among the sources, its rows by their group's values."""

    tables: Mapping[int, Table]
    shape: Shape
    counts: Mapping[int, Counter[Values]]

    @property
    def groups(self) -> Counter[Values]:
        return sum(self.counts.values(), Counter())


@dataclass(frozen=True, eq=False)
class Lineup:
    """One table's rows in the order of drawing: each row's rank, cell and entity."""

    ranks: Integers
    cells: Integers
    entities: Integers | None


def survey(shaper: Shaper, tables: Mapping[int, Table], attributes: Sequence[str]) -> Survey:
    """Shape the tables and count their groups. Tables that look alike may still spell differently."""
    listed = list(tables.values())
    found = count_groups(shaper.engine, tables, shaper.shape(listed), attributes)
    if found.shape.is_matched:
        return found
    for place, name in enumerate(attributes):
        if found.shape.types[name] == "VARCHAR":
            domains = [_domain(counts, place) for counts in found.counts.values()]
            if any(old in own for old in shaper.other_spellings(name, domains) for own in domains):
                return count_groups(shaper.engine, tables, shaper.matched(listed), attributes)
    return found


def count_groups(
    engine: Engine, tables: Mapping[int, Table], shape: Shape, attributes: Sequence[str]
) -> Survey:
    if not tables:
        return Survey(tables, shape, {})
    helpers = Helpers.beside(shape)
    rows = offered(shape, _named(tables), attributes, helpers, numbered=False)
    counts = count_by_source(engine, syntax.subquery(rows, "offered"), helpers, attributes)
    return Survey(tables, shape, {source: counts.get(source, Counter()) for source in tables})


def count_by_source(
    engine: Engine, rows: exp.Expr, helpers: Helpers, attributes: Sequence[str]
) -> dict[int, Counter[Values]]:
    figures = [syntax.column(helpers.source), syntax.count_rows(), *map(text_of, attributes)]
    grouping = map(syntax.column, [helpers.source, *attributes])
    query = syntax.select(figures, rows).group_by(*grouping, copy=False)
    tallies = engine.fetch(query.limit(MAX_TALLIES + 1, copy=False))
    if len(tallies) > MAX_TALLIES:
        raise LimitError(
            f"{listing(attributes)} has too many values to be a group: the limit is "
            f"{MAX_TALLIES:,} over all sources. Band it with an expression in the target."
        )
    counts: dict[int, Counter[Values]] = {}
    for source, count, *group in sorted(tallies, key=lambda row: (row[0], str(row[2:]))):
        counts.setdefault(source, Counter())[tuple(group)] += count
    return counts


def line_up(
    engine: Engine,
    found: Survey,
    cells: Cells,
    key: Sequence[str],
    scramblers: Mapping[int, tuple[int, int]],
    *,
    with_keys: bool,
) -> tuple[dict[int, Lineup], list[tuple[Any, ...]]]:
    """Each table's lineup, and if asked for, each entity's key as text.

    Only a number or two for each row leaves the engine, and only the loop's stocks see them.
    """
    if not found.tables:
        return {}, []
    if long := [table.name for table in found.tables.values() if table.rows > MAX_ROWS]:
        raise LimitError(f"A source may have {MAX_ROWS:,} rows. Split {listing(long)}.")
    labels = engine.fetch_arrow(_labels(engine, found, cells, key, scramblers, with_keys))
    packed, entities, keys = labels.column(0).to_numpy(), None, []
    if key:
        _, first, entities = np.unique(labels.column(1), return_index=True, return_inverse=True)
        if with_keys:
            texts = [column.take(first).to_pylist() for column in labels.columns[2:]]
            keys = list(zip(*texts, strict=True))
        order = packed.argsort()
        packed, entities = packed[order], entities[order]
    else:
        packed = np.sort(packed)
    ranks, own = (packed >> _CELL_BITS).astype(np.uint32), packed.astype(np.uint16)
    ends = np.cumsum([table.rows for table in found.tables.values()]).tolist()
    lineups = {}
    for (source, table), end in zip(found.tables.items(), ends, strict=True):
        span = slice(end - table.rows, end)
        lineups[source] = Lineup(
            ranks[span], own[span], None if entities is None else entities[span]
        )
    return lineups, keys


def _labels(
    engine: Engine,
    found: Survey,
    cells: Cells,
    key: Sequence[str],
    scramblers: Mapping[int, tuple[int, int]],
    with_keys: bool,
) -> exp.Query:
    helpers, attributes = Helpers.beside(found.shape), cells.attributes
    needed = list(dict.fromkeys([*attributes, *key]))
    rows = syntax.subquery(offered(found.shape, _named(found.tables), needed, helpers), "offered")
    bill = values(("source", "multiplier", "increment"), ((n, *s) for n, s in scramblers.items()))
    useful = {group: cell for group in found.groups if (cell := cells.of(group)) != cells.useless}
    texts = {str(n): pa.array([g[n] for g in useful], pa.string()) for n in range(len(attributes))}
    groups = engine.upload(
        pa.table({**texts, "cell": pa.array(useful.values(), pa.int64())}), "cells"
    )
    source, rank = (syntax.column(name, "ranked") for name in (helpers.source, helpers.rank))
    columns = [
        syntax.fill(
            "CAST($source AS BIGINT) * $source_unit + $rank * $rank_unit + coalesce(g.cell, $useless)",
            source=source,
            source_unit=syntax.literal(1 << (RANK_BITS + _CELL_BITS)),
            rank=rank,
            rank_unit=syntax.literal(1 << _CELL_BITS),
            useless=syntax.literal(cells.useless),
        )
    ]
    if key:
        columns.append(_entity([syntax.column(name, "ranked") for name in key], columns[0]))
        columns += [text_of(name, "ranked") for name in key if with_keys]
    same_group = syntax.all_of(
        syntax.equal(text_of(name, "ranked"), syntax.column(str(n), "g"))
        for n, name in enumerate(attributes)
    )
    ordered = syntax.subquery(ranked(rows, syntax.subquery(bill, "bill"), helpers), "ranked")
    named = [syntax.named(column, str(n)) for n, column in enumerate(columns)]
    query = syntax.select(named, ordered)
    return query.join(syntax.table(groups, "g"), on=same_group, join_type="left", copy=False)


def _entity(key: Sequence[exp.Expr], row: exp.Expr) -> exp.Expr:
    """A number that rows share if their key is the same. A missing key is nobody else's."""
    first = exp.Window(this=exp.Min(this=row.copy()), partition_by=[part.copy() for part in key])
    return syntax.case([(syntax.any_of(map(syntax.is_null, key)), row.copy())], first)


def _named(tables: Mapping[int, Table]) -> list[tuple[int, str]]:
    return [(source, table.name) for source, table in tables.items()]


def _domain(counts: Counter[Values], place: int) -> Counter[str]:
    domain: Counter[str] = Counter()
    for group, count in counts.items():
        if (value := group[place]) is not None:
            domain[value] += count
    return domain
