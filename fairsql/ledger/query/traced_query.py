"""The ledger of a user's query, and the table that the query gives."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from fairsql.core.groups import UNKNOWN
from fairsql.core.progress import stage
from fairsql.core.text import listing, suggestion
from fairsql.errors import LimitError, OptionError
from fairsql.ledger.query.computed_parts import Relation, everything
from fairsql.ledger.query.mending.findings import repair_figures, with_findings
from fairsql.ledger.query.mending.query_repair import repair_of
from fairsql.ledger.query.owners_view import as_owners_see, with_plain_types
from fairsql.ledger.query.parsing import check_size, read_query
from fairsql.ledger.query.tracing import trace
from fairsql.ledger.query.tracked_columns import PERSON, ROW_NUMBER, TrackedColumns, column_named
from fairsql.ledger.steps import MIN_HARM, LedgerStep, most_harmful
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.options.auditing import AuditRequest
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax


@dataclass(frozen=True, eq=False)
class TracedQuery:
    """`held_in` has the column of `data` for each name that has a role in the request."""

    steps: tuple[LedgerStep, ...]
    data: MeasuredTable
    held_in: dict[str, str]
    tracked: TrackedColumns
    most_harmful: dict[str, Any] | None
    repair: dict[str, Any] | None


@stage("Following the query")
def traced_query(
    catalog: Catalog, request: AuditRequest, typed: Collection[str] = ()
) -> TracedQuery:
    """`typed` are the groups' values as the user wrote them."""
    try:
        query = read_query(_text(catalog, request), catalog)
        if request.query is None or not any(table.home for table in catalog.tables.values()):
            return _traced_query(catalog, request, query, typed)
        with as_owners_see(catalog, query):
            traced = _traced_query(catalog, request, query, typed)
        return replace(traced, data=with_plain_types(traced.data))
    except RecursionError:
        raise LimitError(
            "The query nests too deeply. Write its parts one after another in a WITH clause."
        ) from None


def _traced_query(
    catalog: Catalog, request: AuditRequest, query: exp.Query, typed: Collection[str]
) -> TracedQuery:
    tracked = TrackedColumns(catalog, query, request, typed)
    found = trace(catalog, tracked, query)
    if not found.steps:
        raise _not_given(request.sensitive[0], [column.name for column in found.relation.columns])
    repair = repair_of(catalog, found)
    steps = with_findings(found.steps, repair, request.sensitive)
    repaired = repair_figures(found.steps, repair)
    repeats = any(step.fan_out > 1 for step in steps)
    data, held_in = _measured_table(tracked, request, found.relation, repeats)
    return TracedQuery(steps, data, held_in, tracked, _most_harmful(steps, repaired), repaired)


def _text(catalog: Catalog, request: AuditRequest) -> str:
    """The query. For an audit that was given none, it reads one table, in however many files."""
    if request.query is not None:
        check_size(request.query)
        return request.query
    tables = list(catalog.tables.values())
    shapes = {frozenset(map(str.lower, table.column_names)) for table in tables}
    if len(shapes) > 1:
        name = request.sensitive[0]
        holders = [table for table in tables if column_named(name, table.columns)]
        if not holders:
            known = (column for table in tables for column in table.column_names)
            raise OptionError(f"No column {name!r} in the sources. {suggestion(name, known)}")
        if len(holders) > 1:
            raise OptionError(
                f"The tables {listing(table.name for table in holders)} each have {name!r}, and "
                "their columns differ. Pass one of them, or say how they combine in query."
            )
        tables = holders
    if len(tables) == 1:
        return everything(tables[0].name).sql(syntax.DIALECT)
    names = tables[0].column_names
    selects = (syntax.select(map(syntax.column, names), table.name) for table in tables)
    return syntax.union_all(selects).sql(syntax.DIALECT)


def _most_harmful(
    steps: Sequence[LedgerStep], repaired: Mapping[str, Any] | None
) -> dict[str, Any] | None:
    worst = most_harmful(steps)
    if worst is None or worst.harm < MIN_HARM or worst.worst_group is None:
        return None
    place, group = next(i for i, step in enumerate(steps) if step is worst), worst.worst_group
    rewritten = {key: repaired[key] for key in ("rows", "groups")} if repaired else None
    return {
        "step": place,
        "name": worst.name,
        "group": group,
        "before": worst.before[group],
        "after": worst.groups[group],
        "share_before": _share(group, worst.before),
        "share_after": _share(group, worst.groups),
        "advice": worst.advice,
        "rewrite": worst.rewrite,
        "rewritten": rewritten if worst.rewrite else None,
    }


def _share(group: str, groups: Mapping[str, int]) -> float:
    return groups[group] / (sum(groups.values()) - groups.get(UNKNOWN, 0) or 1)


def _measured_table(
    tracked: TrackedColumns, request: AuditRequest, relation: Relation, repeats: bool
) -> tuple[MeasuredTable, dict[str, str]]:
    values: dict[str, exp.Expr] = {}
    for name in request.names:
        carried = relation.values.get(name)
        if name in request.sensitive:
            values[name] = _untyped(carried) if carried else syntax.cast(exp.Null(), "VARCHAR")
        elif column := column_named(name, relation.columns):
            values[name] = syntax.column(column.name)
        elif carried is not None:
            values[name] = carried
        else:
            raise _not_given(name, [column.name for column in relation.columns])
    if repeats and PERSON in relation.values:
        # A row that merges several people is a person of its own.
        values[PERSON] = syntax.fill(
            "coalesce($id, -$row)", id=relation.values[PERSON], row=syntax.fill(ROW_NUMBER)
        )
    table = relation.table
    if all(isinstance(value, exp.Column) for value in values.values()):
        held_in = {name: value.name for name, value in values.items()}
    else:
        names = syntax.Names(column.name for column in relation.columns)
        held_in = {name: names.new("fairsql role") for name in values}
        query = relation.select({held_in[name]: value for name, value in values.items()})
        table = tracked.engine.materialise(query, "audited")
    sensitive = tuple(held_in[name] for name in request.sensitive)
    weight = held_in[request.weight] if request.weight else None
    person = held_in.pop(PERSON, None)
    return MeasuredTable(
        tracked.engine, table, relation.columns, sensitive, weight, person
    ), held_in


def _untyped(value: exp.Expr) -> exp.Expr:
    """A group is always read as text, so a plain cast to text need not be stored."""
    is_plain = isinstance(value, exp.Cast) and isinstance(value.this, exp.Column)
    return value.this if is_plain else value


def _not_given(name: str, columns: list[str]) -> OptionError:
    return OptionError(
        f"The column {name!r} does not reach the query's result. Select it. "
        f"The result has {listing(columns)}."
    )
