"""Equations 1 to 4 of "Fairness in Data Wrangling", from counts of a plan's rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.groups import UNKNOWN, in_order
from fairsql.engines.engine import Engine
from fairsql.metrics.strata import MAX_GROUPS, too_many_groups
from fairsql.options.goals import SLACK, Goals
from fairsql.options.published_settings import NULLS, Settings
from fairsql.plan.compile.compiler import Compiler
from fairsql.plan.compile.entity_sql import HelperColumns
from fairsql.plan.model import Plan
from fairsql.sql import syntax
from fairsql.sql.group_keys import group_key

_GROUPS = "SELECT -1 AS place, g, count(*) AS n, 0 AS filled FROM $source GROUP BY g"
# A NULL attribute is a value. A row with no sensitive value violates the dependency.
_ATTRIBUTE = """
SELECT $place AS place, NULL AS g,
    CAST(sum(largest) AS BIGINT) AS n, CAST(sum(filled) AS BIGINT) AS filled
FROM (
    SELECT max(known) AS largest, sum(filled) AS filled
    FROM (
        SELECT $value AS v, count(g) AS known, count($value) AS filled
        FROM $source GROUP BY $value, g
    ) AS cells
    GROUP BY v
) AS by_value
"""


@dataclass(frozen=True)
class Totals:
    """All that the equations read of an output. It does not depend on the strategy."""

    rows: int
    groups: Mapping[str, int]
    coefficients: Mapping[str, float]
    null_ratio: float


def count_totals(engine: Engine, plan: Plan) -> Totals:
    """Run the plan, and bring back a row for each group and for each attribute."""
    names = [output.name for output in plan.outputs if not output.hidden]
    most = MAX_GROUPS + 1 + len(names)  # The rows with no group have a count too.
    # As one statement, the two take the engine five times as long.
    table = engine.materialise(_output(plan, names), "output")
    found = engine.fetch(_counting(table, len(names)).limit(most + 1, copy=False))
    engine.drop(table)
    if len(found) > most or sum(name is not None for _, name, _, _ in found) > MAX_GROUPS:
        raise too_many_groups(plan.sensitive)

    sizes = {name: rows for place, name, rows, _ in found if place < 0}
    rows = sum(sizes.values())
    counts = {names[place]: (n or 0, filled or 0) for place, _, n, filled in found if place >= 0}
    cells = rows * len(names)
    return Totals(
        rows,
        {name: sizes[name] for name in in_order(sizes.keys() - {None, UNKNOWN})},
        {
            name: counts[name][0] / (rows or 1)
            for name in names
            if name not in (*plan.sensitive, *plan.ids)
        },
        (cells - sum(filled for _, filled in counts.values())) / (cells or 1),
    )


def _output(plan: Plan, names: Sequence[str]) -> exp.Query:
    """The plan's rows in no order: the attributes as `a0`, `a1` and so on, and the group as `g`."""
    compiler = Compiler(plan, HelperColumns())
    compiler.drop_rows()
    values = [syntax.named(syntax.column(name), f"a{place}") for place, name in enumerate(names)]
    values.append(syntax.named(group_key(plan.group_columns), "g"))
    return compiler.whole(syntax.select(values, compiler.source))


def _counting(table: str, attributes: int) -> exp.Select:
    source = syntax.table(table)
    parts = [syntax.fill_query(_GROUPS, source=source)]
    for place in range(attributes):
        holes = {"place": syntax.literal(place), "value": syntax.column(f"a{place}")}
        parts.append(syntax.fill_query(_ATTRIBUTE, source=source, **holes))
    return syntax.select([exp.Star()], syntax.subquery(syntax.union_all(parts), "counted"))


def proxy_bias(coefficients: Iterable[float]) -> float:
    """Equation 3: the mean of the coefficients, each weighted by itself. 0 where there is none.

    >>> round(proxy_bias([0.6, 0.9]), 2)
    0.78
    """
    listed = list(coefficients)
    return math.fsum(c * c for c in listed) / math.fsum(listed) if listed else 0.0


@dataclass(frozen=True, eq=False)
class Assessment:
    """An output under the equations.

    Attributes:
        ratio: Equation 1. Like the bias "representation", it is None with no desired share.
        proxies: The attributes whose coefficients enter Equation 3.
        unmet: The strategy's biases that are above their thresholds.
    """

    totals: Totals
    ratio: float | None
    proxies: tuple[str, ...]
    bias: Mapping[str, float | None]
    unmet: tuple[str, ...]
    weighted_bias: float
    cost: float


@dataclass(frozen=True, eq=False)
class Equations:
    """`desired` has the unfavoured group's share, unless the strategy does without."""

    goals: Goals
    settings: Settings
    desired: Mapping[str, float]

    @property
    def thresholds(self) -> dict[str, float | None]:
        return {"representation": self.goals.tolerance, "proxy": self.goals.proxy_threshold}

    def assess(self, totals: Totals) -> Assessment:
        ratio = disparity = None
        for group, share in self.desired.items():
            ratio = totals.groups.get(group, 0) / (totals.rows or 1)  # Equation 1
            disparity = abs(share - ratio)  # Equation 2
        least = self.settings.min_coefficient
        proxies = {name: c for name, c in totals.coefficients.items() if c > least}
        bias = {"representation": disparity, "proxy": proxy_bias(proxies.values())}

        weights = self.settings.weights
        active = {name: b for name, b in bias.items() if name in weights and b is not None}
        weighted = math.fsum(weights[name] * b for name, b in active.items())
        cost = weighted + weights[NULLS] * totals.null_ratio  # Equation 4
        unmet = (name for name, b in active.items() if b > (self.thresholds[name] or 0) + SLACK)
        return Assessment(totals, ratio, tuple(proxies), bias, tuple(unmet), weighted, cost)
