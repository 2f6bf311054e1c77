"""From the bill to the result's rows: find the paid rows, count them, and keep enough of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlglot import exp

from fairsql.core.arrays import Ints
from fairsql.core.groups import Group
from fairsql.engines.engine import Engine, Row
from fairsql.options.tailoring import apportion
from fairsql.sources.catalog import Table
from fairsql.sql import syntax
from fairsql.sql.group_keys import text_of
from fairsql.sql.script import Script, Step
from fairsql.tailoring.cells import Cells
from fairsql.tailoring.providers.common_columns import CommonColumns
from fairsql.tailoring.providers.group_counting import count_by_source, pooled
from fairsql.tailoring.receipts import Receipt
from fairsql.tailoring.replay import Replay


@dataclass(frozen=True, eq=False)
class Selection:
    """Everything here is counted from the paid rows, by the steps that the script has.

    Attributes:
        tables: By their source's place in `receipts`. A callable that gave nothing has none.
    """

    engine: Engine
    tables: Mapping[int, Table]
    receipts: Sequence[Receipt]
    common: CommonColumns
    cells: Cells
    key: Sequence[str]

    @cached_property
    def paid(self) -> dict[int, Counter[Group]]:
        """Each source's paid rows by group, leaving out those that another paid row repeats."""
        return self._count(syntax.table(self._held_distinct))

    @cached_property
    def kept(self) -> dict[int, Counter[Group]]:
        kept = syntax.select([exp.Star()], self._replay.names["kept"])
        return self._count(syntax.subquery(self._after_payment(kept), "rows"))

    @cached_property
    def kept_cells(self) -> Ints:
        have = np.zeros(self.cells.useless + 1, np.int64)
        for cell, groups in self._groups_by_cell.items():
            have[cell] = sum(groups.values())
        return self.cells.goal.keep(have[:-1])

    def rows(self) -> exp.Query:
        return self._after_payment(self._replay.final())

    def surplus(self) -> exp.Query:
        return self._after_payment(self._replay.surplus(self._held_paid))

    def script(self, heading: tuple[str, ...]) -> Script:
        replay = self._replay
        steps = [*replay.paying(), *replay.identifying(replay.names["paid"])]
        steps += replay.keeping(steps[-1].name, self._quotas)
        tables = tuple(self.tables.values())
        return Script(heading, tables, tuple(steps), replay.final(), ("The result.",))

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self.tables, self.receipts, self.common, self.cells.attributes, self.key)

    @cached_property
    def _held_paid(self) -> str:
        *steps, last = self._replay.paying()
        return self.engine.materialise(_after(steps, last.query), "paid")

    @cached_property
    def _held_distinct(self) -> str:
        steps = self._replay.identifying(self._held_paid)
        return self.engine.materialise(steps[0].query, "distinct") if steps else self._held_paid

    @cached_property
    def _groups_by_cell(self) -> dict[int, dict[Group, int]]:
        by_cell: dict[int, dict[Group, int]] = defaultdict(dict)
        for group, rows in pooled(self.paid.values()).items():
            by_cell[self.cells.of(group)][group] = rows
        return by_cell

    @cached_property
    def _quotas(self) -> list[Row]:
        """For each group: its values, the rows to keep, and the turn of the last of them."""
        wanted = {
            group: rows
            for cell, kept in enumerate(self.kept_cells.tolist())
            for group, rows in apportion(kept, self._groups_by_cell.get(cell, {})).items()
            if rows
        }
        # Selecting the nth turn here is three times quicker than the engine's sorting them all.
        by = self.cells.attributes
        turns = syntax.fill("list($turn)", turn=syntax.column(self._replay.helpers.turn))
        query = syntax.select([turns, *map(text_of, by)], self._held_distinct)
        found = self.engine.fetch_arrow(query.group_by(*map(text_of, by), copy=False))
        groups = zip(*(column.to_pylist() for column in found.columns[1:]), strict=True)
        return sorted(
            (*group, rows, int(np.partition(own.values.to_numpy(), rows - 1)[rows - 1]))
            for group, own in zip(groups, found.column(0), strict=True)
            if (rows := wanted.get(group))
        )

    def _count(self, rows: exp.Expr) -> dict[int, Counter[Group]]:
        return count_by_source(self.engine, rows, self._replay.helpers, self.cells.attributes)

    def _after_payment(self, query: exp.Query) -> exp.Query:
        return _after(self._replay.keeping(self._held_distinct, self._quotas), query)


def _after(steps: Sequence[Step], query: exp.Query) -> exp.Query:
    return syntax.with_steps(((step.name, step.query) for step in steps), query)
