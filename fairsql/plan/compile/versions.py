"""`conflicts="keep"`: a row for each version that the sources give of an entity."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.plan.compile.query_parts import Cell, NamedRows, Rows, Steps
from fairsql.sql import syntax

# More than the versions of one entity, so that any agreeing version outranks all that disagree.
_DISAGREEING = 1_000_000_000


def version_rows(steps: Steps, parts: Sequence[tuple[Rows, bool]]) -> Rows:
    """`parts` are each member's rows in order of preference, and whether it adds entities.

    A version keeps its own values. Its gaps are filled from versions that agree with it, and only
    then from the others. So no version subsumes another, and equal ones become one row.
    """
    position = Cell("position")
    flat = []
    for preference, (part, adds_rows) in enumerate(parts):
        cells = {cell: value for cell, value in part.cells.items() if cell.kind != "value"}
        for field, candidates in part.candidates().items():
            cells[Cell("value", field)] = syntax.coalesce(candidates)
        cells[position] = syntax.literal(preference if adds_rows else preference + len(parts))
        flat.append(Rows(cells, part.query, part.comments))
    stacked = steps.stack("statements", flat, ["What each table says about each entity."])

    rows = stacked.rows()
    values = [cell for cell in stacked.columns if cell.kind == "value"]
    order = [exp.Ordered(this=stacked.column(cell)) for cell in (position, *values)]
    rows.cells[position] = exp.Window(
        this=exp.RowNumber(), partition_by=rows.keys, order=exp.Order(expressions=order)
    )
    if not all(adds_rows for _, adds_rows in parts):
        least = exp.Window(this=exp.Min(this=stacked.column(position)), partition_by=rows.keys)
        rows.cells[Cell("origin")] = least
    numbered = steps.stack("versions", [rows], ["Number each entity's versions by preference."])
    completed = steps.stack("completed", [_completed(numbered, len(parts))])
    return _distinct(completed)


def _completed(versions: NamedRows, members: int) -> Rows:
    this, other = NamedRows("this", versions.columns), NamedRows("other", versions.columns)
    values = [cell for cell in versions.columns if cell.kind == "value"]
    keys = [cell for cell in versions.columns if cell.kind == "key"]
    position = Cell("position")
    differs = syntax.any_of(
        exp.NEQ(this=this.column(c), expression=other.column(c)) for c in values
    )
    cells: dict[Cell, exp.Expr] = {cell: this.column(cell) for cell in (*keys, position)}
    for cell in versions.columns:
        if cell.kind in ("member", "person", "parent"):
            cells[cell] = exp.Min(this=other.column(cell))
    rank = syntax.fill(
        "$position + CASE WHEN $differs THEN $behind ELSE 0 END",
        position=other.column(position),
        differs=differs,
        behind=syntax.literal(_DISAGREEING),
    )
    for cell in values:
        cells[cell] = syntax.fill(
            "coalesce($own, arg_min($value, CASE WHEN $value IS NOT NULL THEN $rank END))",
            own=this.column(cell),
            value=other.column(cell),
            rank=rank,
        )
    query = syntax.select([], syntax.table(versions.step, "this"))
    on = syntax.all_of(syntax.equal(this.column(key), other.column(key)) for key in keys)
    query.append("joins", exp.Join(this=syntax.table(versions.step, "other"), on=on))
    if Cell("origin") in versions.columns:
        query.where(this.column(Cell("origin")) < members, copy=False)
    query.group_by(*map(this.column, (*keys, position, *values)), copy=False)
    about = "Fill each version's gaps, first from the versions that agree with it."
    return Rows(cells, query, [about])


def _distinct(completed: NamedRows) -> Rows:
    rows = completed.rows("One row for each distinct version of an entity.")
    for cell in completed.columns:
        if cell.kind in ("key", "value"):
            rows.query.group_by(completed.column(cell), copy=False)
        else:
            rows.cells[cell] = exp.Min(this=completed.column(cell))
    return rows
