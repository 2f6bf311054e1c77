"""Aggregates over one-to-many tables, left-joined to the entities."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.text import in_words
from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.relations import Path, with_key_joins
from fairsql.plan.compile.query_parts import Cell, NamedRows, Rows, Steps, key_cells
from fairsql.plan.describe import join_with_evidence, source_notes
from fairsql.plan.model import AggregateInput, Aggregation, Branch
from fairsql.profiling.keys import KeyForm, comparable
from fairsql.sql import syntax


def with_aggregations(steps: Steps, branch: Branch, entities: NamedRows) -> Rows:
    """The entities and their aggregates. With no rows, a count is 0 and the rest are NULL."""
    rows = entities.rows("Add the aggregates. No entity is repeated or lost.")
    for aggregation in branch.aggregations:
        if aggregation.to_parents:
            step, on = _by_parents(steps, aggregation, entities)
        else:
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
    return _with_values(child, joined, cells)


def _with_values(child: AggregateInput, joined: Joined, cells: dict[Cell, exp.Expr]) -> Rows:
    for name, sources in grouped(child.column_sources, lambda source: source.attribute).items():
        values = [s.recoding.apply(joined.column(s.path, s.match.column)) for s in sources]
        cells[Cell("value", name)] = syntax.coalesce(values)
    route = [f"- Follow {join_with_evidence(join)}" for join in with_key_joins(child.joins)]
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


def parent_cells(joined: Joined, made: Aggregation, paths: Sequence[Path]) -> dict[Cell, exp.Expr]:
    """The keys of the shared parents, as an entity's table or an input reaches them by `paths`."""
    everyone = [*made.to_parents, *(child.to_parents for child in made.inputs)]
    values = []
    for path, ways in zip(paths, zip(*everyone, strict=True), strict=True):
        names = sorted(ways[0][-1].ref_columns)
        if len({frozenset(zip(w[-1].ref_columns, w[-1].forms, strict=True)) for w in ways}) == 1:
            referring = dict(zip(path[-1].ref_columns, joined.foreign_key(path), strict=True))
            values += [referring[name] for name in names]
        else:
            # The tables write the key in different ways, so the parent's own is read.
            values += [joined.column(path, name) for name in names]
    return {Cell("parent", made.fields[0], number): value for number, value in enumerate(values)}


def _by_parents(steps: Steps, made: Aggregation, entities: NamedRows) -> tuple[NamedRows, exp.Expr]:
    """The aggregates, and the condition that joins them to the entities.

    Entities with the same parents and the same cut-offs share one row, so none needs a key, and a
    large household is not paired with itself.
    """
    parts = []
    for child in made.inputs:
        joined = Joined(child.table)
        parts.append(_with_values(child, joined, parent_cells(joined, made, child.to_parents)))
    table = made.inputs[0].table
    shared = in_words(path[-1].ref_table for path in made.to_parents[0])
    about = f"The rows of {in_words(c.table for c in made.inputs)}, each with its key in {shared}."
    keyed = steps.stack(f"{table} keyed", parts, [about])
    parents = [cell for cell in keyed.columns if cell.kind == "parent"]
    read = (node.name for _, call in made.aggregates for node in call.find_all(exp.Column))
    own = [
        cell for name in dict.fromkeys(read) if (cell := Cell("value", name)) not in keyed.columns
    ]

    def own_value(cell: Cell) -> exp.Expr:
        return syntax.coalesce(entities.rows().candidates().get(cell.field, [exp.Null()]))

    def same_parents(one: NamedRows, other: NamedRows) -> list[exp.Expr]:
        return [syntax.equal(one.column(cell), other.column(cell)) for cell in parents]

    rows = keyed.rows(f"{in_words(made.fields)}, per row of {shared}.")
    if own:
        asked = entities.rows(f"Each {in_words(c.field for c in own)} that occurs in {shared}.")
        asked.cells = {c: entities.column(c) for c in parents} | {c: own_value(c) for c in own}
        asked.query.distinct(copy=False)
        cases = steps.stack(f"{table} cases", [asked])
        on = syntax.all_of(same_parents(keyed, cases))
        rows.query.append("joins", exp.Join(this=syntax.table(cases.step), on=on))
        rows.cells |= {cell: cases.column(cell) for cell in own}
    known = rows.cells

    def located(node: exp.Expr) -> exp.Expr:
        return known[Cell("value", node.name)].copy() if isinstance(node, exp.Column) else node

    rows.cells = {cell: known[cell] for cell in (*parents, *own)}
    rows.query.group_by(*(value.copy() for value in rows.cells.values()), copy=False)
    rows.cells |= {Cell("value", name): call.transform(located) for name, call in made.aggregates}
    step = steps.stack(f"{table} aggregated", [rows])
    same_values = (exp.NullSafeEQ(this=own_value(c), expression=step.column(c)) for c in own)
    return step, syntax.all_of([*same_parents(entities, step), *same_values])
