"""Aggregates over one-to-many tables, left-joined to the entities."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.discovery.relations import KeyForm, comparable
from fairsql.plan.build.join_graph import with_lenders
from fairsql.plan.compile.lookup_sql import Joined
from fairsql.plan.compile.query_parts import Cell, NamedRows, Rows, Steps, key_cells
from fairsql.plan.describe import in_words, join_with_evidence, supply_notes
from fairsql.plan.model import Branch, Feed, Rollup
from fairsql.sql import syntax


def with_rollups(steps: Steps, branch: Branch, entities: NamedRows) -> Rows:
    """The entities and their aggregates. With no rows, a count is 0 and the rest are NULL."""
    rows = entities.rows()
    joins = []
    for rollup in branch.rollups:
        forms = _forms(rollup.feeds[0], branch.forms)
        step = _aggregated(steps, rollup, forms, branch, entities)
        on = _same_entity(entities, step, forms, branch)
        joins.append(exp.Join(this=syntax.table(step.step), side="LEFT", on=on))
        for name, call in rollup.aggregates:
            value: exp.Expr = step.column(Cell("value", name))
            counts = isinstance(call.this if isinstance(call, exp.Filter) else call, exp.Count)
            if counts or call.find(exp.CountIf):
                value = syntax.coalesce([value, syntax.literal(0)])
            rows.cells[Cell("value", name)] = value

    def select(values: list[exp.Expr]) -> exp.Select:
        query = syntax.select(values, entities.step)
        query.set("joins", joins)
        return query

    return Rows(rows.cells, select, ["Add the aggregates. No entity is repeated or lost."])


def _refers_to_key(feed: Feed) -> bool:
    return sorted(feed.path[-1].ref_columns) == sorted(feed.ref_key)


def _forms(feed: Feed, branch_forms: Sequence[KeyForm]) -> list[KeyForm]:
    if not _refers_to_key(feed):
        return list(branch_forms)
    join = feed.path[-1]
    own = (join.forms[join.ref_columns.index(name)] for name in feed.ref_key)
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


def _feed_rows(feed: Feed, forms: Sequence[KeyForm], branch: Branch) -> Rows:
    joined, last = Joined(feed.table), feed.path[-1]
    if _refers_to_key(feed):
        referring = dict(zip(last.ref_columns, joined.foreign_key(feed.path), strict=True))
        key = [referring[name] for name in feed.ref_key]
    else:
        key = [joined.column(feed.path, name) for name in feed.ref_key]
    cells = {
        cell: value if isinstance(value, exp.Cast) else comparable(value, form)
        for cell, value, form in zip(key_cells(branch), key, forms, strict=True)
    }
    for name in dict.fromkeys(supply.attribute for supply in feed.supplies):
        cells[Cell("value", name)] = syntax.coalesce(
            [
                supply.recoding.apply(joined.column(supply.path, supply.match.column))
                for supply in feed.supplies
                if supply.attribute == name
            ]
        )
    route = [f"- Follow {join_with_evidence(join)}" for join in with_lenders(feed.path)]
    return Rows(cells, joined.select, [*route, *supply_notes(feed.supplies)])


def _aggregated(
    steps: Steps, rollup: Rollup, forms: Sequence[KeyForm], branch: Branch, entities: NamedRows
) -> NamedRows:
    tables = [feed.table for feed in rollup.feeds]
    about = f"The rows of {in_words(tables)}, each with the key of its entity."
    parts = [_feed_rows(feed, forms, branch) for feed in rollup.feeds]
    fed = steps.stack(f"{tables[0]} keyed", parts, [about])
    own = entities.rows()
    needs_entity = False

    def located(node: exp.Expr) -> exp.Expr:
        nonlocal needs_entity
        if not isinstance(node, exp.Column):
            return node
        if Cell("value", node.name) in fed.columns:
            return fed.column(Cell("value", node.name))
        needs_entity = True
        return syntax.coalesce(own.candidates().get(node.name, [exp.Null()]))

    cells: dict[Cell, exp.Expr] = {key: fed.column(key) for key in key_cells(branch)}
    cells |= {Cell("value", name): call.transform(located) for name, call in rollup.aggregates}

    def select(values: list[exp.Expr]) -> exp.Select:
        query = syntax.select(values, fed.step).group_by(*fed.rows().keys, copy=False)
        if needs_entity:
            on = _same_entity(entities, fed, forms, branch)
            query.append("joins", exp.Join(this=syntax.table(entities.step), on=on))
        return query

    names = in_words(name for name, _ in rollup.aggregates)
    return steps.stack(f"{tables[0]} aggregated", [Rows(cells, select, [f"{names}, per entity."])])
