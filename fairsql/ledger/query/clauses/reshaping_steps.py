"""The ledger's steps after the WHERE: GROUP BY, HAVING, QUALIFY, DISTINCT and LIMIT."""

from dataclasses import replace

from sqlglot import exp

from fairsql.ledger.query.computed_parts import Relation, Workspace, everything
from fairsql.ledger.query.history import StepHistory
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.select_parts import brief, is_aggregating, is_random, without
from fairsql.ledger.query.tracked_columns import ROW_NUMBER
from fairsql.sql import syntax

LIMITS = ("limit", "offset")
_LIMIT_ADVICE = "Rank the rows within each group, or sample them at random."


def shaped(instrumented: InstrumentedSelect, history: StepHistory | None) -> Relation:
    """The SELECT's rows. `history` leads up to the end of its WHERE."""
    space, select, values = instrumented.space, instrumented.select, instrumented.values()
    query = instrumented.whole()
    aggregates = is_aggregating(select)
    for column in space.merging(values) if aggregates else space.carrying(values):
        query.append("expressions", column)
    distinct = select.args.get("distinct")
    merges = distinct is not None and not distinct.args.get("on")
    clauses = [key for key in ("having", "qualify", "distinct") if select.args.get(key)]
    clauses += ["limit"] if is_limited(select) else []
    if merges:
        query = without(query, "distinct", "order", *LIMITS)  # type: ignore[assignment]
        clauses = clauses[: clauses.index("distinct")]
    relation = space.store(query.copy(), values)
    if history is not None and is_random(select):
        history = history.then("sample at random", "sample", space.counts(relation))
    elif history is not None:
        for done, clause in enumerate(["group" if aggregates else "", *clauses]):
            later = [
                *clauses[done:],
                "offset",
                *([] if "distinct" in clauses[:done] else ["order"]),
            ]
            part = space.store(without(query, *later), values) if clauses[done:] else relation
            history = _step(space, history, select, clause, part)
            if part is not relation:
                space.drop(part.table)
    relation = replace(relation, history=history)
    if not merges:
        return relation
    merged = merged_rows(space, relation, "distinct", "distinct")
    if select.args.get("order") or is_limited(select):
        return limited(space, select, matched(space, select, merged))
    return merged


def _step(
    space: Workspace, history: StepHistory, select: exp.Select, clause: str, part: Relation
) -> StepHistory:
    if clause == "group":
        name = _heading(select, clause) if select.args.get(clause) else "aggregate"
        return space.after_merging(history, name, "aggregate", part)
    if clause == "limit":
        return limited(space, select, replace(part, history=history)).history or history
    counts = space.counts(part)
    if clause:
        kind = "distinct" if clause == "distinct" else "filter"
        return history.then(_heading(select, clause), kind, counts)
    return (
        history if counts.rows == history.counts.rows else history.then("unnest", "unnest", counts)
    )


def _heading(query: exp.Query, clause: str) -> str:
    text = brief(query.args[clause])
    for keyword in ("GROUP BY", "HAVING", "QUALIFY", "DISTINCT ON", "LIMIT", "OFFSET", "FETCH"):
        if text.startswith(keyword):
            return keyword.lower() + text.removeprefix(keyword)
    return text


def is_limited(query: exp.Query) -> bool:
    return any(map(query.args.get, LIMITS))


def limited(space: Workspace, query: exp.Query, rows: Relation) -> Relation:
    """`rows` with a step for the query's LIMIT, which they have been through."""
    if rows.history is None or not is_limited(query):
        return rows
    name = " ".join(_heading(query, clause) for clause in LIMITS if query.args.get(clause))
    history = rows.history.then(name, "limit", space.counts(rows))
    if history.steps[-1].harm:
        history = history.amended(-1, advice=_LIMIT_ADVICE)
    return replace(rows, history=history)


def merged_rows(space: Workspace, rows: Relation, name: str, kind: str) -> Relation:
    """One row for each set of equal rows, with the hidden values on which they agree."""
    query = rows.select()
    query.set("group", exp.Group(expressions=[column.copy() for column in query.expressions]))
    merged = space.store(query.select(*space.merging(rows.values), copy=False), rows.values)
    return replace(
        merged, history=rows.history and space.after_merging(rows.history, name, kind, merged)
    )


def matched(space: Workspace, query: exp.Query, merged: Relation) -> Relation:
    """The untouched query's rows, in order, each with the hidden values of its equal in `merged`.

    A hidden column would take part in comparing rows, so here it is looked up afterwards.
    """
    own = space.store(space.bound_query(query))
    position = space.name()
    numbered = everything(own.table).select(syntax.named(syntax.fill(ROW_NUMBER), position))
    equal = syntax.all_of(
        exp.NullSafeEQ(
            this=syntax.column(left.name, "own"), expression=syntax.column(right.name, "merged")
        )
        for left, right in zip(own.columns, merged.columns, strict=True)
    )
    hidden = [*(space.hidden[name] for name in merged.values), space.mixed]
    columns = [syntax.column(column.name, "own") for column in own.columns]
    columns += [syntax.column(name, "merged") for name in hidden]
    lookup = syntax.select(columns, syntax.subquery(numbered, "own"))
    lookup.append(
        "joins", exp.Join(this=syntax.table(merged.table, "merged"), side="LEFT", on=equal)
    )
    lookup = lookup.order_by(syntax.column(position, "own"), copy=False)
    return replace(space.store(lookup, merged.values), history=merged.history)
