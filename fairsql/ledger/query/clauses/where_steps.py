"""The ledger's steps for a WHERE clause: one for each condition joined by AND."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.errors import EngineError
from fairsql.ledger.query.clauses.join_steps import MAX_STEPS
from fairsql.ledger.query.from_clause import Stage, filters_beside
from fairsql.ledger.query.history import GroupCounts, StepHistory, count
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.select_parts import brief


def after_filters(
    instrumented: InstrumentedSelect, stages: Sequence[Stage], history: StepHistory
) -> StepHistory:
    applied = [link.condition for stage in stages for link in stage.links if link.in_where]
    filters = filters_beside(stages, instrumented.select)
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
        place = len(history.steps)
        history = history.then(f"filter {brief(waiting[0])}{more}", "filter", counts)
        history = history.amended(place, place=condition.meta.get("place"))
        applied, waiting = [*applied, *waiting], []
    return history


def _count(instrumented: InstrumentedSelect, conditions: Sequence[exp.Expr]) -> GroupCounts:
    return count(
        instrumented.space.tracked,
        instrumented.rows(instrumented.items, conditions),
        instrumented.values(),
    )
