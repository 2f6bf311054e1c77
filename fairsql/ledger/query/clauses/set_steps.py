"""The ledger's steps for UNION, INTERSECT and EXCEPT."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from sqlglot import exp

from fairsql.ledger.query.clauses.reshaping_steps import (
    LIMITS,
    is_limited,
    limited,
    matched,
    merged_rows,
)
from fairsql.ledger.query.computed_parts import Relation, Workspace
from fairsql.ledger.query.history import StepHistory, together
from fairsql.ledger.query.select_parts import without

MODIFIERS = ("order", *LIMITS)


def branches(operation: exp.SetOperation) -> list[exp.Expr]:
    """The operands, with a run of like unions taken as one."""
    found, node = [operation.expression], operation.this
    while (
        isinstance(operation, exp.Union)
        and isinstance(node, exp.Union)
        and all(
            bool(node.args.get(k)) == bool(operation.args.get(k)) for k in ("distinct", "by_name")
        )
        and not any(map(node.args.get, ("with_", *MODIFIERS)))
    ):
        found.append(node.expression)
        node = node.this
    return [node, *reversed(found)]


def combined(space: Workspace, operation: exp.SetOperation, parts: Sequence[Relation]) -> Relation:
    is_union, distinct = isinstance(operation, exp.Union), operation.args.get("distinct")
    name = operation.key + ("" if distinct else " all")
    if isinstance(operation, exp.Intersect) and parts[0].history is None:
        parts = parts[::-1]
    stack = _stacked(space, operation, parts if is_union else parts[:1], parts)
    if is_union:
        rows = replace(stack, history=_union_trail(space, stack, parts))
        if not distinct and not any(map(operation.args.get, MODIFIERS)):
            return rows
        if not distinct:
            return _ordered(space, operation, rows)
        rows = merged_rows(space, rows, "distinct rows of the union", "distinct")
        if not any(map(operation.args.get, MODIFIERS)):
            return rows
        return limited(space, operation, matched(space, operation, rows))
    lookup = merged_rows(space, stack, name, "distinct")
    rows = matched(space, without(operation, *MODIFIERS), lookup)
    history = parts[0].history and space.after_merging(parts[0].history, name, "filter", rows)
    if is_limited(operation) or operation.args.get("order"):
        rows = matched(space, operation, lookup)
    return limited(space, operation, replace(rows, history=history))


def _stacked(
    space: Workspace,
    operation: exp.SetOperation,
    giving: Sequence[Relation],
    parts: Sequence[Relation],
) -> Relation:
    """The rows of `giving`, in the types that all the parts have in common."""
    carried = [name for name in space.hidden if any(name in part.values for part in giving)]
    selects: list[exp.Query] = []
    for part in parts:
        values = part.values if part in giving else {}
        select = part.select({space.hidden[x]: values.get(x, exp.Null()) for x in carried})
        selects.append(select if part in giving else select.where(exp.false(), copy=False))
    by_name = operation.args.get("by_name")
    union = reduce(
        lambda a, b: exp.Union(this=a, expression=b, distinct=False, by_name=by_name), selects
    )
    return space.store(union, carried)


def _union_trail(
    space: Workspace, stack: Relation, parts: Sequence[Relation]
) -> StepHistory | None:
    if not (histories := [part.history for part in parts if part.history]):
        return None
    loses = any(step.lost for history in histories for step in history.steps)
    counts = space.counts(stack, people=loses)
    history = together(histories, counts.attributes).then("union", "union", counts, merges=True)
    history = history.amended(-1, people=counts.people()) if loses else history
    if strangers := len(parts) - len(histories):
        note = f"{strangers} of its parts have no sensitive value, so their rows count as unknown."
        return history.amended(-1, note=note)
    return history


def _ordered(space: Workspace, operation: exp.SetOperation, rows: Relation) -> Relation:
    query = rows.select({space.hidden[name]: value for name, value in rows.values.items()})
    for clause in MODIFIERS:
        if part := operation.args.get(clause):
            query.set(clause, space.bound(part))
    return limited(space, operation, replace(space.store(query, rows.values), history=rows.history))
