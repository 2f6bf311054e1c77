"""Turn a score into a decision: at a threshold, or where a share of the rows is selected."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

from sqlglot import exp

from fairsql.metrics.measured_table import MeasuredTable
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# NaN is above every number to the engine, and would always be selected.
_SCORE = "CASE WHEN NOT isnan(CAST($v AS DOUBLE)) THEN CAST($v AS DOUBLE) END"
# Equal scores fall on one side, so no order of the rows matters. Rounding hides that of adding.
_NEAREST = """
SELECT v, after FROM (
    SELECT v, lead(v) OVER (ORDER BY v DESC) AS after,
        sum(w) OVER (ORDER BY v DESC) / sum(w) OVER () AS share
    FROM (SELECT v, sum(w) AS w FROM $rows WHERE v IS NOT NULL AND w > 0 GROUP BY v) AS counted
) AS ranked ORDER BY round(abs(share - $share), 9), v LIMIT 1
"""
_MOST_DIGITS = 17


@dataclass(frozen=True)
class ScoreCut:
    """Scores from `threshold` up are selected, or with `selects_low` those under it.

    There is no threshold where no row has a score.
    """

    score: Column
    threshold: float | None
    selects_low: bool

    def test(self) -> exp.Expr:
        """1 for a selected row, 0 for another, and NULL where there is no score."""
        cut = syntax.cast(syntax.literal(self.threshold), "DOUBLE")
        if self.score.type == "FLOAT":
            # In single precision, a score of 0.7 is a little under the double 0.7.
            cut = syntax.cast(syntax.cast(cut, "FLOAT"), "DOUBLE")
        pattern = f"CAST($score {'<' if self.selects_low else '>='} $cut AS INTEGER)"
        return syntax.fill(pattern, score=_score(self.score), cut=cut)


def cut_for_share(data: MeasuredTable, score: Column, share: float, selects_low: bool) -> ScoreCut:
    """The cut that comes nearest to selecting the share of the rows, by weight."""
    values = [syntax.named(_score(score), "v"), syntax.named(data.row_weight(), "w")]
    rows = syntax.subquery(syntax.select(values, data.table), "scores")
    high = syntax.literal(1 - share if selects_low else share)
    found = data.engine.fetch(syntax.fill_query(_NEAREST, rows=rows, share=high))
    return ScoreCut(score, _roundest(*found[0]) if found else None, selects_low)


def _score(column: Column) -> exp.Expr:
    return syntax.fill(_SCORE, v=syntax.column(column.name))


def _roundest(last: float, after: float | None) -> float:
    """A short number that parts the two scores, so that the summary need not hold a person's own.

    >>> _roundest(0.6123, 0.5871), _roundest(7.0, 6.0)
    (0.6, 7.0)
    """
    if not math.isfinite(last):
        return math.copysign(1e308, last)
    exact, middle = Decimal(repr(last)), -math.inf if after is None else (last + after) / 2
    for digits in range(_MOST_DIGITS):
        step = Decimal(1).scaleb(exact.adjusted() - digits)
        if (short := float(exact.quantize(step, ROUND_FLOOR))) > middle:
            return short
    return last
