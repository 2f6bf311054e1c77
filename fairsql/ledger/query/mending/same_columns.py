"""Keep a SELECT's columns meaning what they did, once some of its tables may have no match."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from fairsql.ledger.query.from_clause import Item, column_owner, own_links
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.mending.joined_table import JoinedTable
from fairsql.ledger.query.mending.mends import UnmendableError
from fairsql.ledger.query.select_parts import own_sources
from fairsql.sql import syntax


class KeySubstitutes:
    """Where a table has no match its key is NULL, so the equal key of the people's side is read.

    Otherwise a later join on that key, or a GROUP BY, would lose the same people again.
    """

    def __init__(self, traced: InstrumentedSelect, qualifies: bool) -> None:
        """With `qualifies`, no USING is left to say which table a shared name means."""
        self._items, self._qualifies = traced.items, qualifies
        self._values: dict[tuple[Item, str], exp.Expr] = {}
        links = (link for stage in traced.stages for link in stage.links)
        self._shared = {link.shared.lower() for link in links if link.shared}

    def add(self, join: JoinedTable) -> None:
        for own, other in join.keys:
            if not (isinstance(own, exp.Column) and isinstance(other, exp.Column)):
                continue
            item, partner = (column_owner(column, self._items) for column in (own, other))
            if item and partner and item.kind_of(own.name) == partner.kind_of(other.name):
                value = self.applied(other)
                if join.outer_side == "FULL":
                    value = syntax.coalesce([own.copy(), value])
                self._values.setdefault((item, own.name.lower()), value)

    def has_any(self, item: Item, *, but_shared: bool = False) -> bool:
        names = {name for owner, name in self._values if owner is item}
        return bool(names - self._shared if but_shared else names)

    def applied(self, node: exp.Expr, aliases: Sequence[str] = ()) -> exp.Expr:
        """A copy. `aliases` are the names that mean a column of the result here."""
        tree = exp.Paren(this=node.copy())
        for column in list(outer_columns(tree)):
            name, item = column.name.lower(), column_owner(column, self._items)
            is_shared = not column.table and name in self._shared
            if item is None or (not column.table and name in aliases):
                continue
            if is_shared and not self._qualifies:
                continue
            if (item, name) in self._values and not _asks_for_match(column):
                column.replace(self._values[item, name].copy())
            elif is_shared:
                column.set("table", syntax.identifier(item.alias))
        applied: exp.Expr = tree.this.pop()
        return applied


def without_stars(traced: InstrumentedSelect, value: exp.Expr) -> list[exp.Expr]:
    """An entry of the select list, as the columns that it stands for."""
    star = value.this if isinstance(value, exp.Column) else value
    if not isinstance(star, exp.Star):
        return [value]
    table = value.table.lower() if isinstance(value, exp.Column) else ""
    items = [x for x in traced.items if not x.is_filter and table in ("", x.alias.lower())]
    if any(star.args.get(key) for key in ("rename", "ilike")) or not all(x.relation for x in items):
        raise UnmendableError("its columns cannot be listed")
    left_out = {(x.text("table").lower(), x.name.lower()) for x in star.args.get("except_") or ()}
    replaced = {x.alias.lower(): x for x in star.args.get("replace") or ()}
    columns = []
    for item in items:
        links = [] if table else own_links(traced.items, traced.items.index(item))
        merged = {link.shared.lower() for link in links if link.shared}
        for key, name in item.columns.items():
            if key not in merged and not left_out & {("", key), (item.alias.lower(), key)}:
                columns.append((replaced.pop(key, None) or syntax.column(name, item.alias)).copy())
    return columns


def outer_columns(tree: exp.Expr) -> Iterator[exp.Column]:
    """The columns of the SELECT's own tables, also where a nested query refers to them."""
    for column in tree.find_all(exp.Column):
        scope, is_own = column.parent_select, not column.is_star
        while scope is not None and is_own:
            inner = {source.alias_or_name.lower() for source in own_sources(scope)}
            is_own = bool(column.table) and column.table.lower() not in inner
            scope = scope.parent_select
        if is_own:
            yield column


def _asks_for_match(column: exp.Column) -> bool:
    """`count(labs.id)` and `labs.id IS NULL` are about the match, and not about the key."""
    if isinstance(column.parent, exp.Is):
        return True
    node = column.parent
    while node is not None and not isinstance(node, exp.Query):
        if isinstance(node, exp.Count):
            return True
        node = node.parent
    return False
