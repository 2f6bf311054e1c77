"""The values of a proxy that give a group away, told so that they expose nobody."""

import datetime
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_FLOOR, Decimal
from typing import Any

from sqlglot import exp

from fairsql.core.masking import MIN_PEOPLE
from fairsql.core.values import untyped
from fairsql.metrics.bands import MAX_EXACT_VALUES, banded, quantile_edges
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.metrics.proxies.people_counts import common_values
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.group_keys import text_of

MISSING = "(missing)"
# Text with more values than this may be a name or a number of someone's.
_MAX_NAMED_VALUES = 100
# So may text of which every value belongs to one group.
_IDENTIFYING_STRENGTH = 0.99
# A share is rounded down to a step, and never to 100%, so that no odd one out can be counted.
_SHARE_STEPS = 20
_RANGES = 10
_VALUES_SHOWN = 5
# A value gives a group away if it closes this much of the gap between a guess and certainty.
_MIN_LIFT = 0.2

_CELLS = "SELECT v, g, $people AS n FROM $rows WHERE g IS NOT NULL GROUP BY v, g"


def giveaways(
    data: MeasuredTable, column: Column, strength: float, sensitive: Mapping[str, str]
) -> list[dict[str, Any]]:
    """The most telling values first. `sensitive` has each attribute's column in the table."""
    value = _shown(data, column, strength)
    found = [
        (score, {"sensitive": name, **entry})
        for name, held_in in sensitive.items()
        for score, entry in _telling(data, value, held_in)
    ]
    found.sort(key=lambda scored: (-scored[0], scored[1]["value"], scored[1]["sensitive"]))
    return [entry for _, entry in found[:_VALUES_SHOWN]]


def _shown(data: MeasuredTable, column: Column, strength: float) -> exp.Expr:
    """The value as it may be named: itself, its range, or only whether it is there."""
    value = syntax.column(column.name)
    counted = syntax.select([syntax.fill("count(DISTINCT $v)", v=value)], data.table)
    ((distinct,),) = data.engine.fetch(counted)
    if distinct <= MAX_EXACT_VALUES:
        return syntax.cast(value, "VARCHAR")
    if column.is_ordered:
        return banded(value, _shared_edges(data, column))
    if distinct <= _MAX_NAMED_VALUES and strength < _IDENTIFYING_STRENGTH:
        return syntax.cast(value, "VARCHAR")
    return syntax.case([(syntax.not_null(value), syntax.literal("(any value)"))])


def _shared_edges(data: MeasuredTable, column: Column) -> list[object]:
    """A quantile is somebody's value. Unless enough people have it, a round one takes its place."""
    value = syntax.column(column.name)
    edges = quantile_edges(data.engine, value, data.table, _RANGES)
    keys = [[data.person]] if data.person else []
    common = common_values(data.engine, data.table, column.name, keys)
    shared: set[Any] = {e if untyped(e) in common else _round(e, edges) for e in edges}
    return sorted(shared)


def _round(edge: Any, edges: Sequence[Any]) -> object:
    """Down to a month, an hour or a tenth of the edges' spread.

    >>> _round(52_341, [31_007, 52_341, 97_204])
    52000
    """
    if isinstance(edge, datetime.datetime):
        return edge.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    if isinstance(edge, datetime.date):
        return edge.replace(day=1)
    if isinstance(edge, datetime.time):
        return datetime.time(edge.hour)
    if isinstance(edge, datetime.timedelta):
        seconds = [each.total_seconds() for each in edges]
        return datetime.timedelta(seconds=_round(edge.total_seconds(), seconds))  # type: ignore[arg-type]
    if not math.isfinite(edge):
        return edge
    finite = [Decimal(str(each)) for each in edges if math.isfinite(each)]
    unit = Decimal(1).scaleb((finite[-1] - finite[0] or finite[0]).adjusted() - 1)
    whole = (Decimal(str(edge)) / unit).to_integral_value(ROUND_FLOOR) * unit
    return int(whole) if unit >= 1 or isinstance(edge, int) else float(whole)


def _telling(
    data: MeasuredTable, value: exp.Expr, sensitive: str
) -> Iterator[tuple[float, dict[str, Any]]]:
    inputs = [syntax.named(value.copy(), "v"), syntax.named(text_of(sensitive), "g")]
    people = syntax.count_rows()
    if data.person is not None:
        inputs.append(syntax.named(syntax.column(data.person), "person"))
        people = syntax.fill("count(DISTINCT person)")
    rows = syntax.subquery(syntax.select(inputs, data.table), "shown")
    by_value: dict[str, Counter[str]] = defaultdict(Counter)
    overall: Counter[str] = Counter()
    for text, name, n in data.engine.fetch(syntax.fill_query(_CELLS, rows=rows, people=people)):
        by_value[MISSING if text is None else text][name] += n
        overall[name] += n
    usual = {name: n / overall.total() for name, n in overall.items()}
    for text, groups in by_value.items():
        if (size := groups.total()) < MIN_PEOPLE or len(usual) < 2:
            continue
        lift, name = max(((n / size - usual[g]) / (1 - usual[g]), g) for g, n in groups.items())
        steps = min(_SHARE_STEPS - 1, groups[name] * _SHARE_STEPS // size)
        if lift >= _MIN_LIFT and groups[name] >= MIN_PEOPLE and steps / _SHARE_STEPS > usual[name]:
            entry = {
                "value": text,
                "group": name,
                "people": round(size, -1),
                "at_least": steps / _SHARE_STEPS,
                "usual": round(usual[name], 2),
            }
            # The value's part in the variance explained.
            yield size * lift**2 * (1 - usual[name]) / usual[name], entry
