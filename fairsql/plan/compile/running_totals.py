"""Aggregates before many cut-offs in one sorted pass, without pairing rows with cut-offs."""

from collections.abc import Mapping, Set

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.plan.compile.exact_sums import adds_fractions
from fairsql.plan.compile.query_parts import Cell, NamedRows, Steps, located
from fairsql.sql import syntax

_RUNNING = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)
_TIME, _IS_EVENT = Cell("time"), Cell("event")
# A window adds fractions in an order that varies with the threads and the engine. So each is cut
# at 2^-6 and 2^-34 into three parts, which are short enough to add up without rounding.
_PARTS = (
    "CASE WHEN abs($x) < 1e15 THEN round($x * 64) / 64 ELSE $x END",
    """CASE WHEN abs($x) < 1e15
    THEN round($x * 17179869184) / 17179869184 - round($x * 64) / 64 ELSE 0 END""",
    "CASE WHEN abs($x) < 1e15 THEN $x - round($x * 17179869184) / 17179869184 ELSE 0 END",
)


def split_cutoff(
    calls: Mapping[str, exp.Expr], own: Set[str]
) -> tuple[exp.Expr | None, dict[str, exp.Expr]]:
    """The `time < cutoff` with which every call's filter begins, if any, and the calls without it.

    `own` are the entity's fields.
    """
    found, rest = set(), {}
    for name, call in calls.items():
        root = exp.Paren(this=call.copy())
        if (filtered := root.find(exp.Filter)) is None:
            return None, dict(calls)
        condition = filtered.expression.this
        if isinstance(condition, exp.And):
            found.add(condition.this)
            condition.replace(condition.expression)
        else:
            found.add(condition)
            filtered.replace(filtered.this)
        rest[name] = root.this.pop()
    match list(found):
        case [exp.LT() as before] if own.isdisjoint(_read(before.this)) and (
            set() < _read(before.expression) <= own
        ):
            return before, rest
    return None, dict(calls)


def _read(tree: exp.Expr) -> set[str]:
    return {column.name for column in tree.find_all(exp.Column)}


def can_run(call: exp.Expr, cases: NamedRows) -> bool:
    """Whether its value at one cut-off follows from that at the one before."""
    function = call.find(exp.AggFunc)
    if not isinstance(function, _RUNNING) or function.args.get("expressions"):
        return False
    reads_own = any(Cell("value", name) in cases.columns for name in _read(call))
    return not reads_own and not call.find(exp.Distinct)


def running_totals(
    steps: Steps,
    table: str,
    keyed: NamedRows,
    cases: NamedRows,
    before: exp.Expr,
    calls: Mapping[str, exp.Expr],
    types: Mapping[str, str],
) -> NamedRows:
    """Each case with the calls' values over the rows of `keyed` that come `before` its cut-off."""
    events, cutoffs = keyed.rows(), cases.rows()
    for rows, time, flag in ((events, before.this, 1), (cutoffs, before.expression, 0)):
        rows.cells |= {_TIME: located(time, rows.cells), _IS_EVENT: syntax.literal(flag)}
        rows.query.where(syntax.not_null(rows.cells[_TIME].copy()), copy=False)
    about = f"The rows of {table} and the cut-offs, on one timeline."
    timeline = steps.stack(f"{table} timeline", [events, cutoffs], [about])

    rows = timeline.rows(
        f"{in_words(calls)} so far. A cut-off comes before the rows of the same time. Fractions "
        "are added in three parts, so that the order of adding does not round them."
    )
    window = syntax.fill(
        "count(*) OVER (ORDER BY $time, $event ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)",
        time=timeline.column(_TIME),
        event=timeline.column(_IS_EVENT),
    )
    window.set("partition_by", [timeline.column(c) for c in cases.columns if c.kind != "value"])
    is_event = syntax.equal(timeline.column(_IS_EVENT), syntax.literal(1))
    totals = {
        Cell("value", name): _so_far(located(call, rows.cells), is_event, window, types[name])
        for name, call in calls.items()
    }
    rows.cells = {cell: rows.cells[cell] for cell in (*cases.columns, _IS_EVENT)} | totals
    running = steps.stack(f"{table} running", [rows])

    rows = running.rows("The totals at each cut-off.")
    rows.query.where(syntax.equal(rows.cells.pop(_IS_EVENT), syntax.literal(0)), copy=False)
    return steps.stack(f"{table} at cut-offs", [rows])


def _so_far(call: exp.Expr, is_event: exp.Expr, window: exp.Expr, type_name: str) -> exp.Expr:
    function, filtered = call.find(exp.AggFunc), call.find(exp.Filter)
    assert function is not None
    given = function.this
    value = given.this if isinstance(given, exp.Order) else given
    if value is None or isinstance(value, exp.Star):
        value = syntax.literal(1)
    counts = syntax.all_of([is_event.copy(), *([filtered.expression.this] if filtered else [])])
    value = syntax.case([(counts, value)])

    def over(kind: type[exp.Expr], argument: exp.Expr) -> exp.Expr:
        total = window.copy()
        total.set("this", kind(this=argument.copy()))
        return total

    if adds_fractions(call, type_name):
        x = syntax.cast(value, "DOUBLE")
        a, b, c = (over(exp.Sum, syntax.fill(part, x=x)) for part in _PARTS)
        pattern = (
            "($a + ($b + $c)) / nullif($n, 0)"
            if isinstance(function, exp.Avg)
            else "$a + ($b + $c)"
        )
        return syntax.fill(pattern, a=a, b=b, c=c, n=over(exp.Count, value))
    total = over(type(function), value)
    return syntax.cast(total, type_name) if isinstance(call, exp.Cast) else total
