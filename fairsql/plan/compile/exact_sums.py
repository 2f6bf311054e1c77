"""Sums and means of fractions that no order of adding can change, without sorting the rows.

A DOUBLE of ordinary size is a whole number of units of 2^-64, and whole numbers add up exactly.
Only the outliers, which are tiny, huge or not finite, are sorted. An entity's value depends on its
own rows alone.
"""

from collections.abc import Mapping

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.plan.compile.query_parts import Cell, NamedRows, Rows, Steps, located
from fairsql.sql import syntax

# From 2^-12 up, a DOUBLE has no digit below 2^-64. 200 million of the largest fit in 125 bits.
_IS_OUTLIER = "$x <> 0 AND NOT abs($x) BETWEEN 2.5e-4 AND 1e10"
_UNITS = "CAST(CASE WHEN $outlier THEN 0 ELSE $x END * power(2, 64) AS HUGEINT)"
# An engine's own cast may be off in the last digit, so what it lost is added again.
_SUM = """
(CAST($units AS DOUBLE) + CAST($units - CAST(CAST($units AS DOUBLE) AS HUGEINT) AS DOUBLE))
* power(2, -64) + coalesce($outliers, 0)
"""


def adds_fractions(call: exp.Expr, type_name: str) -> bool:
    """Whether it is a `sum` or `avg` of floating-point numbers, which a plan marks by an order."""
    function = call.find(exp.AggFunc)
    if not isinstance(function, exp.Sum | exp.Avg) or not isinstance(function.this, exp.Order):
        return False
    return type_name == "DOUBLE" and not isinstance(function.this.this, exp.Distinct)


class ExactSums:
    """The steps for some calls that add fractions. A sum and a mean of the same rows share a total.

    In `Rows`, the cells `by` say whose row it is.
    """

    def __init__(self, steps: Steps, table: str, by: list[Cell], calls: Mapping[str, exp.Expr]):
        self._steps, self._table, self._by, self._calls = steps, table, by, calls
        # Each is known by the first field that has it.
        self._values: dict[exp.Expr, str] = {}
        self._totals: dict[tuple[exp.Expr, exp.Expr | None], str] = {}
        self._total_of: dict[str, str] = {}
        for name, call in calls.items():
            function = call.this if isinstance(call, exp.Filter) else call
            value = function.this.this
            condition = call.expression.this if isinstance(call, exp.Filter) else None
            self._values.setdefault(value, name)
            self._total_of[name] = self._totals.setdefault((value, condition), name)

    def in_units(self, rows: Rows) -> NamedRows:
        for value, name in self._values.items():
            x = located(value, rows.cells)
            rows.cells[Cell("units", name)] = syntax.fill(_UNITS, x=x, outlier=_is_outlier(x))
        about = (
            "Fractions as whole numbers of units of 2^-64, whose sum is exact in any order. An "
            "outlier, which is too small or too large for that, counts as 0 here."
        )
        return self._steps.stack(f"{self._table} in units", [rows], [about])

    def partial_totals(self, cells: Mapping[Cell, exp.Expr]) -> dict[Cell, exp.Expr]:
        """The aggregates to take over the cells of `in_units`."""
        averaged = {self._total_of[name] for name, c in self._calls.items() if _is_mean(c)}
        found = {}
        for (value, condition), name in self._totals.items():
            units = cells[Cell("units", self._values[value])]
            where = [located(condition, cells)] if condition else []
            found[Cell("units", name)] = _filtered(exp.Sum(this=units.copy()), where)
            if name in averaged:
                found[Cell("count", name)] = _filtered(exp.Count(this=units.copy()), where)
        return found

    def _outliers(self, rows: Rows) -> NamedRows:
        cells = rows.cells
        rows.query.where(
            syntax.any_of(_is_outlier(located(v, cells)) for v in self._values), copy=False
        )
        rows.group_by(self._by)
        for (value, condition), name in self._totals.items():
            x = located(value, cells)
            where = [located(condition, cells)] if condition else []
            where += [_is_outlier(x)] if len(self._values) > 1 else []
            in_order = exp.Order(this=x, expressions=[exp.Ordered(this=x.copy())])
            rows.cells[Cell("outliers", name)] = _filtered(exp.Sum(this=in_order), where)
        about = "The outliers, if there are any, added in sorted order."
        return self._steps.stack(f"{self._table} outliers", [rows], [about])

    def finished(self, aggregated: NamedRows, again: Rows) -> NamedRows:
        """`aggregated` with the calls' values for its partial totals. `again` are its input."""
        outliers = self._outliers(again)
        rows = aggregated.rows(f"{in_words(self._calls)}, from the units and the outliers.")
        on = [
            (exp.NullSafeEQ if cell.kind == "value" else exp.EQ)(
                this=aggregated.column(cell), expression=outliers.column(cell)
            )
            for cell in self._by
        ]
        joined = exp.Join(this=syntax.table(outliers.step), side="LEFT", on=syntax.all_of(on))
        rows.query.append("joins", joined)
        rows.cells = {c: v for c, v in rows.cells.items() if c.kind not in ("units", "count")}
        for name, total in self._total_of.items():
            value = syntax.fill(
                _SUM,
                units=aggregated.column(Cell("units", total)),
                outliers=outliers.column(Cell("outliers", total)),
            )
            if _is_mean(self._calls[name]):
                count = aggregated.column(Cell("count", total))
                value = syntax.fill("$sum / $count", sum=value, count=count)
            rows.cells[Cell("value", name)] = value
        return self._steps.stack(f"{self._table} totals", [rows])


def _is_mean(call: exp.Expr) -> bool:
    return isinstance(call.find(exp.AggFunc), exp.Avg)


def _is_outlier(value: exp.Expr) -> exp.Expr:
    return syntax.fill(_IS_OUTLIER, x=value)


def _filtered(call: exp.Expr, conditions: list[exp.Expr]) -> exp.Expr:
    if not conditions:
        return call
    where = exp.Where(this=syntax.all_of(each.copy() for each in conditions))
    return exp.Filter(this=call, expression=where)
