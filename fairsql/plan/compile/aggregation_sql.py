"""Aggregates over one-to-many tables, left-joined to the entities."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.text import in_words
from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.relations import Path, with_key_joins
from fairsql.plan.compile.exact_sums import ExactSums, adds_fractions
from fairsql.plan.compile.query_parts import Cell, NamedRows, Rows, Steps, key_cells, located
from fairsql.plan.compile.running_totals import can_run, running_totals, split_cutoff
from fairsql.plan.describe import join_with_evidence, source_notes
from fairsql.plan.model import AggregateInput, Aggregation, Branch
from fairsql.profiling.keys import KeyForm, comparable
from fairsql.sql import syntax


def with_aggregations(
    steps: Steps, branch: Branch, entities: NamedRows, types: Mapping[str, str]
) -> Rows:
    """The entities and their aggregates. With no rows, a count is 0 and the rest are NULL."""
    rows = entities.rows("Add the aggregates. No entity is repeated or lost.")
    for made in branch.aggregations:
        keyed, keys = _keyed(steps, made, branch, entities)
        table = made.inputs[0].table
        read = (node.name for _, call in made.aggregates for node in call.find_all(exp.Column))
        candidates = entities.rows().candidates()
        own = {
            cell: syntax.coalesce(candidates.get(name, [exp.Null()]))
            for name in dict.fromkeys(read)
            if (cell := Cell("value", name)) not in keyed.columns
        }
        cases = _cases(steps, table, entities, keys, own) if own else None
        before, calls = split_cutoff(dict(made.aggregates), {cell.field for cell in own})
        results = []
        if before and cases and made.to_parents:
            running = {name: call for name, call in calls.items() if can_run(call, cases)}
            if running:
                results.append(running_totals(steps, table, keyed, cases, before, running, types))
                calls = {name: call for name, call in calls.items() if name not in running}
        if calls:
            results.append(_aggregated(steps, table, keyed, cases, before, calls, types))
        for step in results:
            on = [syntax.equal(value.copy(), step.column(cell)) for cell, value in keys.items()]
            on += [exp.NullSafeEQ(this=v.copy(), expression=step.column(c)) for c, v in own.items()]
            joined = exp.Join(this=syntax.table(step.step), side="LEFT", on=syntax.all_of(on))
            rows.query.append("joins", joined)
            for name, call in made.aggregates:
                if (cell := Cell("value", name)) in step.columns:
                    rows.cells[cell] = _or_zero(step.column(cell), call)
    return rows


def _or_zero(value: exp.Expr, call: exp.Expr) -> exp.Expr:
    counts = isinstance(call.this if isinstance(call, exp.Filter) else call, exp.Count)
    return (
        syntax.coalesce([value, syntax.literal(0)]) if counts or call.find(exp.CountIf) else value
    )


def _keyed(
    steps: Steps, made: Aggregation, branch: Branch, entities: NamedRows
) -> tuple[NamedRows, dict[Cell, exp.Expr]]:
    """The rows to aggregate, and an entity's value of each cell that ties them to it."""
    tables = list(dict.fromkeys(child.table for child in made.inputs))
    if not made.to_parents:
        forms = _forms(made.inputs[0], branch.forms)
        about = f"The rows of {in_words(tables)}, each with the key of its entity."
        parts = [_child_rows(child, forms, branch) for child in made.inputs]
        return steps.stack(f"{tables[0]} keyed", parts, [about]), {
            key: comparable(entities.column(key), "as is" if form == had else form)
            for key, form, had in zip(key_cells(branch), forms, branch.forms, strict=True)
        }
    parts = []
    for child in made.inputs:
        joined = Joined(child.table)
        parts.append(_with_values(child, joined, parent_cells(joined, made, child.to_parents)))
    shared = in_words(path[-1].ref_table for path in made.to_parents[0])
    about = f"The rows of {in_words(tables)}, each with its key in {shared}."
    keyed = steps.stack(f"{tables[0]} keyed", parts, [about])
    return keyed, {cell: entities.column(cell) for cell in keyed.columns if cell.kind == "parent"}


def _cases(
    steps: Steps,
    table: str,
    entities: NamedRows,
    keys: Mapping[Cell, exp.Expr],
    own: Mapping[Cell, exp.Expr],
) -> NamedRows:
    """Entities that agree on all that the aggregates read share a row, so none needs a key."""
    rows = entities.rows(f"Each {in_words(cell.field for cell in own)} that occurs with a key.")
    rows.cells = {cell: value.copy() for cell, value in {**keys, **own}.items()}
    rows.query.distinct(copy=False)
    return steps.stack(f"{table} cases", [rows])


def _aggregated(
    steps: Steps,
    table: str,
    keyed: NamedRows,
    cases: NamedRows | None,
    before: exp.Expr | None,
    calls: Mapping[str, exp.Expr],
    types: Mapping[str, str],
) -> NamedRows:
    by = [cell for cell in keyed.columns if cell.kind != "value"]
    by += [cell for cell in cases.columns if cell.kind == "value"] if cases else []
    fractions = {name: call for name, call in calls.items() if adds_fractions(call, types[name])}
    sums = ExactSums(steps, table, by, fractions)
    rows = _paired(keyed, cases, before)
    if fractions:
        rows = sums.in_units(rows).rows()
    known = rows.cells
    rows.group_by(by)
    rows.cells |= {
        Cell("value", n): located(c, known) for n, c in calls.items() if n not in fractions
    }
    rows.cells |= sums.partial_totals(known)
    aggregated = steps.stack(f"{table} aggregated", [rows], [f"{in_words(calls)}, per entity."])
    return sums.finished(aggregated, _paired(keyed, cases, before)) if fractions else aggregated


def _paired(keyed: NamedRows, cases: NamedRows | None, before: exp.Expr | None) -> Rows:
    """The rows to aggregate, each with every case that sees it."""
    rows = keyed.rows()
    if cases:
        keys = [cell for cell in keyed.columns if cell.kind != "value"]
        rows.cells |= {cell: cases.column(cell) for cell in cases.columns if cell.kind == "value"}
        on = [syntax.equal(keyed.column(cell), cases.column(cell)) for cell in keys]
        on += [located(before, rows.cells)] if before else []
        rows.query.append("joins", exp.Join(this=syntax.table(cases.step), on=syntax.all_of(on)))
    return rows


def _refers_to_key(child: AggregateInput) -> bool:
    return sorted(child.path[-1].ref_columns) == sorted(child.ref_key)


def _forms(child: AggregateInput, branch_forms: Sequence[KeyForm]) -> list[KeyForm]:
    if not _refers_to_key(child):
        return list(branch_forms)
    join = child.path[-1]
    own = (join.forms[join.ref_columns.index(name)] for name in child.ref_key)
    return [b if form == "as is" else form for form, b in zip(own, branch_forms, strict=True)]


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
    unclaimed = [syntax.is_null(joined.foreign_key(path)[0]) for path in child.unless]
    query = joined.select([]).where(*unclaimed, copy=False)
    return Rows(cells, query, [*route, *source_notes(child.column_sources)])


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
