"""A table under audit, and the roles of its columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlglot import exp

from fairsql.core.groups import labelled_totals
from fairsql.engines.engine import Engine, Row
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.group_keys import text_of, totals_by

if TYPE_CHECKING:
    import pyarrow as pa

# The most values that a sample may bring out of the engine.
_SAMPLE_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class MeasuredTable:
    """`sensitive`, `weight` and `person` name columns of `table`, which need not be `attributes`.

    `person` is for a table in which one person can have many rows.
    """

    engine: Engine
    table: str
    attributes: tuple[Column, ...]
    sensitive: tuple[str, ...]
    weight: str | None = None
    person: str | None = None

    def row_weight(self) -> exp.Expr:
        """A row with no weight counts for nothing."""
        if self.weight is None:
            return syntax.literal(1)
        return syntax.fill("coalesce(CAST($w AS DOUBLE), 0)", w=syntax.column(self.weight))

    def by_group(self, totals: Sequence[exp.Expr], *keys: exp.Expr) -> list[Row]:
        """Each group's label and further keys, with the totals."""
        query = totals_by([*map(text_of, self.sensitive), *keys], totals, self.table)
        return labelled_totals(self.engine.fetch(query), len(self.sensitive), len(keys))

    def sample(self, values: Sequence[exp.Expr], most: int) -> pa.Table:
        """The values in at most so many rows, one for each person, as columns "0", "1", ...

        Rows are sorted by their values and taken at even steps, so the sample depends on what the
        table holds and not on the order in which it holds it.
        """
        most = min(most, _SAMPLE_CELLS // len(values))
        names = [str(place) for place in range(len(values))]
        columns = [
            syntax.named(value.copy(), name) for value, name in zip(values, names, strict=True)
        ]
        if self.person is None:
            rows = syntax.select(columns, self.table)
        else:
            person = syntax.named(syntax.column(self.person), "person")
            rows = _numbered(syntax.select([*columns, person], self.table), names, "person")
            rows = syntax.select(map(syntax.column, names), syntax.subquery(rows, "ranked"))
            rows = rows.where(syntax.fill("place = 1"), copy=False)
        counted = syntax.select([syntax.count_rows()], syntax.subquery(rows.copy(), "people"))
        ((total,),) = self.engine.fetch(counted)
        ranked = syntax.subquery(_numbered(rows, names), "ranked")
        query = syntax.select(map(syntax.column, names), ranked)
        if total > most:
            sizes = {"most": syntax.literal(most), "total": syntax.literal(total)}
            query = query.where(
                syntax.fill("(place * $most) % $total < $most", **sizes), copy=False
            )
        return self.engine.fetch_arrow(query.order_by(syntax.column("place"), copy=False))


def comparable(column: Column) -> exp.Expr:
    """The column as a finite or missing DOUBLE if it has an order, and as text otherwise."""
    value: exp.Expr = syntax.column(column.name)
    if not column.is_ordered:
        return syntax.cast(value, "VARCHAR")
    if column.kind == "date":
        value = syntax.fill("epoch(CAST($v AS TIMESTAMP))", v=value)
    elif not column.is_number:
        start = "DATE" if column.type == "TIME" else "TIMESTAMP"
        value = syntax.fill(f"epoch(CAST('1970-01-01' AS {start}) + $v)", v=value)
    return syntax.fill("CASE WHEN abs($v) < 1e308 THEN $v END", v=syntax.cast(value, "DOUBLE"))


def _numbered(rows: exp.Select, names: Sequence[str], within: str | None = None) -> exp.Select:
    order = exp.Order(expressions=[exp.Ordered(this=syntax.column(name)) for name in names])
    partition = [syntax.column(within)] if within else []
    place = exp.Window(this=exp.RowNumber(), partition_by=partition, order=order, over="OVER")
    listed = [*map(syntax.column, names), syntax.named(place, "place")]
    return syntax.select(listed, syntax.subquery(rows, "unranked"))
