"""The user's query with some of its steps mended, and with the columns that it had."""

from collections.abc import Collection, Sequence

from sqlglot import exp

from fairsql.errors import EngineError
from fairsql.ledger.query.from_clause import owners
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.mending.invented_values import inventing_nothing
from fairsql.ledger.query.mending.joined_table import JoinedTable
from fairsql.ledger.query.mending.mended_conditions import mended_late_filter, mended_where
from fairsql.ledger.query.mending.mended_joins import MendedJoins
from fairsql.ledger.query.mending.mends import Changes, ColumnKey, Mends, UnmendableError
from fairsql.ledger.query.mending.same_columns import without_stars
from fairsql.ledger.query.select_parts import AFTER_WHERE
from fairsql.ledger.query.tracing import Trace
from fairsql.sql import syntax


class QueryMender:
    """`joins` has those of each SELECT that the result's people pass through, by its place."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        passed = {step.place for step in trace.steps if step.place is not None}
        self.joins = {
            place: [JoinedTable(traced, stage) for stage in traced.stages]
            for place, traced in trace.selects.items()
            if not traced.places or passed & {*traced.places}
        }

    def mended(self, mends: Mends) -> tuple[exp.Query, Changes]:
        """A SELECT that cannot be changed without changing its columns is left as it is."""
        tree, changes = exp.Paren(this=self.trace.space.query.copy()), Changes()
        # From the outside in, since each SELECT is made anew from the user's own.
        for place, joins in reversed(self.joins.items()):
            if found := _mended_select(self.trace.selects[place], joins, mends):
                selects = tree.find_all(exp.Select)
                next(s for s in selects if s.meta.get("place") == place).replace(found[0])
                changes.words.update(found[1].words)
                changes.lifted.update(found[1].lifted)
        return tree.this.pop(), changes


def _mended_select(
    traced: InstrumentedSelect, joins: Sequence[JoinedTable], mends: Mends
) -> tuple[exp.Select, Changes] | None:
    emptied = mends.emptied.get(traced.select.meta["place"], ())
    asked = {*mends.keys, *mends.joins, *mends.losing}
    if not (asked & {*traced.places} or emptied or (mends.lifts_all and traced.places)):
        return None
    names = _column_names(traced, traced.select)
    for spells_out in (False, True):
        try:
            mended = MendedJoins(traced, joins, mends, spells_out)
            select = _select(mended, names, emptied)
            if _column_names(traced, select) == names:
                return select, mended.changes
        except (UnmendableError, EngineError):
            continue
    return None


def _column_names(traced: InstrumentedSelect, select: exp.Select) -> list[str]:
    return [column.name for column in traced.space.columns(traced.space.bound_query(select))]


def _select(joins: MendedJoins, names: Sequence[str], emptied: Collection[ColumnKey]) -> exp.Select:
    traced = joins.traced

    def changed(value: exp.Expr, aliases: Sequence[str] = ()) -> exp.Expr:
        return inventing_nothing(joins.keys.applied(value, aliases), traced, joins.outer, emptied)

    select = traced.select.copy()
    select.set("where", mended_where(joins))
    joins.write(select)
    written = [value for entry in traced.select.expressions for value in _listed(joins, entry)]
    select.set("expressions", _under_their_names(written, list(map(changed, written)), names))
    aliases = [value.alias.lower() for value in written if value.alias]
    for clause in AFTER_WHERE:
        if isinstance(part := select.args.get(clause), list):
            select.set(clause, list(map(changed, part)))
        elif part:
            select.set(clause, changed(part, aliases if clause == "order" else ()))
    for late in filter(None, map(select.args.get, ("having", "qualify"))):
        mended_late_filter(joins, late)
    return select


def _listed(joins: MendedJoins, entry: exp.Expr) -> list[exp.Expr]:
    """A `*` is spelt out where its columns would change places, or hold a key that may be NULL."""
    traced, items = joins.traced, list(joins.traced.items)
    if isinstance(entry, exp.Star):
        # In the result itself, a key that follows the people's own may as well be NULL.
        relied_on = items if traced.select.parent else items[: items.index(traced.holder)]
        has_key = any(joins.keys.has_any(item, but_shared=True) for item in relied_on)
        is_listed = has_key or joins.order != items
    else:
        is_listed = any(map(joins.keys.has_any, owners(entry, items)))
    return without_stars(traced, entry) if is_listed or joins.spells_out else [entry]


def _under_their_names(
    written: Sequence[exp.Expr], values: Sequence[exp.Expr], names: Sequence[str]
) -> list[exp.Expr]:
    """The engine names a column after its expression, which may have changed."""
    stars = [i for i, value in enumerate(written) if value.is_star or value.find(exp.Columns)]
    found = []
    for i, (old, new) in enumerate(zip(written, values, strict=True)):
        is_placed = not stars or i < stars[0] or i > stars[-1]
        if new == old or isinstance(new, exp.Alias) or not is_placed:
            found.append(new)
            continue
        name = names[i - len(values) if stars and i > stars[0] else i]
        is_renumbered = isinstance(old, exp.Column) and old.name.lower() != name.lower()
        found.append(syntax.named(new, old.name if is_renumbered else name))
    return found
