"""One table's part of a branch: its key, and its own and looked-up values."""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.plan.compile.aggregation_sql import parent_cells
from fairsql.plan.compile.query_parts import Cell, Rows, Steps, key_cells
from fairsql.plan.describe import source_notes
from fairsql.plan.model import Branch, ColumnSource, EntityTable
from fairsql.profiling.keys import comparable
from fairsql.sql import syntax


def key_text(values: Sequence[exp.Expr]) -> exp.Expr:
    if len(values) == 1:
        return syntax.cast(values[0], "VARCHAR")
    return syntax.call("concat_ws", syntax.literal("|"), *values)


def member_rows(
    steps: Steps,
    branch: Branch,
    member: EntityTable,
    choices: Mapping[ColumnSource, int],
    identified: bool,
    person_field: str | None,
) -> Rows:
    """`identified` adds what tells a row apart where it has no key."""
    sources = [source for source in member.column_sources if source in choices]
    shared = [(a, p) for a in branch.aggregations for p in a.to_parents]
    has_joins = bool(branch.unreferenced or shared) or any(source.path for source in sources)
    joined = Joined(member.table, qualify=has_joins)
    cells = {
        cell: comparable(joined.column((), column.name), form)
        for cell, column, form in zip(key_cells(branch), member.key, branch.forms, strict=True)
    }
    conditions = list(_conditions(joined, branch, member))
    needs_identity = identified and not member.key
    numbered = None
    if branch.is_lone:
        position = syntax.fill("row_number() OVER ()")
        if has_joins or conditions or needs_identity:
            # A join or a window may reorder the rows, so they are numbered first.
            name = syntax.Names(member.columns).new("position")
            query = syntax.select([exp.Star(), syntax.named(position, name)], member.table)
            about = "The rows in the source's order."
            numbered = steps.add(f"{member.table} numbered", query, [about])
            position = joined.column((), name)
        cells[Cell("position")] = position
        if needs_identity:
            cells[Cell("identity")] = syntax.fill(
                "concat_ws('#', $row, row_number() OVER (PARTITION BY $row ORDER BY $position))",
                row=key_text(
                    [joined.column((), name) for name in member.identity or member.columns]
                ),
                position=position,
            )
    for source in sources:
        value = source.recoding.apply(joined.column(source.path, source.match.column))
        cells[Cell("value", source.attribute, choices[source])] = value
        if source.attribute == person_field and (path := source.path_to_person):
            cells.setdefault(Cell("person"), key_text(joined.foreign_key(path)))
    parents: dict[Cell, list[exp.Expr]] = {}
    for aggregation, paths in shared:
        if paths[0][0].table == member.table:
            for cell, key in parent_cells(joined, aggregation, paths).items():
                parents.setdefault(cell, []).append(key)
    cells |= {cell: syntax.coalesce(keys) for cell, keys in parents.items()}
    query = joined.select([], numbered).where(*conditions, copy=False)
    query.distinct(distinct=member.repeats, copy=False)
    return Rows(cells, query, list(source_notes(sources)))


def _conditions(joined: Joined, branch: Branch, member: EntityTable) -> Iterator[exp.Expr]:
    if member.some_lack_key:
        yield from (syntax.not_null(joined.column((), column.name)) for column in member.key)
    if member.lacking:
        yield syntax.any_of(syntax.is_null(joined.column((), name)) for name in member.lacking)
    keys = {each.table: tuple(column.name for column in each.key) for each in branch.members}
    for join in branch.unreferenced:
        on_key = keys.get(join.ref_table) == join.ref_columns
        if on_key or join.ref_table == member.table:
            own = keys[member.table] if on_key else join.ref_columns
            referrer = Joined(join.table)
            pairs = zip(referrer.foreign_key((join,)), own, join.forms, strict=True)
            refers = [syntax.equal(k, comparable(joined.column((), c), f)) for k, c, f in pairs]
            found = referrer.select([syntax.literal(1)]).where(*refers, copy=False)
            yield exp.Not(this=exp.Exists(this=found))
