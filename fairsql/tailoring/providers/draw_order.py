"""Each table's rows in the order of drawing, as a rank and a cell for each row.

Only these numbers leave the engine, and only the samplers see them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from fairsql.core.arrays import Ints
from fairsql.core.text import listing
from fairsql.engines.engine import Engine
from fairsql.errors import LimitError
from fairsql.sql import syntax
from fairsql.sql.group_keys import text_of
from fairsql.tailoring.cells import Cells
from fairsql.tailoring.providers.group_counting import CountedTables
from fairsql.tailoring.providers.ranking import (
    MAX_ROWS,
    RANK_BITS,
    WorkingColumns,
    offered,
    ranked,
    scrambler,
    values,
)
from fairsql.tailoring.providers.samplers import DrawOrder

# One sort of numbers that pack source, rank and cell is many times quicker than an indirect one.
_CELL_BITS = 16
# A query of its own costs as much as ranking this many rows, so small tables share the first.
_ROWS_PER_QUERY = 200_000


@dataclass(frozen=True, eq=False)
class DrawOrders:
    """Ranks a table only when it is first drawn from, since most of many sources never are.

    Attributes:
        seeds: By the place of a table among the sources.
        with_keys: Keep each entity's key as text, to recognise it in a callable's rows.
    """

    engine: Engine
    counted: CountedTables
    cells: Cells
    key: Sequence[str]
    seeds: Mapping[int, int]
    with_keys: bool
    keys: list[tuple[Any, ...]] = field(default_factory=list)
    _ready: dict[int, DrawOrder] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if long := [table.name for table in self.counted.tables.values() if table.rows > MAX_ROWS]:
            raise LimitError(f"A source may have {MAX_ROWS:,} rows. Split {listing(long)}.")
        if self.key:
            # Entities are numbered across all tables at once.
            self.prepare(self.counted.tables)

    def of(self, source: int) -> DrawOrder:
        if source not in self._ready:
            self.prepare([source])
        return self._ready[source]

    def prepare(self, sources: Iterable[int]) -> None:
        """Rank these sources' tables in one query."""
        tables = self.counted.tables
        if not (wanted := (set(sources) & tables.keys()) - self._ready.keys()):
            return
        others = tables.keys() - self._ready.keys() - wanted
        if sum(tables[source].rows for source in others) < _ROWS_PER_QUERY:
            wanted |= others
        listed = sorted(wanted)
        packed, entities = self._sorted(self.engine.fetch_arrow(self._labels(listed)))
        ranks, cells = (packed >> _CELL_BITS).astype(np.uint32), packed.astype(np.uint16)
        ends = np.cumsum([tables[source].rows for source in listed]).tolist()
        for source, end in zip(listed, ends, strict=True):
            span = slice(end - tables[source].rows, end)
            own = None if entities is None else entities[span]
            self._ready[source] = DrawOrder(cells[span], own, ranks[span])

    def _sorted(self, labels: pa.Table) -> tuple[Ints, Ints | None]:
        packed = np.require(labels.column(0).to_numpy(), requirements="W")
        if not self.key:
            packed.sort()
            return packed, None
        _, first, entities = np.unique(labels.column(1), return_index=True, return_inverse=True)
        texts = [column.take(first).to_pylist() for column in labels.columns[2:]]
        self.keys.extend(zip(*texts, strict=True))
        order = packed.argsort()
        return packed[order], entities[order]

    @cached_property
    def _cell_table(self) -> str:
        cells = self.cells
        useful = {g: cell for g in self.counted.groups if (cell := cells.of(g)) != cells.useless}
        places = range(len(cells.attributes))
        texts = {str(n): pa.array([group[n] for group in useful], pa.string()) for n in places}
        rows = pa.table({**texts, "cell": pa.array(useful.values(), pa.int64())})
        return self.engine.upload(rows, "cells")

    def _labels(self, sources: Sequence[int]) -> exp.Query:
        common, attributes = self.counted.common, self.cells.attributes
        helpers = WorkingColumns.beside(common)
        names = [(source, self.counted.tables[source].name) for source in sources]
        rows = offered(common, names, list(dict.fromkeys([*attributes, *self.key])), helpers)
        entries = ((source, *scrambler(self.seeds[source], name), 0) for source, name in names)
        bill = values(("source", "multiplier", "increment", "last_rank"), entries)
        ordered = ranked(syntax.subquery(rows, "offered"), syntax.subquery(bill, "bill"), helpers)
        packed = syntax.fill(
            "CAST($source AS BIGINT) * $per_source + $rank * $per_rank + coalesce(g.cell, $other)",
            source=syntax.column(helpers.source, "ranked"),
            per_source=syntax.literal(1 << (RANK_BITS + _CELL_BITS)),
            rank=syntax.column(helpers.rank, "ranked"),
            per_rank=syntax.literal(1 << _CELL_BITS),
            other=syntax.literal(self.cells.useless),
        )
        columns = [packed]
        if self.key:
            columns.append(_entity([syntax.column(name, "ranked") for name in self.key], packed))
            columns += [text_of(name, "ranked") for name in self.key if self.with_keys]
        same_group = syntax.all_of(
            syntax.equal(text_of(name, "ranked"), syntax.column(str(n), "g"))
            for n, name in enumerate(attributes)
        )
        named = [syntax.named(column, f"label {n}") for n, column in enumerate(columns)]
        query = syntax.select(named, syntax.subquery(ordered, "ranked"))
        groups = syntax.table(self._cell_table, "g")
        return query.join(groups, on=same_group, join_type="left", copy=False)


def _entity(key: Sequence[exp.Expr], row: exp.Expr) -> exp.Expr:
    """A number that rows share if their key is the same. A missing key is nobody else's."""
    first = exp.Window(this=exp.Min(this=row.copy()), partition_by=[part.copy() for part in key])
    return syntax.case([(syntax.any_of(map(syntax.is_null, key)), row.copy())], first)
