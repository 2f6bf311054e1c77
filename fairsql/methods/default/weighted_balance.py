"""Meet shares of the survey weights. A cap counts rows, so the weights to keep become rows."""

import math
from collections.abc import Mapping

from fairsql.errors import OptionError
from fairsql.methods.default.aligned_table import AlignedTable
from fairsql.methods.default.balance import Balance
from fairsql.metrics.representation import distances, fewest_added, fewest_dropped
from fairsql.options.goals import SLACK, Goals
from fairsql.plan.interventions import Cap
from fairsql.sql import syntax

# Weights are added as about so many whole units in all, since floats add up differently by engine.
_UNITS = 2**30
# A heavy row can carry a group past its aim, so the tolerance is narrowed until the real rows pass.
_NARROWINGS = (1, 0.99, 0.95, 0.8, 0.5, 0)
_ROWS_UP_TO = """
SELECT g, count(*) FROM (
    SELECT g, w, wanted, sum(w) OVER (
        PARTITION BY g ORDER BY sample_rank, tie ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
    ) AS so_far
    FROM (
        SELECT $group AS g, $sample_rank AS sample_rank, $tie AS tie, $wanted AS wanted,
            CAST(floor(coalesce(CAST($weight AS DOUBLE), 0) / $unit) AS BIGINT) AS w
        FROM $table WHERE $wanted > 0
    ) AS weighed
) AS running WHERE 2 * so_far - w <= 2 * wanted GROUP BY g
"""


def weighted_balance(
    aligned: AlignedTable, desired: Mapping[str, float], goals: Goals, seed: int
) -> Balance:
    strata = aligned.strata(None)
    assert strata.weights is not None
    totals, rows = strata.groups.totals(strata.weights), strata.sizes
    if not totals.sum():
        raise OptionError(
            f"The weight {goals.weight!r} is 0 or missing in every row of the groups."
        )
    if not distances(strata.shares, desired, goals.tolerance):
        return Balance()
    unit = 2.0 ** math.floor(math.log2(totals.sum() / _UNITS))
    sizes = {group: round(total / unit) for group, total in zip(rows, totals, strict=True)}
    if any(share and not sizes.get(group) for group, share in desired.items()):
        return Balance(None, None, None)
    # New rows are taken to weigh what their group's rows do.
    grown = fewest_added(sizes, desired, goals.tolerance) or {}
    more = {
        g: math.ceil(rows[g] * (n / sizes[g] - 1)) for g, n in grown.items() if n > sizes[g] > 0
    }
    for narrowing in _NARROWINGS:
        if (kept := fewest_dropped(sizes, desired, goals.tolerance * narrowing)) is None:
            break
        limits = _rows_up_to(aligned, {g: n for g, n in kept.items() if n < sizes[g]}, unit)
        cap = Cap(tuple((g, n) for g, n in limits.items() if n < rows[g]), seed, by=goals.sensitive)
        left = aligned.strata(cap)
        if not distances(left.shares, desired, goals.tolerance):
            retained = float(left.rows.sum() / strata.rows.sum())
            allowed = retained >= goals.min_retained - SLACK
            return Balance(cap if allowed else None, retained, more or None)
    return Balance(None, None, more or None)


def _rows_up_to(aligned: AlignedTable, wanted: Mapping[str, int], unit: float) -> dict[str, int]:
    """How many of each group's first rows come nearest to the weight that is wanted of it."""
    if not wanted:
        return {}
    assert aligned.layout.sample_rank is not None
    assert aligned.weight is not None
    group = syntax.column(aligned.layout.group)
    sample_rank, tie = map(syntax.column, aligned.layout.sample_rank)
    query = syntax.fill_query(
        _ROWS_UP_TO,
        table=syntax.table(aligned.table),
        group=group,
        sample_rank=sample_rank,
        tie=tie,
        weight=aligned.weight,
        unit=syntax.cast(syntax.literal(repr(unit)), "DOUBLE"),
        wanted=syntax.switch(group.copy(), wanted.items()),
    )
    return dict.fromkeys(wanted, 0) | dict(aligned.engine.fetch(query))
