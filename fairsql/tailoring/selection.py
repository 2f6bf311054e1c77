"""From the bill to the result's rows: the SQL that finds the paid rows and keeps enough of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlglot import exp

from fairsql import syntax
from fairsql.engine import Engine
from fairsql.mapping.groups import SEPARATOR
from fairsql.mapping.script import Script, Step
from fairsql.sources import Table
from fairsql.spec.tailoring import apportion
from fairsql.tailoring.arrays import Integers
from fairsql.tailoring.cells import Cells, Values
from fairsql.tailoring.ranking import Helpers, offered, ranked, scrambler, text_of, values
from fairsql.tailoring.receipts import Receipt
from fairsql.tailoring.shape import Shape
from fairsql.tailoring.survey import count_by_source

_BILL = ("source", "name", "draws", "cost", "multiplier", "increment", "last_rank")


@dataclass(frozen=True, eq=False)
class Selection:
    """Everything here is counted from the paid rows by the same SQL that the script has.

    Attributes:
        tables: By their source's place in `receipts`. A callable that gave nothing has none.
    """

    engine: Engine
    tables: Mapping[int, Table]
    receipts: Sequence[Receipt]
    shape: Shape
    cells: Cells
    key: Sequence[str]

    @cached_property
    def paid(self) -> dict[int, Counter[Values]]:
        """Each source's paid rows by group, leaving out those that another paid row repeats."""
        return self._count(self._held_distinct)

    @cached_property
    def kept(self) -> dict[int, Counter[Values]]:
        return self._count(self._after_payment(self._select(self._working, "kept")))

    @cached_property
    def kept_cells(self) -> Integers:
        have = np.zeros(self.cells.useless + 1, np.int64)
        for cell, groups in self._groups_by_cell.items():
            have[cell] = sum(groups.values())
        return self.cells.goal.keep(have[:-1])

    def rows(self) -> exp.Query:
        return self._after_payment(self._final())

    def surplus(self) -> exp.Query:
        """The paid rows that the result does not hold, each with its source's name."""
        source, turn = map(syntax.column, (self._helpers.source, self._helpers.turn))
        names = (
            (syntax.equal(source.copy(), syntax.literal(number)), syntax.literal(table.name))
            for number, table in self.tables.items()
        )
        query = syntax.fill_query(
            "SELECT $name FROM $paid ANTI JOIN $kept USING ($source, $turn) ORDER BY $order, $turn",
            name=syntax.named(syntax.cast(syntax.case(names), "VARCHAR"), self._helpers.source),
            paid=syntax.table(self._held_paid, "paid"),
            kept=syntax.table(self._names["kept"]),
            source=source,
            turn=turn,
            order=syntax.column(self._helpers.source, "paid"),
        )
        return self._after_payment(
            query.select(*map(syntax.column, self.shape.outputs), copy=False)
        )

    def script(self, heading: tuple[str, ...]) -> Script:
        steps = [*self._paying(), *self._identifying(self._names["paid"])]
        steps += self._keeping(steps[-1].name)
        tables = tuple(self.tables.values())
        return Script(heading, tables, tuple(steps), self._final(), ("The result.",))

    @cached_property
    def _helpers(self) -> Helpers:
        return Helpers.beside(self.shape)

    @cached_property
    def _names(self) -> dict[str, str]:
        names = syntax.Names(table.name for table in self.tables.values())
        steps = ("bill", "offered", "ranked", "paid", "distinct_paid", "quota", "kept")
        return {step: names.new(step) for step in steps}

    @cached_property
    def _attributes(self) -> list[str]:
        return list(dict.fromkeys([*self.shape.outputs, *self.cells.attributes, *self.key]))

    @property
    def _working(self) -> list[str]:
        return [self._helpers.source, self._helpers.turn, *self._attributes]

    @cached_property
    def _held_paid(self) -> str:
        *steps, last = self._paying()
        query = syntax.with_steps(((step.name, step.query) for step in steps), last.query)
        return self.engine.materialise(query, "paid")

    @cached_property
    def _held_distinct(self) -> str:
        steps = self._identifying(self._held_paid)
        return self.engine.materialise(steps[0].query, "distinct") if steps else self._held_paid

    @cached_property
    def _groups_by_cell(self) -> dict[int, dict[Values, int]]:
        by_cell: dict[int, dict[Values, int]] = defaultdict(dict)
        for group, rows in sum(self.paid.values(), Counter[Values]()).items():
            by_cell[self.cells.of(group)][group] = rows
        return by_cell

    def _count(self, rows: str | exp.Query) -> dict[int, Counter[Values]]:
        relation = syntax.table(rows) if isinstance(rows, str) else syntax.subquery(rows, "rows")
        return count_by_source(self.engine, relation, self._helpers, self.cells.attributes)

    def _select(self, columns: Sequence[str], step: str) -> exp.Select:
        return syntax.select(map(syntax.column, columns), self._names[step])

    def _after_payment(self, query: exp.Query) -> exp.Query:
        steps = self._keeping(self._held_distinct)
        return syntax.with_steps(((step.name, step.query) for step in steps), query)

    def _final(self) -> exp.Query:
        order = map(syntax.column, (self._helpers.turn, self._helpers.source))
        return self._select(self.shape.outputs, "kept").order_by(*order, copy=False)

    def _paying(self) -> list[Step]:
        names, helpers = self._names, self._helpers
        if not self.tables:
            blanks = [syntax.named(syntax.cast(exp.Null(), "VARCHAR"), n) for n in self._working]
            nothing = exp.Select(expressions=blanks).where(exp.false(), copy=False)
            return [Step(names["paid"], nothing, ("No source gave a row.",))]
        used = {n: t for n, t in self.tables.items() if self.receipts[n].taken}
        # With nothing paid for, one table still has to give the columns their types.
        used = used or dict([next(iter(self.tables.items()))])
        notes = [note for table in used.values() for note in self.shape.notes(table.name)]
        rows = offered(
            self.shape, [(n, t.name) for n, t in used.items()], self._attributes, helpers
        )
        paid = syntax.fill_query(
            "SELECT $source, $turn FROM $ranked JOIN $bill ON $source = $billed WHERE $rank <= $last",
            source=syntax.column(helpers.source, names["ranked"]),
            turn=syntax.named(
                syntax.fill(
                    "$rank / ($last + 1)",
                    rank=syntax.column(helpers.rank, names["ranked"]),
                    last=syntax.column("last_rank", names["bill"]),
                ),
                helpers.turn,
            ),
            ranked=syntax.table(names["ranked"]),
            bill=syntax.table(names["bill"]),
            billed=syntax.column("source", names["bill"]),
            rank=syntax.column(helpers.rank, names["ranked"]),
            last=syntax.column("last_rank", names["bill"]),
        ).select(*(syntax.column(name, names["ranked"]) for name in self._attributes), copy=False)
        return [
            Step(
                names["bill"],
                values(_BILL, map(self._bill_entry, used)),
                ("What each source was paid, and the last rank that was drawn from it.",),
            ),
            Step(names["offered"], rows, ("Each source's rows, with their positions.", *notes)),
            Step(
                names["ranked"],
                ranked(syntax.table(names["offered"]), syntax.table(names["bill"]), helpers),
                (
                    "A table is drawn from in order of rank: its rows' positions, scrambled one to "
                    "one by the seed. A function's rows keep the order in which it gave them.",
                ),
            ),
            Step(
                names["paid"],
                paid,
                ("The rows that were paid for. The turn runs from 0 to 1 within each source.",),
            ),
        ]

    def _bill_entry(self, source: int) -> tuple[object, ...]:
        bill = self.receipts[source]
        ranking = (None, None) if bill.rows is None else scrambler(bill.seed, bill.source)
        return source, bill.source, bill.draws, float(bill.spent), *ranking, bill.last_rank

    def _identifying(self, paid: str) -> list[Step]:
        if not self.key:
            return []
        order = self._helpers.source, self._helpers.turn
        is_first = syntax.equal(syntax.column(self._helpers.number), syntax.literal(1))
        is_own = syntax.any_of([is_first, *(syntax.is_null(syntax.column(k)) for k in self.key)])
        numbered = self._numbered(paid, self.key, order)
        query = syntax.select(map(syntax.column, self._working), numbered).where(is_own, copy=False)
        about = (
            f"One row for each {', '.join(self.key)}, from the first source that gave it. Rows "
            "with no key are all different."
        )
        return [Step(self._names["distinct_paid"], query, (about,))]

    def _keeping(self, rows: str) -> list[Step]:
        attributes, helpers, quota = self.cells.attributes, self._helpers, self._names["quota"]
        quotas = [
            (*group, count)
            for cell, kept in enumerate(self.kept_cells.tolist())
            for group, count in apportion(kept, self._groups_by_cell.get(cell, {})).items()
            if count
        ]
        within = syntax.fill(
            "$number <= $most",
            number=syntax.column(helpers.number, "numbered"),
            most=syntax.column(helpers.number, quota),
        )
        same = (syntax.equal(text_of(n, "numbered"), syntax.column(n, quota)) for n in attributes)
        numbered = self._numbered(rows, attributes, (helpers.turn, helpers.source))
        kept = syntax.select((syntax.column(name, "numbered") for name in self._working), numbered)
        kept = kept.join(syntax.table(quota), on=syntax.all_of(same), copy=False)
        table = values([*attributes, helpers.number], quotas or [("",) * len(attributes) + (0,)])
        return [
            Step(quota, table, (f"The rows to keep of each {SEPARATOR.join(attributes)}.",)),
            Step(
                self._names["kept"],
                kept.where(within, copy=False),
                ("Each group's earliest rows. The other paid rows are surplus.",),
            ),
        ]

    def _numbered(self, rows: str, within: Sequence[str], order: Sequence[str]) -> exp.Expr:
        number = exp.Window(
            this=exp.RowNumber(),
            partition_by=list(map(syntax.column, within)),
            order=exp.Order(expressions=[exp.Ordered(this=syntax.column(n)) for n in order]),
        )
        columns = [exp.Star(), syntax.named(number, self._helpers.number)]
        return syntax.subquery(syntax.select(columns, rows), "numbered")
