"""The ledger's steps for a WHERE clause: one for each condition joined by AND."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.errors import EngineError
from fairsql.ledger.query import rewrites
from fairsql.ledger.query.clauses.join_steps import MAX_STEPS
from fairsql.ledger.query.from_clause import Stage
from fairsql.ledger.query.history import GroupCounts, StepHistory, count
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.select_parts import brief, conjuncts, own_nodes
from fairsql.sql import syntax


def after_filters(
    instrumented: InstrumentedSelect, stages: Sequence[Stage], history: StepHistory
) -> StepHistory:
    applied = [link.condition for stage in stages for link in stage.links if link.in_where]
    parts = conjuncts(instrumented.select.args.get("where"))
    filters = [part for part in parts if not any(part is link for link in applied)]
    waiting: list[exp.Expr] = []
    for number, condition in enumerate(filters, 1):
        waiting.append(condition)
        if MAX_STEPS <= number < len(filters):
            continue
        try:
            counts = _count(instrumented, [*applied, *waiting])
        except EngineError:
            # A cast may fail on rows that a later condition removes. The next step covers both.
            if number == len(filters):
                raise
            continue
        more = f" and {len(waiting) - 1} more" if len(waiting) > 1 else ""
        place, before = len(history.steps), history.counts.rows
        history = history.then(f"filter {brief(waiting[0])}{more}", "filter", counts)
        if counts.rows < before and not more:
            history = history.amended(
                place, **_missing_values(instrumented, applied, condition, counts)
            )
        applied, waiting = [*applied, *waiting], []
    return history


def _count(instrumented: InstrumentedSelect, conditions: Sequence[exp.Expr]) -> GroupCounts:
    return count(
        instrumented.space.tracked,
        instrumented.rows(instrumented.items, conditions),
        instrumented.values(),
    )


def _missing_values(
    instrumented: InstrumentedSelect,
    applied: Sequence[exp.Expr],
    condition: exp.Expr,
    counts: GroupCounts,
) -> dict[str, object]:
    """Advice for a condition that drops rows only because they lack a value."""
    if _is_not_null(condition):
        relaxed, rescued = None, "rows that it drops"
    else:
        columns = dict.fromkeys(x for x in own_nodes(condition) if isinstance(x, exp.Column))
        if not columns or condition.find(exp.Lambda, exp.Star):
            return {}
        relaxed = syntax.any_of([condition.copy(), *(syntax.is_null(x.copy()) for x in columns)])
        if not (extra := _count(instrumented, [*applied, relaxed]).rows - counts.rows):
            return {}
        rescued = f"{extra:,} rows that it drops for a missing value"
    return {
        "advice": f"Keep the {rescued}, and let the model handle the gaps.",
        "rewrite": rewrites.with_condition(instrumented, condition, relaxed),
    }


def _is_not_null(condition: exp.Expr) -> bool:
    negated = isinstance(condition, exp.Not)
    test = condition.this.unnest() if negated else condition
    is_null_test = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
    return is_null_test and negated != bool(test.args.get("negate"))
