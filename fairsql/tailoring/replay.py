"""The script's steps, which are as short for a million rows as for ten."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from fairsql.core.groups import SEPARATOR
from fairsql.engines.engine import Row
from fairsql.sources.catalog import Table
from fairsql.sql import syntax
from fairsql.sql.group_keys import text_of
from fairsql.sql.script import Step
from fairsql.tailoring.providers.common_columns import CommonColumns
from fairsql.tailoring.providers.ranking import WorkingColumns, offered, ranked, scrambler, values
from fairsql.tailoring.receipts import Receipt

_STEPS = ("bill", "offered", "ranked", "paid", "distinct_paid", "quota", "kept")
_BILL = ("source", "name", "draws", "cost", "multiplier", "increment", "last_rank")
# Each source's paid ranks are stretched over 32 bits, and its number breaks ties. So a group's
# earliest turns come from every source in proportion.
_TURN = """
CAST((CAST($rank AS UBIGINT) << 32) // CAST($last + 1 AS UBIGINT) AS BIGINT) * 10000 + $source
"""


class Replay:
    """Each call builds new trees, so the engine may use them up."""

    def __init__(
        self,
        tables: Mapping[int, Table],
        receipts: Sequence[Receipt],
        common: CommonColumns,
        by: Sequence[str],
        key: Sequence[str],
    ) -> None:
        self._tables, self._receipts, self._common = tables, receipts, common
        self._by, self._key = by, key
        self._attributes = list(dict.fromkeys([*common.outputs, *by, *key]))
        self.helpers = WorkingColumns.beside(common)
        self._working = [self.helpers.source, self.helpers.turn, *self._attributes]
        names = syntax.Names(table.name for table in tables.values())
        self.names = {step: names.new(step) for step in _STEPS}

    def paying(self) -> list[Step]:
        names, helpers = self.names, self.helpers
        if not self._tables:
            types = ["BIGINT", "BIGINT", *["VARCHAR"] * len(self._attributes)]
            blanks = (syntax.cast(exp.Null(), each) for each in types)
            nothing = exp.Select(expressions=list(map(syntax.named, blanks, self._working)))
            return [Step(names["paid"], nothing.where(exp.false()), ("No source gave a row.",))]
        used = [(n, table.name) for n, table in self._tables.items() if self._receipts[n].taken]
        # With nothing paid for, one table still has to give the columns their types.
        used = used or [(n, table.name) for n, table in self._tables.items()][:1]
        source, rank, last = map(syntax.column, (helpers.source, helpers.rank, helpers.last_rank))
        turn = syntax.named(syntax.fill(_TURN, rank=rank, last=last, source=source), helpers.turn)
        paid = syntax.select([source, turn, *map(syntax.column, self._attributes)], names["ranked"])
        return [
            Step(
                names["bill"],
                values(_BILL, (self._bill_entry(source) for source, _ in used)),
                ("What each source was paid, and the last rank that was drawn from it.",),
            ),
            Step(
                names["offered"],
                offered(self._common, used, self._attributes, helpers),
                (
                    "Each source's rows, with their positions.",
                    *(note for _, table in used for note in self._common.notes(table)),
                ),
            ),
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
                paid.where(exp.LTE(this=rank, expression=last), copy=False),
                ("The rows that were paid for. Their turns interleave the sources evenly.",),
            ),
        ]

    def identifying(self, paid: str) -> list[Step]:
        if not self._key:
            return []
        order = map(syntax.column, (self.helpers.source, self.helpers.turn))
        number = exp.Window(
            this=exp.RowNumber(),
            partition_by=list(map(syntax.column, self._key)),
            order=exp.Order(expressions=[exp.Ordered(this=each) for each in order]),
        )
        numbered = syntax.select([exp.Star(), syntax.named(number, self.helpers.number)], paid)
        is_first = syntax.equal(syntax.column(self.helpers.number), syntax.literal(1))
        is_own = syntax.any_of([is_first, *map(syntax.is_null, map(syntax.column, self._key))])
        query = syntax.select(map(syntax.column, self._working), syntax.subquery(numbered, "rows"))
        about = (
            f"One row for each {', '.join(self._key)}, from the first-listed source that gave it. "
            "Rows with no key are all different."
        )
        return [Step(self.names["distinct_paid"], query.where(is_own, copy=False), (about,))]

    def keeping(self, rows: str, quotas: Sequence[Row]) -> list[Step]:
        helpers, quota = self.helpers, self.names["quota"]
        columns = [*self._by, helpers.number, helpers.last_turn]
        same = (syntax.equal(text_of(name, rows), syntax.column(name, quota)) for name in self._by)
        early = exp.LTE(this=syntax.column(helpers.turn), expression=syntax.column(columns[-1]))
        kept = syntax.select([exp.Column(this=exp.Star(), table=syntax.identifier(rows))], rows)
        kept = kept.join(syntax.table(quota), on=syntax.all_of(same), copy=False)
        return [
            Step(
                quota,
                values(columns, quotas or [("",) * len(self._by) + (0, -1)]),
                (f"The rows to keep of each {SEPARATOR.join(self._by)}, and the last one's turn.",),
            ),
            Step(
                self.names["kept"],
                kept.where(early, copy=False),
                ("Each group's earliest rows. The other paid rows are surplus.",),
            ),
        ]

    def final(self) -> exp.Query:
        query = syntax.select(map(syntax.column, self._common.outputs), self.names["kept"])
        return query.order_by(syntax.column(self.helpers.turn), copy=False)

    def surplus(self, paid: str) -> exp.Query:
        """The paid rows that are not kept, each with its source's name."""
        source = syntax.column(self.helpers.source, "paid")
        names = syntax.case(
            (syntax.equal(source.copy(), syntax.literal(number)), syntax.literal(table.name))
            for number, table in self._tables.items()
        )
        query = syntax.fill_query(
            "SELECT $name FROM $paid ANTI JOIN $kept USING ($turn) ORDER BY $source, $turn",
            name=syntax.named(syntax.cast(names, "VARCHAR"), self.helpers.source),
            paid=syntax.table(paid, "paid"),
            kept=syntax.table(self.names["kept"]),
            source=source,
            turn=syntax.column(self.helpers.turn),
        )
        return query.select(*map(syntax.column, self._attributes), copy=False)

    def _bill_entry(self, source: int) -> tuple[object, ...]:
        bill = self._receipts[source]
        ranking = (None, None) if bill.rows is None else scrambler(bill.seed, bill.source)
        return source, bill.source, bill.draws, float(bill.spent), *ranking, bill.last_rank
