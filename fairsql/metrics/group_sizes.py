"""Each group's size and share, how sure that share is, and which of its values are missing."""

from typing import Any

from sqlglot import exp

from fairsql.core.groups import UNKNOWN
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError
from fairsql.metrics.intervals import SMALL_GROUP, Mass, interval, rate, steady
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.sql import syntax

# The square of a larger weight could overflow.
_BAD_WEIGHTS = "SELECT count(*) FROM $table WHERE NOT CAST($w AS DOUBLE) BETWEEN 0 AND 1e100"


def mass_figures(data: MeasuredTable) -> list[exp.Expr]:
    """The aggregates that give a `Mass`."""
    if data.weight is None:
        return [syntax.count_rows() for _ in range(3)]
    sums = (syntax.fill(total, w=data.row_weight()) for total in ("sum($w)", "sum($w * $w)"))
    return [syntax.count_rows(), *sums]


def check_weights(engine: Engine, table: str, held_in: str, name: str) -> None:
    """`held_in` is the table's column for the weight that the user calls `name`."""
    weight = syntax.column(held_in)
    (column,) = engine.describe(syntax.select([weight.copy()], table))
    if not column.is_number:
        raise OptionError(f"The weight {name!r} is {column.type}. Name a column of numbers.")
    query = syntax.fill_query(_BAD_WEIGHTS, table=syntax.table(table), w=weight)
    if bad := engine.fetch(query)[0][0]:
        raise OptionError(
            f"The weight {name!r} is negative or not finite in {bad:,} rows. Correct them, or "
            "leave those rows out."
        )


def group_sizes(data: MeasuredTable) -> dict[str, dict[str, Any]]:
    """By group. `missing` has the share of its rows that lack each attribute that any row lacks."""
    present = [exp.Count(this=syntax.column(column.name)) for column in data.attributes]
    found = data.by_group([*mass_figures(data), *present])
    everyone = sum((Mass(*row[1:4]) for row in found if row[0] != UNKNOWN), Mass())
    gappy = {
        column.name: place
        for place, column in enumerate(data.attributes, 4)
        if any(row[place] < row[1] for row in found)
    }
    groups = {}
    for row in found:
        mass, known = Mass(*row[1:4]), row[0] != UNKNOWN
        groups[row[0]] = {
            "rows": mass.rows,
            "weight": steady(float(mass.weight)),
            "share": rate(mass, everyone) if known else None,
            "interval": interval(mass, everyone) if known else None,
            "small": round(mass.effective_rows, 6) < SMALL_GROUP,
            "missing": {name: 1 - row[place] / mass.rows for name, place in gappy.items()},
        }
    return groups
