"""Aggregates over one-to-many tables, left-joined to the entities."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.text import in_words
from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.relations import with_key_joins
from fairsql.plan.compile.query_parts import Cell, NamedRows, Rows, Steps, key_cells
from fairsql.plan.describe import join_with_evidence, source_notes
from fairsql.plan.model import AggregateInput, Aggregation, Branch
from fairsql.profiling.keys import KeyForm, comparable
from fairsql.sql import syntax


def with_aggregations(steps: Steps, branch: Branch, entities: NamedRows) -> Rows:
    """The entities and their aggregates. With no rows, a count is 0 and the rest are NULL."""
    rows = entities.rows("Add the aggregates. No entity is repeated or lost.")
    for aggregation in branch.aggregations:
        forms = _forms(aggregation.inputs[0], branch.forms)
        step = _aggregated(steps, aggregation, forms, branch, entities)
        on = _same_entity(entities, step, forms, branch)
        rows.query.append("joins", exp.Join(this=syntax.table(step.step), side="LEFT", on=on))
        for name, call in aggregation.aggregates:
            value: exp.Expr = step.column(Cell("value", name))
            counts = isinstance(call.this if isinstance(call, exp.Filter) else call, exp.Count)
            if counts or call.find(exp.CountIf):
                value = syntax.coalesce([value, syntax.literal(0)])
            rows.cells[Cell("value", name)] = value
    return rows


def _refers_to_key(child: AggregateInput) -> bool:
    return sorted(child.path[-1].ref_columns) == sorted(child.ref_key)


def _forms(child: AggregateInput, branch_forms: Sequence[KeyForm]) -> list[KeyForm]:
    if not _refers_to_key(child):
        return list(branch_forms)
    join = child.path[-1]
    own = (join.forms[join.ref_columns.index(name)] for name in child.ref_key)
    return [b if form == "as is" else form for form, b in zip(own, branch_forms, strict=True)]


def _same_entity(
    entities: NamedRows, other: NamedRows, forms: Sequence[KeyForm], branch: Branch
) -> exp.Expr:
    return syntax.all_of(
        syntax.equal(
            comparable(entities.column(key), "as is" if form == had else form), other.column(key)
        )
        for key, form, had in zip(key_cells(branch), forms, branch.forms, strict=True)
    )


def _child_rows(child: AggregateInput, forms: Sequence[KeyForm], branch: Branch) -> Rows:
    joined, last = Joined(child.table), child.path[-1]
    if _refers_to_key(child):
        referring = dict(zip(last.ref_columns, joined.foreign_key(child.path), strict=True))
        key = [referring[name] for name in child.ref_key]
    else:
        key = [joined.column(child.path, name) for name in child.ref_key]
    cells = {
        cell: value if isinstance(value, exp.Cast) else comparable(value, form)
        for cell, value, form in zip(key_cells(branch), key, forms, strict=True)
    }
    for name, sources in grouped(child.column_sources, lambda source: source.attribute).items():
        values = [s.recoding.apply(joined.column(s.path, s.match.column)) for s in sources]
        cells[Cell("value", name)] = syntax.coalesce(values)
    route = [f"- Follow {join_with_evidence(join)}" for join in with_key_joins(child.path)]
    return Rows(cells, joined.select([]), [*route, *source_notes(child.column_sources)])


def _aggregated(
    steps: Steps, made: Aggregation, forms: Sequence[KeyForm], branch: Branch, entities: NamedRows
) -> NamedRows:
    tables = [child.table for child in made.inputs]
    about = f"The rows of {in_words(tables)}, each with the key of its entity."
    parts = [_child_rows(child, forms, branch) for child in made.inputs]
    keyed = steps.stack(f"{tables[0]} keyed", parts, [about])
    rows = keyed.rows(f"{in_words(made.fields)}, per entity.")
    rows.query.group_by(*rows.keys, copy=False)

    def located(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        if Cell("value", node.name) in keyed.columns:
            return keyed.column(Cell("value", node.name))
        on = _same_entity(entities, keyed, forms, branch)
        rows.query.set("joins", [exp.Join(this=syntax.table(entities.step), on=on)])
        return syntax.coalesce(entities.rows().candidates().get(node.name, [exp.Null()]))

    rows.cells = {key: keyed.column(key) for key in key_cells(branch)}
    rows.cells |= {Cell("value", name): call.transform(located) for name, call in made.aggregates}
    return steps.stack(f"{tables[0]} aggregated", [rows])
