"""The values of a proxy that give a group away, told so that they expose nobody."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from sqlglot import exp

from fairsql.metrics.bands import MAX_EXACT_VALUES, banded, quantile_edges
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.group_keys import text_of

MISSING = "(missing)"
# A value is named only if this many people have it.
MIN_PEOPLE = 30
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
        return banded(value, quantile_edges(data.engine, value, data.table, _RANGES))
    if distinct <= _MAX_NAMED_VALUES and strength < _IDENTIFYING_STRENGTH:
        return syntax.cast(value, "VARCHAR")
    return syntax.case([(syntax.not_null(value), syntax.literal("(any value)"))])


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
